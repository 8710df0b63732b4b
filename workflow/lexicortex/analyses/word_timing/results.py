"""Decoding results, which the tables and figures read."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Floats, Ints

MODELS = ("static", "dynamic")
"""Also the order of every axis and pair of models."""
POOLED = "all"
"""The `condition` of runs that have none, and of results over all conditions."""
PENALTY_GRID = np.logspace(-3, 3, 121)
"""The candidate penalties, in units of a word regressor's mean sum of squares."""


@dataclass(frozen=True)
class Decoded:
    """Both models of one participant and condition at one TR, over all splits of the sessions."""

    train: Ints
    """(split_count, train_session_count) session indices."""
    word_counts: Ints
    """(split_count,) numbers of classifiable words."""
    pairwise: Floats
    """(2, split_count), by model."""
    r2: Floats
    """(2, split_count), by model."""
    f_ratio: Floats
    """(split_count,); NaN where no voxel passed the thresholds."""
    ratio_voxels: Ints
    """(split_count,) numbers of voxels that passed the thresholds."""
    null_ratio: Floats
    """(split_count,) expected ratios in white noise."""
    errors: Floats
    """(2, word A, word B): the fraction of splits that classified B as A; NaN if untested."""
    f_map: Floats
    """(2, channel_count): the mean over sessions; NaN for a channel that was left out."""
    r2_map: Floats
    """(2, channel_count): the mean over splits."""
    penalties: Floats
    """(session_count, 2), by model."""
    r2_by_word: Floats
    """(2, word_count): each word's term of `r2`, scaled so that the terms average to its mean."""

    @property
    def by_word(self) -> Floats:
        """(2, word_count) pairwise accuracies."""
        return 1 - compute_nanmean(self.errors, axis=2)


@dataclass(frozen=True)
class Subject:
    """A participant in one condition: the unit of the paired tests."""

    participant: str
    condition: str
    tr: float
    sessions: list[str]
    words: list[str]
    occurrences: Floats
    """(word_count,) mean occurrences per session."""
    cooccurrences: Floats
    """(word_count, word_count) products of the words' counts, summed over sentences."""
    decoded: dict[int, Decoded]
    """By the number of volumes averaged."""

    @property
    def fastest(self) -> Decoded:
        return self.decoded[min(self.decoded)]

    @property
    def title(self) -> str:
        return format_subject_label(self.participant, self.condition)


def format_subject_label(participant: str, condition: str) -> str:
    """Return a label such as `P01 (7T)`, or `P01` for runs without a condition."""
    return participant if condition == POOLED else f"{participant} ({condition})"


def compute_nanmean(values: Floats, axis: int = 0) -> Floats:
    """Return the mean of `values` along `axis`, as `np.nanmean` does but with no warning."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=axis) / (~np.isnan(values)).sum(axis=axis)


def list_words(subjects: Iterable[Subject]) -> list[str]:
    """Return the sorted union of the vocabularies of `subjects`."""
    return sorted({word for subject in subjects for word in subject.words})
