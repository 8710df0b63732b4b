"""The optimized code paths of the pattern ridge solver, against the general ones."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.analyses.encoding.engine import (
    fit_operator,
    fit_targets,
    normalize_rows,
    select_penalty_float32,
)
from lexicortex.analyses.encoding.pattern_ridge.responses import (
    FoldPatterns,
    ResponseMatrix,
    Target,
)
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.cross_validation.splits import Fold

CPU = torch.device("cpu")
FOLD = Fold(np.arange(45), np.arange(45, 58), np.arange(58, 60))
VALIDATION_INDICES = torch.as_tensor(FOLD.tune)
PENALTIES = 10.0 ** np.arange(9)


def draw_permutations(rng, permutation_count):
    return np.stack([rng.permutation(60) for _ in range(permutation_count)])


def make_patterns(values):
    target = Target(values, np.ones((1, values.shape[1]), bool))
    return FoldPatterns(
        ResponseMatrix(target, [FOLD], CPU, torch.float64).standardize_fold(0), FOLD
    )


@pytest.mark.parametrize("feature_count", [300, 325])
def test_slot_operators_match_dense_operators(feature_count):
    rng = np.random.default_rng(0)
    slots = [rng.normal(size=(n, feature_count))[rng.integers(n, size=60)] for n in (3, 20, 8)]
    slots.append(
        np.outer(np.arange(60) == 7, rng.normal(size=feature_count))
    )  # constant in some folds
    ridge, permutations = PatternRidge(np.hstack(slots), PENALTIES, CPU), draw_permutations(rng, 12)
    assert ridge.slots is not None
    slot_operator = ridge.compute_operator(FOLD, permutations)
    ridge.slots = None
    for actual, expected in zip(
        slot_operator.expand_basis(),
        ridge.compute_operator(FOLD, permutations).expand_basis(),
        strict=True,
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-9)


def test_dense_features_have_no_slots():
    assert (
        PatternRidge(np.random.default_rng(0).normal(size=(60, 900)), PENALTIES, CPU).slots is None
    )


@given(
    seed=st.integers(0, 10**6), voxels=st.sampled_from([3, 20, 200]), is_nearly_tied=st.booleans()
)
def test_float32_penalty_selection_matches_float64(seed, voxels, is_nearly_tied):
    rng = np.random.default_rng(seed)
    operator = PatternRidge(rng.normal(size=(60, 80)), PENALTIES, CPU).compute_operator(
        FOLD, draw_permutations(rng, 8)
    )
    values = rng.normal(size=(60, voxels))
    if is_nearly_tied:  # patterns that float32 cannot distinguish
        values = values[rng.integers(6, size=60)] + 1e-9 * values
    target = make_patterns(values)
    assert torch.equal(
        fit_targets(operator, [target], VALIDATION_INDICES)[0][0],
        fit_operator(operator, target, VALIDATION_INDICES)[0],
    )


def test_float32_penalty_selection_is_rarely_ambiguous():
    rng = np.random.default_rng(0)
    operator = PatternRidge(rng.normal(size=(60, 80)), PENALTIES, CPU).compute_operator(
        FOLD, draw_permutations(rng, 100)
    )
    target = make_patterns(rng.normal(size=(60, 200)))
    assert (
        select_penalty_float32(normalize_rows(operator.validation), target, VALIDATION_INDICES)[
            1
        ].sum()
        < 10
    )
