"""Folds that hold out pairs of stimuli."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.cross_validation.splits import MIN_TRAIN_COUNT, Fold
from lexicortex.errors import InputError

MAX_STIMULI_FOR_ALL_PAIRS = 64
"""Up to this many stimuli, every pair has a fold by default."""
DEFAULT_PARTNER_COUNT = 2
"""With more stimuli, the number of partners that each stimulus draws by default."""


def make_pair_folds(
    folds: Sequence[Fold], group_labels: Ints, pair_count: int | None, seed: int
) -> list[Fold]:
    """Return folds whose test stimuli are compared in pairs. A stimulus may be in several.

    Folds with several test stimuli are returned unchanged. If each fold tests one stimulus, two
    stimuli of different groups get a fold that holds out all that either of their folds does.

    Args:
        folds: The analysis's folds.
        group_labels: Shape (stimulus_count,).
        pair_count: The approximate number of pairs, or None for the default.
        seed: The seed for drawing pairs.
    """
    singleton_count = sum(len(fold.test) == 1 for fold in folds)
    if not singleton_count:
        return list(folds)
    if singleton_count < len(folds):
        raise InputError(
            f"'2v2' needs two test stimuli in a fold, but {singleton_count} folds have one. "
            "Lower 'folds'."
        )
    fold_by_stimulus = {int(fold.test[0]): fold for fold in folds}
    merged_folds = [
        _merge_folds(fold_by_stimulus[a], fold_by_stimulus[b])
        for a, b in _draw_pairs(group_labels, pair_count, seed)
    ]
    if min((len(fold.train) for fold in merged_folds), default=0) < MIN_TRAIN_COUNT:
        raise InputError(
            f"'2v2' holds out two stimuli with their groups, which leaves under {MIN_TRAIN_COUNT} "
            "for training. Use more stimuli, smaller groups or 'split: kfold'."
        )
    return merged_folds


def _draw_pairs(group_labels: Ints, pair_count: int | None, seed: int) -> list[tuple[int, int]]:
    stimulus_count = len(group_labels)
    if (
        stimulus_count <= MAX_STIMULI_FOR_ALL_PAIRS
        if pair_count is None
        else 2 * pair_count >= stimulus_count * (stimulus_count - 1)
    ):
        return [
            (a, b)
            for a, b in combinations(range(stimulus_count), 2)
            if group_labels[a] != group_labels[b]
        ]
    partner_count = (
        DEFAULT_PARTNER_COUNT if pair_count is None else max(round(pair_count / stimulus_count), 1)
    )
    rng = np.random.default_rng([seed, 0, 2])  # a stream that no permutation uses
    selected_pairs: set[tuple[int, int]] = set()
    for a in range(stimulus_count):
        candidates = rng.permutation(np.flatnonzero(group_labels != group_labels[a])).tolist()
        new_pairs = [
            pair for b in candidates if (pair := (min(a, b), max(a, b))) not in selected_pairs
        ]
        selected_pairs.update(new_pairs[:partner_count])
    return sorted(selected_pairs)


def _merge_folds(a: Fold, b: Fold) -> Fold:
    train = np.intersect1d(a.train, b.train, assume_unique=True)
    first, second = (np.concatenate([fold.train, fold.tune]) for fold in (a, b))
    available = np.intersect1d(first, second, assume_unique=True)
    test = np.concatenate([a.test, b.test])
    return Fold(train, np.setdiff1d(available, train, True), test, a.group_labels)
