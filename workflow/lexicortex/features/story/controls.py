"""The control models, which treat each word of a story as a separate stimulus."""

from collections.abc import Sequence
from importlib import import_module

from lexicortex.features.embedding import Embedding, EmbeddingContext
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.model import Model


def validate_model(model: Model, stories: Sequence[Stimuli]) -> None:
    """The control models accept any word."""


def embed_stimuli(model: Model, stories: Sequence[Stimuli], context: EmbeddingContext) -> Embedding:
    columns = {
        key: [cell for story in stories for cell in story.columns[key]]
        for key in ("stimulus", "text")
    }
    all_words = Stimuli(stories[0].path, [row for story in stories for row in story.rows], columns)
    return import_module(model.module).embed_stimuli(model, all_words, context)
