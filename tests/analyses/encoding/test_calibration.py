"""Simulated effects are detected, and null data give the nominal error rate."""

import numpy as np
import pytest
from scipy.stats import binom

from lexicortex import encode
from tests.analyses.encoding.cases import draw_sentences, simulate_responses


def make_clustered_features(rng, stimulus_count, cluster_count, feature_count):
    return rng.normal(size=(cluster_count, feature_count))[
        np.arange(stimulus_count) % cluster_count
    ] + 0.1 * rng.normal(size=(stimulus_count, feature_count))


def assert_nominal_error_rate(p, significance_level=0.05):
    """Two-sided, so that a test which never rejects fails too."""
    low, high = binom.interval(0.998, len(p), significance_level)
    assert max(low, 1) <= np.sum(np.asarray(p) <= significance_level) <= high


def assert_zero_mean(values):
    assert abs(np.mean(values)) < 3 * np.std(values) / np.sqrt(len(values))


@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_simulated_model_is_detected_and_control_is_not(split):
    rng = np.random.default_rng(0)
    models = {"true": rng.normal(size=(48, 8)), "other": rng.normal(size=(48, 8))}
    signal = simulate_responses(models["true"], rng, 20, repeats=3)
    responses = np.concatenate([signal, rng.normal(size=(48, 3, 200))], axis=2)
    settings = {"texts": draw_sentences(rng, 48, 150), "split": split, "voxels": 20}
    table = encode(models, responses, semipartial={"s": list(models)}, permutations=20, **settings)
    effect = (table.score - table.chance).to_numpy()
    assert list(table.model) == ["true", "other"] * 2
    assert (effect[::2] > 0.25).all()
    assert (np.abs(effect[1::2]) < 0.12).all()
    assert table.p[0] == 1 / 21 < table.p[1]


@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_passage_offsets_alone_score_at_chance(split):
    rng = np.random.default_rng(1)
    passage = np.arange(48) // 4

    def simulate_effect(groups):
        features = rng.normal(size=(12, 30))[passage]
        responses = rng.normal(size=(12, 40))[passage] + 0.3 * rng.normal(size=(48, 40))
        texts = [f"topic{p} word{i}" for i, p in enumerate(passage)]
        settings = {"split": split, "folds": 6, "permutations": 0}
        row = encode(
            features, responses, texts=texts if groups else None, groups=groups, **settings
        )
        return (row.score - row.chance).item()

    assert_zero_mean([simulate_effect(list(passage)) for _ in range(30)])
    assert simulate_effect(None) > 0.3  # the leak that groups prevent


def test_measured_chance_is_unbiased_for_clustered_features():
    rng = np.random.default_rng(2)
    noise = {f"P{i}": rng.normal(size=(36, 300)) for i in range(60)}
    table = encode(make_clustered_features(rng, 36, 9, 20), noise, permutations=0)
    assert table.score.mean() > 0.56
    assert_zero_mean(table.score - table.chance)


@pytest.mark.slow
def test_permutation_test_has_nominal_error_rate_with_repeated_texts():
    rng = np.random.default_rng(4)
    word, p = np.arange(48) // 4, []
    for seed in range(300):
        features = rng.normal(size=(12, 20))[word]
        responses = rng.normal(size=(12, 30))[word] + 0.3 * rng.normal(size=(48, 30))
        settings = {"split": "kfold", "folds": 4, "permutations": 19, "seed": seed}
        p.append(encode(features, responses, texts=list(map(str, word)), **settings).p.item())
    assert_nominal_error_rate(p)
