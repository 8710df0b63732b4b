"""Significance tests of each region's decoding accuracy and inferred order."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from lexicortex.analyses.unit_tuning.cycles import MIN_CYCLE_LENGTH
from lexicortex.analyses.unit_tuning.decoder import score_trials
from lexicortex.analyses.unit_tuning.decoding import (
    DecodingResult,
    average_by_fold,
    compute_order_statistic,
)
from lexicortex.arrays import Floats
from lexicortex.stats.one_sample import run_t_test
from lexicortex.stats.permutation import TIE_TOLERANCE, compute_permutation_p, compute_pooled_p
from lexicortex.stats.table import TestRow

MODEL_NAME = "sparse"
NO_UNITS_NOTE, NO_PERMUTATIONS_NOTE = "No unit can be used.", "No permutations."


def run_accuracy_tests(
    results: Mapping[str, DecodingResult | None],
    null_statistics: Mapping[str, Floats],
    test_name: str,
) -> list[TestRow]:
    """Test each region's accuracy against chance, with `test_name` "t" or "permutation".

    `null_statistics` has an array of shape (permutation_count, 2) for each permuted region.
    """
    statistics = {
        region: _compute_accuracy_statistic(result) for region, result in results.items() if result
    }
    p_values = _compute_p_values(statistics, null_statistics, 0)
    tests = []
    for region, result in results.items():
        trial_count = result.trial_scores.size if result else 0
        make_row = partial(TestRow, "accuracy", region, "accuracy", MODEL_NAME, "chance")
        if not result:
            tests.append(make_row("none", trial_count, note=NO_UNITS_NOTE))
            continue
        chance = 1 / len(result.trial_scores)
        effect = float(result.trial_scores.mean()) - chance
        if test_name == "t":
            fold_effects = (
                average_by_fold(result.trial_scores, len(result.penalty_indices)) - chance
            )
            if fold_effects.std(ddof=1) < 1e-12:
                tests.append(
                    make_row("none", len(fold_effects), effect, note="The folds do not differ.")
                )
            else:
                t, p_value = map(float, run_t_test(fold_effects, two_sided=False))
                tests.append(make_row("t", len(fold_effects), effect, t, p_value))
        elif region in p_values:
            statistic, p_value = statistics[region], p_values[region]
            tests.append(make_row("permutation", trial_count, effect, statistic, p_value))
        else:
            tests.append(make_row("none", trial_count, effect, note=NO_PERMUTATIONS_NOTE))
    return tests


def run_order_tests(
    results: Mapping[str, DecodingResult | None], null_statistics: Mapping[str, Floats]
) -> list[TestRow]:
    """Test each region's order statistic against column 1 of its `null_statistics`."""
    statistics = {
        region: compute_order_statistic(result.fixed_penalty_outputs)
        for region, result in results.items()
        if result and len(result.wrong_class_confusion) >= MIN_CYCLE_LENGTH
    }
    p_values = _compute_p_values(statistics, null_statistics, 1)
    tests = []
    for region, result in results.items():
        trial_count = result.trial_scores.size if result else 0
        make_row = partial(TestRow, "order", region, "order", MODEL_NAME, "chance")
        if not result:
            tests.append(make_row("none", trial_count, note=NO_UNITS_NOTE))
        elif region in p_values:
            effect = statistics[region] - float(null_statistics[region][:, 1].mean())
            statistic, p_value = statistics[region], p_values[region]
            tests.append(make_row("permutation", trial_count, effect, statistic, p_value))
        else:
            note = (
                NO_PERMUTATIONS_NOTE
                if region in statistics
                else f"An order needs {MIN_CYCLE_LENGTH} conditions."
            )
            tests.append(make_row("none", trial_count, note=note))
    return tests


def _compute_accuracy_statistic(result: DecodingResult) -> float:
    """Return the accuracy at the fixed penalty, capped by the score if that is not above chance."""
    fixed_score = float(score_trials(result.fixed_penalty_outputs).mean())
    score = float(result.trial_scores.mean())
    return (
        fixed_score
        if score > 1 / len(result.trial_scores) + TIE_TOLERANCE
        else min(fixed_score, score)
    )


def _compute_p_values(
    observed: Mapping[str, float], null_statistics: Mapping[str, Floats], column: int
) -> dict[str, float]:
    """Return each region's permutation p-value.

    If no permutation reaches a region's statistic, the pooled permutations of all regions refine
    its p-value, so that one true effect among many regions can survive the FDR correction.
    """
    if not observed or not null_statistics:
        return {}
    values = np.array(list(observed.values()))
    null = np.column_stack([null_statistics[region][:, column] for region in observed])
    region_p_values = compute_permutation_p(values, null)
    # A single area equals the region of all units, and its permutations must not count twice.
    distinct, inverse_indices = np.unique(np.vstack([values, null]), axis=1, return_inverse=True)
    pooled = compute_pooled_p(distinct[0], distinct[1:])[1][inverse_indices.ravel()]
    refined = np.where(
        region_p_values * (len(null) + 1) < 1.5,
        np.minimum(region_p_values, pooled),
        region_p_values,
    )
    return dict(zip(observed, refined.tolist(), strict=True))
