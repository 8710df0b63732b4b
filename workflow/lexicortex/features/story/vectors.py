"""The vector of each word of a story. An excluded or skipped word has a zero vector."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.features.composed import get_excluded_words
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.vectors.lookup import (
    collect_spellings,
    look_up_words,
    read_small_vector_file,
    split_unknown_tokens,
)
from lexicortex.features.vectors.reading import read_vectors
from lexicortex.features.vectors.storage import load_vectors
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.word_models import BowModel, Composition, MetaModel
from lexicortex.text import find_tokens


def validate_model(model: BowModel | MetaModel, stories: Sequence[Stimuli]) -> None:
    if not isinstance(model, BowModel):
        return
    if (vectors := read_small_vector_file(model, _collect_tokens(stories))) is not None:
        _sum_event_vectors(model, stories, vectors)


def embed_stimuli(
    model: BowModel | MetaModel, stories: Sequence[Stimuli], context: EmbeddingContext
) -> Embedding:
    if isinstance(model, MetaModel):
        return _sum_event_vectors(model, stories, load_vectors(context.inputs["vectors"]))
    vocabulary = collect_spellings([*_collect_tokens(stories), *model.aliases.values()])
    return _sum_event_vectors(model, stories, read_vectors(model.vectors, vocabulary))


def _collect_tokens(stories: Sequence[Stimuli]) -> set[str]:
    return {token for story in stories for text in story.texts for token in find_tokens(text)}


def _split_events(
    model: Composition, stories: Sequence[Stimuli], vocabulary: Container[str]
) -> list[list[str]]:
    """Return the words that the model reads in each event, which is usually one."""
    excluded_words = get_excluded_words(model)
    texts = (text for story in stories for text in story.texts)
    events = (split_unknown_tokens(find_tokens(text), vocabulary, model.aliases) for text in texts)
    return [[word for word in event if word.lower() not in excluded_words] for event in events]


def _sum_event_vectors(
    model: Composition, stories: Sequence[Stimuli], vectors: Mapping[str, Floats]
) -> Embedding:
    events = _split_events(model, stories, vectors)
    source = stories[0] if len(stories) == 1 else replace(stories[0], path=Path("the events"))
    word_vectors, notes = look_up_words(
        model, vectors, source, [[word for event in events for word in event]]
    )
    features = np.zeros((len(events), len(next(iter(word_vectors.values())))), np.float32)
    for row, event in zip(features, events, strict=True):
        row += sum(word_vectors[word] for word in event if word in word_vectors)
    return Embedding({SINGLE_LAYER: features}, notes)
