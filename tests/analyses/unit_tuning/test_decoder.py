from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.analyses.unit_tuning import cycles
from lexicortex.analyses.unit_tuning.decoder import (
    PENALTY_RATIOS,
    compute_wrong_class_confusion,
    cross_validate,
    score_trials,
    select_penalties,
    solve_basis_pursuit,
)
from lexicortex.analyses.unit_tuning.population import Population, SessionCounts
from tests.reference import unit_tuning as reference


def make_regression_problem(trial_count, feature_count, rate):
    counts = (
        np.random.default_rng(feature_count)
        .poisson(rate, (trial_count, feature_count))
        .astype(float)
    )
    counts = counts[:, counts.std(axis=0) > 0]
    targets = np.eye(5)[np.arange(trial_count) % 5, :2] - 0.2
    return (counts - counts.mean(axis=0)) / counts.std(axis=0), targets


@pytest.mark.parametrize(("trials", "width"), [(40, 20), (40, 180), (40, 1800), (300, 390)])
def test_solutions_match_spgl1(trials, width):
    features, targets = make_regression_problem(trials, width, 5)
    default_path, precise_path = (
        solve_basis_pursuit(features, targets, PENALTY_RATIOS),
        solve_basis_pursuit(features, targets, PENALTY_RATIOS, tolerance=1e-10),
    )
    max_errors = np.zeros(2)
    for index, level in np.ndindex(2, len(PENALTY_RATIOS)):
        target, solutions = (
            targets[:, index],
            np.array([default_path[index, level], precise_path[index, level]]),
        )
        sigma = np.linalg.norm(features @ solutions[1] - target)
        expected = reference.solve_with_spgl1(
            features, target, sigma, opt_tol=1e-10, iter_lim=20_000
        )
        np.testing.assert_allclose(np.abs(solutions).sum(axis=1), np.abs(expected).sum(), rtol=2e-3)
        max_errors = np.maximum(
            max_errors, np.linalg.norm(solutions - expected, axis=1) / np.linalg.norm(expected)
        )
    print(f"largest relative differences: {max_errors}")
    assert (max_errors < [0.05, 0.005]).all()


def test_sparse_counts_with_equal_columns_reach_the_optimum():
    features, targets = make_regression_problem(25, 1800, 0.1)
    for target, path in zip(
        targets.T, solve_basis_pursuit(features, targets, PENALTY_RATIOS), strict=True
    ):
        for weights in path:
            # Any residual gives a lower bound on the L1 norm at this σ.
            residual = target - features @ weights
            bound = (target - residual) @ residual / np.abs(residual @ features).max()
            assert bound <= np.abs(weights).sum() + 1e-12 < 1.01 * bound


def simulate_counts(condition_count=3, trial_count=8, unit_count=6):
    rng = np.random.default_rng(1)
    return rng.normal(size=(condition_count, trial_count, unit_count, 2)) + rng.normal(
        size=(condition_count, 1, unit_count, 2)
    )


def test_nested_decoding_matches_reference():
    counts = simulate_counts()
    labels, fold = np.repeat(range(3), 8), np.tile(np.arange(8) % 4, 3)
    outputs, expected_ratios = reference.decode_nested(
        counts.reshape(24, -1), labels, fold, PENALTY_RATIOS
    )
    penalty_indices = select_penalties(counts, 4)
    assert PENALTY_RATIOS[penalty_indices].tolist() == expected_ratios
    actual = cross_validate(counts, penalty_indices)[0].reshape(24, 3)
    np.testing.assert_allclose(actual + 1 / 3, outputs, atol=2e-3)


def test_held_out_trials_affect_neither_penalty_nor_weights():
    counts = simulate_counts()
    changed = counts.copy()
    changed[:, 0] = 50 * changed[::-1, 0]  # trials 0 and 4 make up the first fold
    assert select_penalties(changed, 4)[0] == select_penalties(counts, 4)[0]
    one, other = (cross_validate(values, np.full(4, 5))[0] for values in (counts, changed))
    np.testing.assert_array_equal(one[:, 4], other[:, 4])
    assert not np.allclose(one[:, 1], other[:, 1])


def test_constant_units_give_uniform_predictions():
    outputs, _ = cross_validate(np.ones((4, 6, 2, 3)), np.zeros(3, int))
    np.testing.assert_allclose(score_trials(outputs), 1 / 4)
    np.testing.assert_allclose(compute_wrong_class_confusion(outputs), (1 - np.eye(4)) / 3)


@given(
    st.lists(st.lists(st.integers(3, 14), min_size=3, max_size=3), min_size=1, max_size=3),
    st.integers(3, 14),
    st.booleans(),
)
def test_no_recorded_trial_is_in_two_folds(sessions, size, permute_labels):
    labels = [np.repeat(range(3), label_counts) for label_counts in sessions]
    blocks = [
        SessionCounts(
            "", np.zeros(1), np.arange(len(session_labels))[:, None, None], session_labels
        )
        for session_labels in labels
    ]
    trial_ids = (
        Population(blocks, 3, size)
        .match_trials(np.random.default_rng(size), permute_labels)
        .astype(int)
    )
    for unit, session_labels in enumerate(labels):
        trials = trial_ids[:, :, unit, 0]
        folds = [set(trials[:, fold::3].flat) for fold in range(3)]
        assert sum(map(len, folds)) == len(np.unique(trials))
        assert len(np.unique(trials)) == np.minimum(np.bincount(session_labels), size).sum()
        assert permute_labels or (session_labels[trials] == np.arange(3)[:, None]).all()


@given(st.integers(4, 6), st.integers(0, 1000))
def test_find_best_cycle_matches_exhaustive_search(count, seed):
    confusion = np.random.default_rng(seed).random((count, count))

    def sum_neighbors(order):
        pairs = zip(order, np.roll(order, 1), strict=True)
        return sum(confusion[a, b] + confusion[b, a] for a, b in pairs)

    best = max(map(sum_neighbors, permutations(range(count))))
    assert sum_neighbors(cycles.find_best_cycle(confusion)) == pytest.approx(best)


def test_local_search_recovers_a_long_cycle():
    rng = np.random.default_rng(0)
    positions = rng.permutation(24)
    confusion = np.exp(8 * np.cos((positions[:, None] - positions) * np.pi / 12))
    actual = positions[cycles.find_best_cycle(confusion * rng.uniform(0.7, 1.3, (24, 24)))]
    assert set(np.diff(actual) % 24) in ({1}, {23})


def test_links_are_the_largest_wrong_cell_of_each_row_and_column():
    confusion = np.array([[9, 3, 1, 0], [2, 9, 1, 0], [0, 5, 9, 4], [0, 0, 0, 9]])
    actual = np.argwhere(cycles.find_links(confusion)).tolist()
    assert actual == [[0, 1], [0, 2], [1, 0], [1, 2], [2, 1], [2, 3]]
