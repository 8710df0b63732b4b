import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.cross_validation.voxel_selection import (
    build_training_weights,
    compute_stability_bounds,
    compute_voxel_stability,
    find_candidate_voxels,
)
from tests.analyses.encoding.cases import make_split_folds


def simulate_extreme_trials(rng, voxel_count):
    """Return trials with heavy tails, large baselines, any scale and partly constant voxels."""
    trials = rng.standard_t(3, (40, 4, voxel_count)) + rng.normal(size=(40, 1, voxel_count)) / 2
    trials = (trials + rng.choice([0, 1e4], voxel_count)) * 10.0 ** rng.integers(
        -25, 25, voxel_count
    )
    trials[:, :, :2] = 3
    trials[5, :, 1] = 4
    trials[:, 2, 2] = 0
    return trials


@given(seed=st.integers(0, 10**6), dtype=st.sampled_from(["f4", "f8"]))
def test_bounds_contain_exact_stability(seed, dtype):
    rng = np.random.default_rng(seed)
    trials, folds = (
        simulate_extreme_trials(rng, 30).astype(dtype),
        make_split_folds("kfold", 40, rng),
    )
    exact = compute_voxel_stability(
        trials, np.ones((40, 4), bool), np.arange(30), folds, True
    ).merit
    weights = build_training_weights(folds, 40).astype("f4")
    low, high = compute_stability_bounds(trials, weights / weights.sum(axis=1, keepdims=True))
    assert np.isfinite(low).any()
    assert (low <= exact).all()
    assert (exact <= high).all()


def test_bounds_exclude_most_voxels_without_changing_selection():
    rng = np.random.default_rng(0)
    trials, folds = simulate_extreme_trials(rng, 2000), make_split_folds("words", 40, rng)
    trials /= np.abs(trials).max(axis=(0, 1))
    present, regions = (
        np.ones((40, 4), bool),
        [np.arange(1500), np.arange(1200, 2000), np.arange(9)],
    )
    candidates = find_candidate_voxels(trials, present, regions, folds, 20)
    assert len(candidates) < 1000
    assert {0, 1} <= set(candidates)
    unscreened = compute_voxel_stability(trials, present, np.arange(2000), folds, True)
    screened = compute_voxel_stability(trials, present, candidates, folds, True)
    for region in regions:
        indices, fold_masks = screened.select_region(
            np.flatnonzero(np.isin(candidates, region)), 20
        )
        expected, expected_masks = unscreened.select_region(region, 20)
        np.testing.assert_array_equal(candidates[indices], expected)
        np.testing.assert_array_equal(fold_masks, expected_masks)
