"""Accuracy and confusion matrices of a population, and their permutation distributions."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from lexicortex.analyses.unit_tuning.cycles import (
    MIN_CYCLE_LENGTH,
    compute_neighbor_fraction,
    find_best_cycle,
)
from lexicortex.analyses.unit_tuning.decoder import (
    FIXED_PENALTY_INDEX,
    assign_trial_folds,
    compute_predictions,
    compute_wrong_class_confusion,
    cross_validate,
    score_trials,
    select_penalties,
)
from lexicortex.analyses.unit_tuning.population import Population
from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION
from lexicortex.arrays import Floats, Ints
from lexicortex.execution.progress import log_progress

MATCHING_STREAM, DROPOUT_STREAM, SUBSET_STREAM, LABEL_STREAM, TUNING_STREAM = range(5)
"""Each use of random numbers has its own stream."""
MAX_SUBSET_SIZES, MAX_SUBSETS_PER_SIZE = 10, 10
"""The limits on the subsets of conditions that are decoded."""


@dataclass(frozen=True)
class DecodingResult:
    units: Ints
    trial_scores: Floats
    """(condition_count, trial_count)"""
    penalty_indices: Ints
    """(fold_count,), as is `sigma`."""
    sigma: Floats
    confusion: Floats
    """With unit dropout, as is `wrong_class_confusion`. Each true condition's row sums to 1."""
    wrong_class_confusion: Floats
    fixed_penalty_outputs: Floats
    """The held-out outputs at the fixed penalty, for the permutation tests."""
    subset_summaries: Floats
    """For each subset size: the size, subset count, accuracy and standard error over folds."""


def average_by_fold(trial_scores: Floats, fold_count: int) -> Floats:
    """Average `trial_scores` of shape (condition_count, trial_count) within each fold."""
    trial_folds = assign_trial_folds(trial_scores, fold_count)
    return np.bincount(trial_folds, trial_scores.mean(axis=0)) / np.bincount(trial_folds)


def decode_regions(
    populations: Mapping[str, Population | None],
    dropout_count: int,
    dropout_fraction: float,
    seed: int,
) -> dict[str, DecodingResult | None]:
    """Return `decode_population` of each region, with condition subsets for all units only."""
    return {
        region: decode_population(
            population,
            dropout_count,
            dropout_fraction,
            seed,
            include_subsets=region == ALL_UNITS_REGION,
        )
        if population
        else None
        for region, population in log_progress(populations.items(), len(populations), "regions")
    }


def permute_regions(
    populations: Mapping[str, Population | None], permutation_indices: range, seed: int
) -> dict[str, Floats]:
    """Return `compute_null_statistics` of each region that has a population."""
    return {
        region: compute_null_statistics(population, permutation_indices, seed)
        for region, population in log_progress(populations.items(), len(populations), "regions")
        if population and permutation_indices
    }


def decode_population(
    population: Population,
    dropout_count: int,
    dropout_fraction: float,
    seed: int,
    include_subsets: bool,
) -> DecodingResult:
    """Decode the conditions. Dropout runs and subsets reuse the penalty that each fold selected.

    Args:
        population: The spike counts of one region.
        dropout_count: The number of runs with random units dropped, for the confusion matrices.
        dropout_fraction: The fraction of the units that each of those runs drops.
        seed: The seed of trial matching, dropout and subsets.
        include_subsets: Whether to decode subsets of the conditions too.
    """
    counts = population.match_trials(np.random.default_rng([seed, MATCHING_STREAM]))
    fold_count = population.fold_count
    penalty_indices = select_penalties(counts, fold_count)
    outputs, sigma = cross_validate(counts, penalty_indices)

    rng, unit_count = np.random.default_rng([seed, DROPOUT_STREAM]), counts.shape[2]
    retained_count = max(1, round(unit_count * (1 - dropout_fraction)))
    dropout_outputs = []
    for _ in log_progress(range(dropout_count), dropout_count, "drops"):
        unit_subsets = [
            np.sort(rng.permutation(unit_count)[:retained_count]) for _ in range(fold_count)
        ]
        dropout_outputs.append(cross_validate(counts, penalty_indices, unit_subsets)[0])
    pooled = np.concatenate(dropout_outputs, axis=1)

    summaries = _decode_condition_subsets(counts, penalty_indices, seed) if include_subsets else []
    return DecodingResult(
        population.units,
        score_trials(outputs),
        penalty_indices,
        sigma,
        compute_predictions(pooled).mean(axis=1),
        compute_wrong_class_confusion(pooled),
        _decode_at_fixed_penalty(counts, fold_count),
        np.array([*summaries, _summarize_subsets([score_trials(outputs)], fold_count)]),
    )


def compute_null_statistics(
    population: Population, permutation_indices: range, seed: int
) -> Floats:
    """Return the two null statistics for each of `permutation_indices`, as (permutation_count, 2).

    Column 0 is the accuracy with trial labels permuted. Column 1 is the order statistic with each
    unit's conditions permuted independently, which preserves its tuning strength.
    """
    counts = population.match_trials(np.random.default_rng([seed, MATCHING_STREAM]))
    fold_count = population.fold_count
    condition_count, _, unit_count, _ = counts.shape
    null_statistics = np.full((len(permutation_indices), 2), np.nan)
    progress = log_progress(permutation_indices, len(permutation_indices), "permutations")
    for row, index in enumerate(progress):
        rng = np.random.default_rng([seed, LABEL_STREAM, index])
        permuted_counts = population.match_trials(rng, permute_labels=True)
        outputs = _decode_at_fixed_penalty(permuted_counts, fold_count)
        null_statistics[row, 0] = score_trials(outputs).mean()
        if condition_count >= MIN_CYCLE_LENGTH:
            rng = np.random.default_rng([seed, TUNING_STREAM, index])
            sort_keys = rng.random((condition_count, 1, unit_count, 1))
            permuted_counts = np.take_along_axis(counts, sort_keys.argsort(0), 0)
            outputs = _decode_at_fixed_penalty(permuted_counts, fold_count)
            null_statistics[row, 1] = compute_order_statistic(outputs)
    return null_statistics


def compute_order_statistic(outputs: Floats) -> float:
    """Return the fraction of strongest wrong answers between neighbors on the best cycle.

    `outputs` has the shape (condition_count, trial_count, condition_count).
    """
    confusion = compute_wrong_class_confusion(outputs)
    return float(compute_neighbor_fraction(confusion, find_best_cycle(confusion)))


def _decode_at_fixed_penalty(counts: Floats, fold_count: int) -> Floats:
    return cross_validate(counts, np.full(fold_count, FIXED_PENALTY_INDEX))[0]


def _decode_condition_subsets(
    counts: Floats, penalty_indices: Ints, seed: int
) -> list[list[float]]:
    condition_count, rng = len(counts), np.random.default_rng([seed, SUBSET_STREAM])
    rows = []
    sizes = np.unique(np.linspace(2, condition_count, MAX_SUBSET_SIZES).round().astype(int))
    for size in sizes[:-1]:
        if comb(condition_count, size) <= MAX_SUBSETS_PER_SIZE:
            subsets = set(combinations(range(condition_count), size))
        else:
            subsets = set()
            while len(subsets) < MAX_SUBSETS_PER_SIZE:
                subsets.add(tuple(np.sort(rng.permutation(condition_count)[:size]).tolist()))
        trial_scores = [
            score_trials(cross_validate(counts[list(subset)], penalty_indices)[0])
            for subset in sorted(subsets)
        ]
        rows.append(_summarize_subsets(trial_scores, len(penalty_indices)))
    return rows


def _summarize_subsets(subset_scores: list[Floats], fold_count: int) -> list[float]:
    trial_scores = np.concatenate(subset_scores)
    sem = average_by_fold(trial_scores, fold_count).std(ddof=1) / np.sqrt(fold_count)
    return [len(subset_scores[0]), len(subset_scores), trial_scores.mean(), sem]
