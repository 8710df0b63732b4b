"""Accumulation of observed and permuted scores in one pass over the folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lexicortex.arrays import Floats, Ints
from lexicortex.compute import map_folds
from lexicortex.cross_validation.splits import Fold


@dataclass(frozen=True)
class PermutedFeatures:
    """A model's features, and the permutations under which to score them."""

    features: Floats
    """Shape (row_count, feature_count), for all stimuli of the study."""
    permutations: Ints
    """Shape (1 + permutation_count, stimulus_count): each stimulus's feature row. The first entry
    is the unpermuted assignment."""


@dataclass(frozen=True)
class MetricResult:
    """One model's observed scores and null distribution."""

    observed: Floats
    """Shape (target_count, stimulus_count, 2): score and chance."""
    null: Floats
    """Shape (permutation_count, target_count, 3): the means over stimuli of score, chance and
    (score − chance)². The last is NaN for `rsa`, whose permutation test is not studentized."""
    contrasts: Floats | None = None
    """Shape (target_count, stimulus_count), for `rsa` only: see `estimate_rsa_factor`."""


def average_over_folds(
    score_fold: Callable[[int], Iterable[Tensor]], folds: Sequence[Fold], device: torch.device
) -> list[MetricResult]:
    """Return each model's scores, averaged over the folds that test each stimulus.

    `score_fold(fold_index)` yields each model's score and chance, of shape (1 + permutation_count,
    target_count, test_count, 2).
    """
    test_counts = np.bincount(np.concatenate([fold.test for fold in folds]))

    def process_fold(fold_index: int) -> list[Floats]:
        return [
            values.cpu().numpy() / test_counts[folds[fold_index].test, None]
            for values in score_fold(fold_index)
        ]

    totals: list[MetricResult] = []
    remaining_fold_counts = test_counts.copy()
    # Score − chance (permutation_count, target_count) by (model, stimulus), until its last fold.
    partial_effects: dict[tuple[int, int], Floats] = {}
    for fold, by_model in zip(folds, map_folds(process_fold, len(folds), device), strict=True):
        totals = totals or [
            MetricResult(
                np.zeros((s.shape[1], len(test_counts), 2)), np.zeros((len(s) - 1, s.shape[1], 3))
            )
            for s in by_model
        ]
        remaining_fold_counts[fold.test] -= 1
        for model_index, (total, contributions) in enumerate(zip(totals, by_model, strict=True)):
            total.observed[:, fold.test] += contributions[0]
            total.null[..., :2] += contributions[1:].sum(2) / len(test_counts)
            for stimulus, values in zip(
                fold.test, np.moveaxis(contributions[1:], 2, 0), strict=True
            ):
                effect = (
                    values[..., 0]
                    - values[..., 1]
                    + partial_effects.pop((model_index, stimulus), 0)
                )
                if remaining_fold_counts[stimulus]:
                    partial_effects[model_index, stimulus] = effect
                else:
                    total.null[..., 2] += effect**2 / len(test_counts)
    return totals
