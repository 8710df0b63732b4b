"""Compute one model's features for every word of an analysis's stories."""

from importlib import import_module
from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.features.embedding import EmbeddingContext
from lexicortex.features.storage import save_features
from lexicortex.features.story.kinds import get_story_module
from lexicortex.features.story.words import collect_distinct_stories
from lexicortex.sheets.events import read_events
from lexicortex.sheets.transcript import describe_changes
from lexicortex.study.model import ModelParams


def main(features: Path, model_params: ModelParams, event_paths: list[Path]) -> None:
    name, model = model_params.name, model_params.settings
    stories = collect_distinct_stories(map(read_events, event_paths))
    module = import_module(get_story_module(name, model))
    embedding = module.embed_stimuli(model, stories, EmbeddingContext.from_params(model_params))
    notes = (note for story in stories for note in describe_changes(story.runs[0].columns, "word"))
    embedding.notes.extend(dict.fromkeys(notes))
    word_ids = [word_id for story in stories for word_id in story.ids]
    save_features(features, name, word_ids, embedding)  # and the output `metadata`


run_job(main)
