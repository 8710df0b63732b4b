"""The encoding engine against the reference implementation."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.analyses.encoding.pattern_ridge.responses import ResponseMatrix
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.rank_scores import compute_null_scores, score_permutations
from lexicortex.cross_validation.permutations import draw_permutation
from lexicortex.cross_validation.splits import make_folds
from lexicortex.errors import InputError
from lexicortex.stats.permutation import compute_permutation_p
from tests.analyses.encoding.cases import (
    CPU,
    compute_engine_scores,
    draw_features,
    make_split_folds,
    make_target,
    simulate_responses,
)
from tests.reference import encoding as reference

SPLITS = ["sentences", "words", "kfold"]


def assert_matches_reference(*arguments, **settings):
    actual = compute_engine_scores(*arguments, **settings)
    expected = reference.compute_scores(*arguments, **settings)
    assert actual.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(actual[key], expected[key], rtol=0, atol=1e-12, err_msg=str(key))
    return actual


def compute_null(features, targets, folds, permutation_indices):
    all_indices = np.arange(len(features))
    return compute_null_scores(
        features,
        targets,
        folds,
        group_labels=all_indices,
        stimulus_indices=all_indices,
        penalties=reference.PENALTIES,
        seed=3,
        permutation_indices=permutation_indices,
        device=CPU,
    )


@pytest.mark.parametrize("voxels", [9, 40], ids=["few voxels", "many voxels"])
@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("kind", ["wide", "medium", "narrow", "sparse", "partly constant"])
def test_rank_scores_match_reference(kind, split, voxels):
    rng = np.random.default_rng(0)
    features = draw_features(kind, 28, rng)
    assert_matches_reference(
        {"m": features}, simulate_responses(features, rng, voxels), make_split_folds(split, 28, rng)
    )


@pytest.mark.parametrize("feature_count", [40, 400, 1100])
def test_kernel_with_several_column_bands_matches_reference(feature_count):
    rng = np.random.default_rng(1)
    features = rng.normal(size=(190, feature_count))
    assert_matches_reference(
        {"m": features}, simulate_responses(features, rng, 30), make_split_folds("kfold", 190, rng)
    )


def test_leave_one_out_with_many_stimuli_matches_reference():
    rng = np.random.default_rng(12)
    features = draw_features("wide", 45, rng)
    assert_matches_reference(
        {"m": features}, simulate_responses(features, rng, 30), make_split_folds("words", 45, rng)
    )


@pytest.mark.parametrize("voxels", [6, 30])
@pytest.mark.parametrize("split", SPLITS)
def test_voxel_selection_semipartial_and_cross_participant_match_reference(split, voxels):
    rng = np.random.default_rng(2)
    models = {kind: draw_features(kind, 20, rng) for kind in ("wide", "narrow", "sparse")}
    participants = [simulate_responses(models["narrow"], rng, 34, repeats=3) for _ in range(3)]
    participants[0][rng.permutation(20)[:7], rng.integers(3, size=7)] = np.nan
    sets = {"all": [*models, "cross-participant"], "two": ["narrow", "wide"]}
    folds = make_split_folds(split, 20, rng)
    assert_matches_reference(
        models, participants[0], folds, voxels=voxels, sets=sets, others=participants[1:]
    )


def test_cross_participant_with_repeated_patterns():
    rng = np.random.default_rng(3)
    participants = [rng.normal(size=(16, 30)) for _ in range(3)]
    participants[1][5] = participants[1][6]
    assert_matches_reference(
        {}, participants[0], make_split_folds("words", 16, rng), others=participants[1:]
    )


def test_collinear_model_has_no_semipartial_effect_and_does_not_affect_others():
    rng = np.random.default_rng(4)
    first, third = draw_features("wide", 20, rng), draw_features("narrow", 20, rng)
    models = {"first": first, "copy": 3 * first[:, ::-1] + 1, "third": third}
    sets = {"three": list(models), "two": ["first", "third"]}
    actual = assert_matches_reference(
        models, simulate_responses(third, rng, 25), make_split_folds("kfold", 20, rng), sets=sets
    )
    assert (actual["first", "semipartial:three"] == 0.5).all()
    assert (actual["third", "semipartial:three"] == actual["third", "semipartial:two"]).all()


@pytest.mark.parametrize(
    "features", [np.full((12, 4), 0.1), np.eye(12)], ids=["constant", "one-hot"]
)
def test_zero_prediction_scores_one_half(features):
    rng = np.random.default_rng(5)
    responses, folds = rng.normal(size=(12, 20)), make_split_folds("words", 12, rng)
    assert (compute_engine_scores({"m": features}, responses, folds)["m", "rank"] == 0.5).all()
    ridge = PatternRidge(features, reference.PENALTIES, CPU, allow_float32=True)
    null = score_permutations(ridge, np.arange(12)[None], folds, [make_target(responses, folds)])
    assert (null == [0.5, 0.5, 0]).all()


def test_equal_patterns_tie():
    rng = np.random.default_rng(6)
    features = draw_features("narrow", 14, rng)
    responses = simulate_responses(features, rng, 20)
    responses[3] = responses[9]
    actual = assert_matches_reference(
        {"m": features}, responses, make_split_folds("kfold", 14, rng)
    )
    assert actual["m", "rank"][3, 0] * 13 % 1 == pytest.approx(0.5)


@pytest.mark.parametrize("split", SPLITS)
def test_fold_fit_is_independent_of_test_responses(split):
    rng = np.random.default_rng(7)
    features, folds = draw_features("wide", 24, rng), make_split_folds(split, 24, rng)
    trials = simulate_responses(features, rng, 50, repeats=3)

    def fit_fold(trials, fold_index):
        fold, target = folds[fold_index], make_target(trials, folds, 10)
        scaled = ResponseMatrix(target, folds, CPU, torch.float64).standardize_fold(fold_index)
        # The held-out rows of H expose the fitted weights at every penalty.
        operator = PatternRidge(features, reference.PENALTIES, CPU).compute_operator(
            fold, np.arange(24)[None]
        )
        weights = torch.cat(operator.expand_basis()[:2], dim=2) @ scaled[fold.train]
        others = np.setdiff1d(np.arange(24), fold.test)
        return target.patterns[others][:, target.voxel_mask[fold_index]], scaled[others], weights

    for fold_index in 0, 1, 3:
        changed = trials.copy()
        changed[folds[fold_index].test] = rng.normal(size=50) * 1e9
        for before, after in zip(
            fit_fold(trials, fold_index), fit_fold(changed, fold_index), strict=True
        ):
            np.testing.assert_allclose(after, before, rtol=0, atol=1e-11)
        assert not np.allclose(fit_fold(changed, 2)[1], fit_fold(trials, 2)[1])


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("kind", ["wide", "narrow", "sparse"])
def test_each_permutation_matches_full_refit(kind, split):
    rng = np.random.default_rng(8)
    features, folds = draw_features(kind, 20, rng), make_split_folds(split, 20, rng)
    responses = simulate_responses(features, rng, 30)
    null = compute_null(features, [make_target(responses, folds)], folds, range(2))
    for index in range(2):
        refit = reference.compute_scores(
            {"m": features[draw_permutation(3, index, 20)]}, responses, folds
        )
        score, chance = refit["m", "rank"].T
        expected = np.mean([score, chance, (score - chance) ** 2], axis=1)
        np.testing.assert_allclose(null[index, 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("split", "feature_count"), [("sentences", 5), ("kfold", 2000), ("words", 100)]
)
def test_single_precision_gives_the_same_p(split, feature_count):
    rng = np.random.default_rng(9)
    stimulus_count = 200 if split == "kfold" else 40
    features = rng.normal(size=(12, feature_count))[rng.integers(12, size=stimulus_count)]
    features += 0.05 * rng.normal(size=features.shape)
    folds = make_split_folds(split, stimulus_count, rng)
    targets = [
        make_target(rng.normal(1e4, size=(stimulus_count, v)), folds) for v in (15, 200, 200)
    ]
    permutations = np.stack(
        [
            np.arange(stimulus_count),
            *(draw_permutation(0, index, stimulus_count) for index in range(39)),
        ]
    )
    ridges = [
        PatternRidge(features, reference.PENALTIES, CPU, single_precision)
        for single_precision in (False, True)
    ]
    assert ridges[1].dtype == torch.float32
    double_precision, single_precision = (
        score_permutations(r, permutations, folds, targets) @ [1, -1, 0] for r in ridges
    )
    assert np.abs(single_precision - double_precision).mean() < 0.01 * double_precision.std()
    assert (
        compute_permutation_p(double_precision[0], single_precision[1:])
        == compute_permutation_p(double_precision[0], double_precision[1:])
    ).all()


def test_tiny_penalties_keep_double_precision():
    assert PatternRidge(np.eye(50), [1e-4, 1], CPU, allow_float32=True).dtype == torch.float64


@pytest.mark.parametrize("stimulus_count", [20, 60])
def test_too_small_penalty_raises_input_error(stimulus_count):
    rng = np.random.default_rng(11)
    features = rng.normal(size=(stimulus_count, 2)) @ rng.normal(size=(2, 200))
    with pytest.raises(InputError, match="1e-30 is too small"):
        PatternRidge(features, [1e-30], CPU).compute_operator(
            make_split_folds("kfold", stimulus_count, rng)[0], np.arange(stimulus_count)[None]
        )


def test_null_scores_are_independent_of_blocks_and_threads():
    rng = np.random.default_rng(10)
    features, folds = rng.normal(size=(150, 700)), make_split_folds("kfold", 150, rng)
    targets = [make_target(rng.normal(size=(150, voxels)), folds) for voxels in (20, 300)]
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        blocks = [compute_null(features, targets, folds, r) for r in (range(10), range(10, 25))]
        torch.set_num_threads(3)
        unsplit = compute_null(features, targets, folds, range(25))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(threads)
    assert np.array_equal(np.concatenate(blocks), unsplit)


@given(seed=st.integers(0, 10**6), split=st.sampled_from(SPLITS), feature_count=st.integers(2, 30))
def test_scores_are_invariant_to_column_scale_and_order(seed, split, feature_count):
    rng = np.random.default_rng(seed)
    features, responses = rng.normal(size=(16, feature_count)), rng.normal(size=(16, 12))
    folds = make_split_folds(split, 16, rng)

    def rescale_columns(values):
        column_count = values.shape[1]
        return (
            values[:, rng.permutation(column_count)] + rng.normal(size=column_count)
        ) * 10.0 ** rng.integers(-9, 9, column_count)

    before = compute_engine_scores({"m": features}, responses, folds)["m", "rank"]
    after = compute_engine_scores(
        {"m": rescale_columns(features)}, rescale_columns(responses), folds
    )["m", "rank"]
    assert np.array_equal(before, after)


@given(seed=st.integers(0, 10**6))
def test_a_test_pattern_and_its_reflection_have_the_same_chance(seed):
    rng = np.random.default_rng(seed)
    features, responses = rng.normal(size=(15, 6)), rng.normal(size=(15, 12))
    precision = rng.lognormal(size=15)
    folds = make_folds(list("abcdefghijklmno"), np.arange(15), "word-disjoint", 0, [], 0)
    reflected = responses.copy()
    reflected[0] = reference.reflect_pattern(responses, 0, precision)
    with patch(
        "lexicortex.analyses.encoding.pattern_ridge.responses.estimate_precision",
        return_value=precision,
    ):
        one, other = (
            compute_engine_scores({"m": features}, r, folds)["m", "rank"][0]
            for r in (responses, reflected)
        )
    assert one[1] == other[1] == pytest.approx((one[0] + other[0]) / 2)
