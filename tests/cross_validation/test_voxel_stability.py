import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.cross_validation import voxel_selection as voxel_stability
from lexicortex.errors import InputError
from tests.analyses.encoding.cases import make_split_folds
from tests.reference.encoding import compute_reference_stability


def compute_stability(trials, folds, channels=None):
    channels = np.arange(trials.shape[2]) if channels is None else channels
    return voxel_stability.compute_voxel_stability(
        trials, ~np.isnan(trials[..., 0]), channels, folds, True
    )


@given(
    seed=st.integers(0, 10**6),
    repeat_count=st.integers(2, 4),
    missing_fraction=st.sampled_from([0, 0.3]),
)
def test_stability_matches_reference(seed, repeat_count, missing_fraction):
    rng = np.random.default_rng(seed)
    trials, folds = rng.normal(1e4, size=(20, repeat_count, 5)), make_split_folds("kfold", 20, rng)
    trials[:, 1, 4] = 0  # constant in one repeat
    trials[:, 1:][rng.random((20, repeat_count - 1)) < missing_fraction] = np.nan
    expected = [compute_reference_stability(trials, fold.train) for fold in folds]
    np.testing.assert_allclose(compute_stability(trials, folds).merit, expected, atol=1e-6)


def test_stability_is_independent_of_chunks_and_subsets(monkeypatch):
    rng = np.random.default_rng(0)
    trials, folds = rng.normal(size=(12, 2, 300)), make_split_folds("words", 12, rng)
    all_voxels, subset = compute_stability(trials, folds), np.sort(rng.permutation(300)[:170])
    monkeypatch.setattr(voxel_stability, "CHUNK_SIZE", 24 * 130)
    monkeypatch.setattr(voxel_stability, "BLOCK_SIZE", 1)
    np.testing.assert_allclose(
        compute_stability(trials, folds, subset).merit, all_voxels.merit[:, subset]
    )


def test_voxel_is_excluded_in_folds_where_it_is_constant():
    rng = np.random.default_rng(1)
    trials, folds = rng.normal(size=(10, 3, 6)), make_split_folds("words", 10, rng)
    trials[:, :, :2] = 0.1
    trials[4, :, 1] = 7
    trials[::2, 2] = np.nan  # so that the means of 0.1 differ in their last digit
    indices, fold_masks = compute_stability(trials, folds).select_region(np.arange(6), 5)
    assert list(indices) == [1, 2, 3, 4, 5]
    assert np.argwhere(~fold_masks).tolist() == [[4, 0]]
    assert not len(compute_stability(trials, folds).select_region(np.arange(1, 4), None)[0])


def test_stability_needs_repeats():
    rng = np.random.default_rng(2)
    with pytest.raises(InputError, match="needs repeats"):
        compute_stability(rng.normal(size=(10, 1, 6)), make_split_folds("words", 10, rng))
