"""The metrics `2v2`, `rsa` and `decoding` against their reference implementations."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex import encode
from lexicortex.analyses.encoding.metric_scores import compute_metric_scores
from lexicortex.analyses.encoding.pair_folds import make_pair_folds
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.permutations import draw_permutation
from lexicortex.cross_validation.splits import make_folds
from lexicortex.errors import InputError
from tests.analyses.encoding.cases import (
    CPU,
    draw_features,
    draw_sentences,
    make_split_folds,
    make_target,
    simulate_responses,
)
from tests.reference import metrics as reference
from tests.reference.encoding import PENALTIES

METRICS = ["2v2", "rsa", "decoding"]


def compute_metric(
    metric,
    features,
    trials,
    folds,
    voxels=None,
    group_labels=None,
    stimulus_indices=None,
    permutation_count=0,
):
    """Return score and chance (stimulus_count, 2), and the null distribution."""
    stimulus_indices = np.arange(len(features)) if stimulus_indices is None else stimulus_indices
    scores, nulls = compute_metric_scores(
        metric,
        {"m": features},
        Design(stimulus_indices, folds),
        {"P": {"unscorable": None, "r": make_target(trials, folds, voxels)}},
        stimuli=list(map(str, stimulus_indices)),
        group_labels=np.arange(len(features)) if group_labels is None else group_labels,
        penalties=PENALTIES,
        permuted_models=["m"],
        permutation_count=permutation_count,
        seed=0,
        device=CPU,
    )
    assert np.isnan(scores["P"].values[0]).all()
    return scores["P"].values[1, 0], nulls.get(f"m:{metric}", {}).get(("P", "r"))


def make_problem(split, stimulus_count, kind="medium"):
    rng = np.random.default_rng(1)
    features = draw_features(kind, stimulus_count, rng)
    return (
        features,
        simulate_responses(features, rng, 14, 3, 0.4),
        make_split_folds(split, stimulus_count, rng),
    )


@pytest.mark.parametrize(
    ("split", "stimulus_count"), [("words", 10), ("sentences", 24), ("kfold", 24)]
)
def test_2v2_matches_reference(split, stimulus_count):
    features, trials, folds = make_problem(split, stimulus_count)
    folds = make_pair_folds(
        folds, np.arange(stimulus_count), 24 if split == "sentences" else None, 0
    )
    actual, _ = compute_metric("2v2", features, trials, folds, 8)
    np.testing.assert_allclose(actual, reference.score_two_vs_two(features, trials, folds, 8))
    assert 0.5 < actual[:, 0].mean() < 1


@pytest.mark.parametrize(
    ("split", "kind", "voxels"),
    [("words", "wide", None), ("sentences", "partly constant", 8), ("kfold", "medium", 4)],
)
def test_decoding_matches_reference(split, kind, voxels):
    features, trials, folds = make_problem(split, 24, kind)
    actual, _ = compute_metric("decoding", features, trials, folds, voxels)
    varying = features[:, np.ptp(features, axis=0) > 0]
    np.testing.assert_allclose(actual, reference.score_decoding(varying, trials, folds, voxels))


def test_rsa_matches_reference_and_effect_is_relative_to_all_permutations():
    features, trials, folds = make_problem("words", 8)
    groups = np.arange(8) // 2
    actual, _ = compute_metric("rsa", features, trials, folds, group_labels=groups)
    row_orders = [
        np.arange(8).reshape(4, 2)[list(order)].ravel() for order in permutations(range(4))
    ]
    rhos = [reference.score_rsa(features[order], trials, groups) for order in row_orders]
    assert abs(np.mean(rhos)) > 0.01
    unbiased = [
        reference.compute_unbiased_rsa(features[m], trials, groups, folds) for m in row_orders
    ]
    score, chance = actual.mean(axis=0)
    np.testing.assert_allclose([score, score - chance], [rhos[0], unbiased[0] - np.mean(unbiased)])


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("missing_count", [0, 2])
def test_each_permutation_matches_full_refit(metric, missing_count):
    features, trials, _ = make_problem("words", 12)
    stimulus_indices = np.arange(missing_count, 12)
    folds = make_split_folds("words", len(stimulus_indices), None)
    folds = make_pair_folds(folds, stimulus_indices, None, 0) if metric == "2v2" else folds
    _, null = compute_metric(
        metric,
        features,
        trials[stimulus_indices],
        folds,
        8,
        stimulus_indices=stimulus_indices,
        permutation_count=3,
    )
    for index, (*means, mean_square) in enumerate(null):
        permuted = features[draw_permutation(0, index, 12)]
        actual, _ = compute_metric(
            metric, permuted, trials[stimulus_indices], folds, 8, stimulus_indices=stimulus_indices
        )
        np.testing.assert_allclose(actual.mean(axis=0), means, atol=1e-12)
        expected = np.nan if metric == "rsa" else np.mean((actual @ [1, -1]) ** 2)
        np.testing.assert_allclose(mean_square, expected, atol=1e-12)


@given(st.integers(0, 99), st.integers(1, 3), st.sampled_from([None, 1, 100]))
def test_a_pair_fold_holds_out_both_stimuli_with_their_groups_and_words(seed, group_size, pairs):
    texts, groups = (
        draw_sentences(np.random.default_rng(seed), 24, 300),
        np.arange(24) // group_size,
    )
    folds = make_pair_folds(
        make_folds(texts, groups, "word-disjoint", 0, ["the"], 0), groups, pairs, 0
    )
    assert set(np.concatenate([fold.test for fold in folds])) == set(range(24))
    assert len(folds) == {None: 12 * (24 - group_size), 1: 24, 100: 96}[pairs]
    for fold in folds:
        assert len(set(groups[fold.test])) == 2
        assert not set(groups[fold.test]) & set(groups[[*fold.train, *fold.tune]])
        test_words, train_words = (
            {w for s in p for w in texts[s].split()} for p in (fold.test, fold.train)
        )
        assert test_words & train_words == {"The"}


def test_unscorable_input_raises_error_or_gives_nan():
    features, trials, _ = make_problem("words", 12)
    with pytest.raises(InputError, match="Lower 'folds'"):
        encode(features, trials, metrics=["2v2"], split="kfold", folds=8)
    with pytest.raises(InputError, match="leaves under 3"):
        encode(features[:4], trials[:4], metrics=["2v2"])
    with pytest.raises(InputError, match="metrics must be"):
        encode(features, trials, metrics="rsa")
    table = encode(
        {"two": features[:, [0, 1, 1]], "constant": np.ones((12, 4))}, trials, metrics=METRICS
    )
    assert list(table.score.isna()) == [False] * 4 + [True] * 2
    assert list(table.score[table.model == "constant"][:2]) == pytest.approx([0.5, 0])


def test_each_metric_detects_simulated_model_and_not_control():
    rng = np.random.default_rng(0)
    models = {"true": rng.normal(size=(40, 5)), "control": rng.normal(size=(40, 5))}
    responses = simulate_responses(models["true"], rng, 40)
    table = encode(models, responses, metrics=METRICS, split="kfold", folds=4, permutations=39)
    assert list(table.p[table.model == "true"]) == [1 / 40] * 3
    assert (table.p[table.model == "control"] > 0.05).all()


@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_passage_offset_in_features_and_responses_scores_at_chance(split):
    rng, groups = np.random.default_rng(0), np.arange(48) // 4
    participants = {
        n: rng.normal(size=(12, 30))[groups] + rng.normal(size=(48, 30)) for n in range(30)
    }
    features = rng.normal(size=(12, 20))[groups] + 0.1 * rng.normal(size=(48, 20))
    settings = {"groups": groups, "split": split, "folds": 4, "permutations": 0, "pairs": 48}
    table = encode(features, participants, metrics=METRICS, **settings)
    effects = (table.score - table.chance).groupby(table.metric)
    assert (effects.mean().abs() < 3 * effects.sem()).all()
