"""Joint fits against the reference implementation, on simulated effects and on noise."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from lexicortex.analyses.encoding.model_selection import score_joint_set
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator
from lexicortex.analyses.encoding.pattern_ridge.weightings import (
    deduplicate_weightings,
    get_max_weighting_count,
    list_candidate_weightings,
)
from lexicortex.cross_validation.design import Design
from lexicortex.errors import InputError
from tests.analyses.encoding.cases import (
    CPU,
    compute_engine_scores,
    draw_features,
    make_split_folds,
    make_target,
    simulate_responses,
)
from tests.reference import joint as reference
from tests.reference.encoding import PENALTIES
from tools.simulate_joint_fits import count_significant_groups, simulate_group


def score_participants(models, participants, folds, penalties=PENALTIES):
    stimulus_count = sum(len(fold.test) for fold in folds)
    settings = {
        "stimuli": list(map(str, range(stimulus_count))),
        "penalties": penalties,
        "device": CPU,
    }
    return score_joint_set(
        "s", models, Design(np.arange(stimulus_count), folds), participants, **settings
    )


def compute_rows(models, trials, folds, voxels=None, penalties=PENALTIES):
    participants = {"P": {"all": make_target(trials, folds, voxels)}}
    actual = score_participants(models, participants, folds, penalties)["P"]
    return dict(zip(actual.rows, actual.values[0], strict=True))


def make_problem(kinds, split, stimulus_count=16, repeats=None):
    rng = np.random.default_rng(0)
    models = {kind: draw_features(kind, stimulus_count, rng) for kind in kinds}
    trials = sum(simulate_responses(models[kind], rng, 14, repeats, signal=1) for kind in kinds[:2])
    return models, trials, make_split_folds(split, stimulus_count, rng)


@pytest.mark.parametrize(
    ("split", "kinds", "stimulus_count", "voxels"),
    [
        ("kfold", ["wide", "narrow", "sparse", "medium"], 56, 8),
        ("sentences", ["wide", "narrow", "partly constant"], 14, None),
        ("words", ["sparse", "narrow"], 14, None),
    ],
)
def test_gains_match_reference(split, kinds, stimulus_count, voxels):
    case = make_problem(kinds, split, stimulus_count, repeats=voxels and 2)
    actual = compute_rows(*case, voxels=voxels, penalties=(1, 30))
    expected = reference.compute_scores("s", *case, voxels=voxels, penalties=(1, 30))
    assert list(actual) == list(expected)
    for row, values in expected.items():
        assert values[:, 0].any()
        np.testing.assert_allclose(actual[row], values, rtol=0, atol=1e-12, err_msg=str(row))


@pytest.mark.parametrize("split", ["words", "kfold"])
def test_rescaled_copy_has_zero_gain_and_does_not_change_joint_score(split):
    models, trials, folds = make_problem(["medium"], split, 56)
    actual = compute_rows(models | {"double": 3 * models["medium"] + 1}, trials, folds)
    single_model_scores = compute_engine_scores(models, trials, folds)["medium", "rank"]
    np.testing.assert_allclose(actual["s", "joint"], single_model_scores, atol=1e-12)
    assert not actual["medium", "gain:s"].any()
    assert not actual["double", "gain:s"].any()


def test_gain_over_constant_model_equals_joint_effect():
    models, trials, folds = make_problem(["narrow"], "sentences")
    actual = compute_rows(models | {"constant": np.ones((16, 2))}, trials, folds)
    effects = np.subtract(*actual["s", "joint"].T)
    assert effects.mean() > 0.2
    np.testing.assert_allclose(actual["narrow", "gain:s"][:, 0], effects, atol=1e-12)


def test_model_selection_is_independent_of_test_pattern(monkeypatch):
    """Reflecting the test pattern does not change the prediction, so chance is unchanged."""
    models, trials, folds = make_problem(["wide", "narrow", "medium"], "words")
    precision = np.ones(len(trials))
    monkeypatch.setattr(
        "lexicortex.analyses.encoding.pattern_ridge.responses.estimate_precision",
        lambda *_: precision,
    )
    reflected = trials.copy()
    reflected[0] = 2 * trials[1:].mean(0) - trials[0]
    before, after = (compute_rows(models, y, folds)["s", "joint"][0] for y in (trials, reflected))
    assert before[0] != before[1]
    np.testing.assert_allclose(after, [2 * before[1] - before[0], before[1]], atol=1e-12)


def test_scores_are_independent_of_model_order_other_targets_batches_and_threads(monkeypatch):
    models, trials, folds = make_problem(["wide", "narrow", "medium"], "kfold", 56)
    expected = compute_rows(models, trials, folds)
    other = make_target(np.random.default_rng(1).normal(size=(56, 5)), folds)
    participants = {"A": {"x": other, "y": None}, "B": {"x": None, "y": make_target(trials, folds)}}
    monkeypatch.setattr(Operator, "count_values", lambda *_: 2**30)  # forces a batch size of 1
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        actual = score_participants(dict(reversed(models.items())), participants, folds)
    finally:
        torch.set_num_threads(threads)
    assert np.isnan(actual["A"].values[1]).all()
    assert np.isnan(actual["B"].values[0]).all()
    for row, values in zip(actual["B"].rows, actual["B"].values[1], strict=True):
        np.testing.assert_array_equal(values, expected[row])


def test_no_scorable_region_gives_nan():
    models, _, folds = make_problem(["wide", "narrow"], "kfold")
    values = score_participants(models, {"A": {"x": None}}, folds)["A"].values
    assert values.shape == (1, 3, 16, 2)
    assert np.isnan(values).all()


@pytest.mark.parametrize(("model_count", "message"), [(1, "two different"), (41, "limit is 40")])
def test_invalid_set_size_raises_input_error(model_count, message):
    models, trials, folds = make_problem(["narrow"], "kfold")
    with pytest.raises(InputError, match=message):
        compute_rows({f"m{i}": models["narrow"] for i in range(model_count)}, trials, folds)


@given(st.lists(st.integers(0, 100), min_size=2, max_size=9))
def test_reduced_set_includes_every_candidate_of_full_set(draws):
    model_count = len(draws)
    most_similar = {
        str(i): str((i + 1 + draw % (model_count - 1)) % model_count)
        for i, draw in enumerate(draws)
    }
    full_candidates, *reduced_sets = list_candidate_weightings(most_similar)
    assert len(deduplicate_weightings([full_candidates, *reduced_sets])) <= get_max_weighting_count(
        model_count
    )

    def normalize_weights(weights):
        return {m: round(w / sum(weights.values()), 12) for m, w in weights.items() if w}

    for (model, substitute), reduced_candidates in zip(
        most_similar.items(), reduced_sets, strict=True
    ):
        allowed = [normalize_weights(dict(weighting)) for weighting in reduced_candidates]
        assert not any(model in weights for weights in allowed)
        for weights in map(dict, full_candidates):
            omitted_weight = weights.pop(model, 0)
            assert not weights or normalize_weights(weights) in allowed
            assert (
                normalize_weights(
                    weights | {substitute: weights.get(substitute, 0) + omitted_weight}
                )
                in allowed
            )


def test_gains_on_noise_have_zero_mean():
    rng = np.random.default_rng(2)
    gains = [simulate_group("noisy copy", "kfold", rng, (0, 0))[0][0] for _ in range(12)]
    gains = np.concatenate(gains, axis=1).mean(axis=2).T
    assert (np.abs(gains.mean(0)) < 3 * gains.std(0) / np.sqrt(len(gains))).all()


@pytest.mark.slow
@pytest.mark.parametrize("copy", ["nonlinear copy", "noisy copy", "close copy"])
def test_gain_detects_informative_model_and_unlike_semipartial_rejects_copy(copy):
    (informative, redundant), (_, semipartial) = count_significant_groups(copy, "kfold", 80)
    assert informative >= 72
    assert redundant <= 0.05 * 80
    if copy != "close copy":  # whose semipartial rate is too near 5% to detect with 80 groups
        assert semipartial > binom.ppf(0.95, 80, 0.05)
