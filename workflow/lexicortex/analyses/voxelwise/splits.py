"""The outer folds, and the inner splits that select each voxel's penalty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.cross_validation.splits import partition_groups
from lexicortex.errors import InputError

MIN_ROW_COUNT = 4
"""The minimum size of a test set, and of an inner split's training set."""


@dataclass(frozen=True)
class OuterFold:
    """The row indices of one fold."""

    train: Ints
    test: Ints


@dataclass(frozen=True)
class InnerSplit:
    """Training rows that exclude two folds. Each fold's test rows validate the other fold."""

    train: Ints
    validation_indices: dict[int, Ints]
    """By fold index: the rows of its training set on which its penalties are compared."""


def make_group_folds(group_labels: Ints, fold_count: int, seed: int) -> list[OuterFold]:
    """Return folds of whole groups, for `group_labels` (stimulus_count,) that count from 0."""
    all_indices = np.arange(len(group_labels))
    test_sets = partition_groups(group_labels, fold_count, seed)
    folds = [OuterFold(np.setdiff1d(all_indices, test), test) for test in test_sets]
    return validate_folds(folds, "stimuli")


def make_contiguous_folds(times: Floats, fold_count: int, gap: float) -> list[OuterFold]:
    """Return folds that test equal intervals of `times`, of shape (row_count,).

    Each fold trains on the rows that are more than `gap` seconds from its interval.
    """
    times = times.round(6)
    starts = np.sort(times)[np.arange(fold_count) * len(times) // fold_count]
    fold_indices = np.searchsorted(starts, times, "right") - 1
    folds = []
    for fold_index, start in enumerate(starts):
        test = np.flatnonzero(fold_indices == fold_index)
        distance = np.maximum(start - times, times - times[test].max(initial=start))
        folds.append(OuterFold(np.flatnonzero(distance > gap + 1e-5), test))
    return validate_folds(folds, "volumes")


def iterate_inner_splits(folds: Sequence[OuterFold]) -> Iterator[InnerSplit]:
    """Yield a split for each pair of folds at most two apart, cyclically: all pairs up to five."""
    fold_count = len(folds)
    for first in range(fold_count):
        for second in range(first + 1, fold_count):
            if min(second - first, fold_count - second + first) <= 2:
                validation_indices = {
                    fold_index: np.intersect1d(folds[fold_index].train, folds[other_index].test)
                    for fold_index, other_index in ((first, second), (second, first))
                }
                yield InnerSplit(
                    np.intersect1d(folds[first].train, folds[second].train), validation_indices
                )


def validate_folds(folds: list[OuterFold], row_noun: str) -> list[OuterFold]:
    """Return `folds`, or raise `InputError` if one is too small. `row_noun` names the rows."""
    min_test_count = min(len(fold.test) for fold in folds)
    min_train_count = min(len(split.train) for split in iterate_inner_splits(folds))
    if min(min_test_count, min_train_count) < MIN_ROW_COUNT:
        row_count = sum(len(fold.test) for fold in folds)
        remedy = "a smaller 'gap'" if row_noun == "volumes" else "smaller groups"
        raise InputError(
            f"folds={len(folds)} is invalid for {row_count} {row_noun}: the smallest test set has "
            f"{min_test_count}, the smallest inner training set has {min_train_count}, and the "
            f"minimum is {MIN_ROW_COUNT}. Try other 'folds', or {remedy}."
        )
    return folds
