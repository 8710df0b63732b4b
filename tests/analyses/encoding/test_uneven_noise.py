"""Chance and permutation tests on pure noise whose SD follows a feature over a fivefold range."""

import numpy as np
import pytest

from lexicortex import encode
from lexicortex.cross_validation.splits import make_folds
from lexicortex.metrics.reflection import estimate_precision
from tests.reference import encoding as reference

STIMULUS_COUNT = 40
NOISE_SD = np.linspace(1, 5, STIMULUS_COUNT)
SETTINGS = {"split": "kfold", "folds": 4, "device": "cpu"}


def make_features(rng):
    """Three features that follow the noise SD, and three that do not."""
    features = rng.normal(size=(STIMULUS_COUNT, 6))
    features[:, :3] = NOISE_SD[:, None] + 0.2 * features[:, :3]
    return features


def make_noise(rng, participant_count, repeat_count, voxel_count):
    shape = STIMULUS_COUNT, repeat_count, voxel_count
    return {i: rng.normal(size=shape) * NOISE_SD[:, None, None] for i in range(participant_count)}


@pytest.mark.parametrize(("repeat_count", "voxels"), [(1, "all"), (3, 60)])
def test_every_metric_is_unbiased(repeat_count, voxels):
    rng = np.random.default_rng(0)
    models = {"length": make_features(rng), "other": rng.normal(size=(STIMULUS_COUNT, 6))}
    table = encode(
        models,
        make_noise(rng, 70, repeat_count, 400),
        voxels=voxels,
        metrics=["rank", "2v2", "rsa", "decoding"],
        semipartial={"set": list(models)},
        joint={"set": list(models)},
        best={"layers": list(models)},
        permutations=0,
        **SETTINGS,
    )
    effects = (table.score - table.chance).groupby([table.model, table.metric])
    assert effects.ngroups == 14
    z_scores = effects.mean() / effects.sem()
    if voxels != "all":  # selection on the stimuli that `rsa` compares makes it conservative
        assert z_scores.pop(("length", "rsa")) < 3
    assert (z_scores.abs() < 3).all()
    assert effects.sem().max() < 0.01
    scores = table[table.model == "length"].groupby("metric").score.mean()
    assert (scores[["rank", "2v2"]] > 0.52).all()
    assert scores["rsa"] > 0.03


def test_permutation_p_values_are_uniform():
    """Without studentisation, too few p-values of `rank`, `2v2` and `decoding` are extreme."""
    rng = np.random.default_rng(1)
    metrics = ["rank", "2v2", "rsa", "decoding"]
    noise = make_noise(rng, 150, 1, 400)
    table = encode(make_features(rng), noise, metrics=metrics, permutations=19, **SETTINGS)
    for is_in_tail in table.p <= 0.2, table.p > 0.8:
        assert is_in_tail.groupby(table.metric).mean().between(0.12, 0.28).all()


def test_chance_does_not_absorb_simulated_effect():
    rng = np.random.default_rng(2)
    features = make_features(rng)
    responses = {
        participant: noise[:, 0] + features @ rng.normal(size=(6, 100))
        for participant, noise in make_noise(rng, 10, 1, 100).items()
    }
    metrics = ["rank", "2v2", "rsa", "decoding"]
    table = encode(features, responses, metrics=metrics, permutations=19, **SETTINGS)
    assert (table.score - table.chance > 0.3).all()
    assert (table.p == 1 / 20).all()


def test_chance_is_unbiased_with_unequal_group_sizes():
    """Each group shares half of its noise variance, and half of its features' variance."""
    rng, labels = np.random.default_rng(3), np.repeat(np.arange(17), [12, 12, 6] + [1] * 14)

    def draw_grouped_values(feature_count):
        return rng.normal(size=(17, feature_count))[labels] + rng.normal(
            size=(len(labels), feature_count)
        )

    noise = {participant: draw_grouped_values(100) for participant in range(60)}
    options = {"metrics": ["rank", "2v2", "rsa", "decoding"], "permutations": 0} | SETTINGS
    table = encode(draw_grouped_values(10), noise, groups=list(map(str, labels)), **options)
    effects = (table.score - table.chance).groupby(table.metric)
    assert (effects.mean() / effects.sem()).abs().max() < 3
    assert effects.sem().max() < 0.015


def test_weights_match_generalized_least_squares_within_groups():
    rng, labels = np.random.default_rng(4), np.arange(36) // 3
    sd = rng.uniform(1, 1.8, 36)
    patterns = sd[:, None] * (rng.normal(size=(12, 4000))[labels] + rng.normal(size=(36, 4000)))
    folds = make_folds(list(map(str, range(36))), labels, "kfold", 3, [], 0)
    weights = estimate_precision(patterns, np.ones((3, 4000), bool), folds)
    covariance = np.outer(sd, sd) * ((labels[:, None] == labels) + np.eye(36))
    expected = np.linalg.inv(covariance).sum(axis=1)
    assert weights / weights.mean() == pytest.approx(expected / expected.mean(), abs=0.25)
    assert weights == pytest.approx(reference.estimate_precision(patterns, folds))
