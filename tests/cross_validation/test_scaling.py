import numpy as np
import pytest
import torch
from scipy.stats import zmap

from lexicortex.cross_validation.scaling import standardize_on_training


@pytest.mark.parametrize("convert", [np.array, torch.tensor])
def test_standardize_on_training_matches_scipy_and_zeroes_constant_columns(convert):
    values, train_indices = np.random.default_rng(0).normal(100, 3, (12, 4)), np.arange(2, 9)
    values[train_indices, 0] = 0.1
    converted = convert(values)
    scores = np.asarray(standardize_on_training(converted, train_indices))
    expected = zmap(values[:, 1:], values[train_indices, 1:], ddof=1)
    np.testing.assert_allclose(scores[:, 1:], expected, atol=1e-12)
    assert not scores[:, 0].any()
    np.testing.assert_array_equal(np.asarray(converted), values)
