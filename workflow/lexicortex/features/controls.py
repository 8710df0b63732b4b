"""The control models, which describe a text without the meaning of its words."""

import hashlib
from collections.abc import Sequence

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.roles import ROLES, read_roles
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.word_models import (
    CharStatsModel,
    GrammarModel,
    RandomModel,
    WordOverlayModel,
    WordRateModel,
)
from lexicortex.text import split_lowercase_words, split_words

type ControlModel = CharStatsModel | GrammarModel | RandomModel | WordOverlayModel | WordRateModel


def embed_stimuli(model: ControlModel, stimuli: Stimuli, context: EmbeddingContext) -> Embedding:
    match model:
        case CharStatsModel():
            features = _compute_length_statistics(_measure_word_lengths(stimuli.texts))
        case WordOverlayModel():
            features = _compute_word_overlay(_measure_word_lengths(stimuli.texts))
        case WordRateModel():
            features = np.array([[len(split_words(text))] for text in stimuli.texts], float)
        case GrammarModel():
            has_role = [[role in roles for role in ROLES] for roles in read_roles(stimuli)]
            features = np.array(has_role, dtype=np.float64)
        case RandomModel():
            features = _average_random_vectors(stimuli.texts, model.dimensions, context.seed)
    return Embedding({SINGLE_LAYER: features})


def validate_model(model: ControlModel, stimuli: Stimuli) -> None:
    if isinstance(model, GrammarModel):
        read_roles(stimuli)


def _measure_word_lengths(texts: Sequence[str]) -> list[list[int]]:
    """A text without words, such as `+++`, counts as one word, since it is still displayed."""
    return [[len(word) for word in split_words(text) or [text]] for text in texts]


def _compute_length_statistics(word_lengths: list[list[int]]) -> Floats:
    """Return the word count, and the mean, SD, maximum, minimum and sum of the word lengths."""
    rows = []
    for lengths in word_lengths:
        deviation = np.std(lengths, ddof=1) if len(lengths) > 1 else 0
        rows.append(
            [len(lengths), np.mean(lengths), deviation, max(lengths), min(lengths), sum(lengths)]
        )
    return np.array(rows, dtype=np.float64)


def _compute_word_overlay(word_lengths: list[list[int]]) -> Floats:
    """Count the words with a letter at each position: shape (stimulus_count, max_word_length)."""
    positions = np.arange(max(map(max, word_lengths)))
    counts = [np.greater.outer(lengths, positions).sum(axis=0) for lengths in word_lengths]
    return np.array(counts, np.float64)


def _average_random_vectors(texts: Sequence[str], dimensions: int, seed: int) -> Floats:
    word_lists = [split_lowercase_words(text) for text in texts]
    vocabulary = {word for text in word_lists for word in text}
    vectors = {word: _generate_random_vector(word, dimensions, seed) for word in vocabulary}
    return np.stack([np.mean([vectors[word] for word in text], axis=0) for text in word_lists])


def _generate_random_vector(word: str, dimensions: int, seed: int) -> Floats:
    """The vector depends only on `word` and `seed`, and not on the other stimuli."""
    key = int.from_bytes(hashlib.sha256(word.encode()).digest())
    return np.random.default_rng([seed, key]).standard_normal(dimensions)
