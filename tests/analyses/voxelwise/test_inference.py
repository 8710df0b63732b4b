"""The contributions of stimuli to voxelwise scores, and the tests that use them."""

import numpy as np
import pytest

from lexicortex.analyses.voxelwise.arrays import fit_stimuli, fit_story
from lexicortex.analyses.voxelwise.contributions import RowGroups, split_correlation
from lexicortex.analyses.voxelwise.engine import cross_validate
from lexicortex.analyses.voxelwise.story import StoryRun, label_time_blocks
from lexicortex.analyses.voxelwise.tables import estimate_variance_factor
from tests.analyses.voxelwise.test_voxelwise import (
    FOLDS,
    PENALTIES,
    ROW_COUNT,
    create_targets,
    simulate_responses,
)
from tools.calibration.voxelwise import (
    TR,
    Scenario,
    simulate_scenario,
    simulate_series,
    simulate_story,
)


def test_split_correlation_matches_jackknife():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([3, 5, 8, 9, 12], [1, 2, 3, 4, 10]))
    values = rng.normal(size=(20, 2)) @ [[1, 1], [0, 1]]
    values -= values.mean(axis=0)
    values /= np.linalg.norm(values, axis=0)
    terms = split_correlation(values[:, :1], values[:, 1:], RowGroups.from_labels(labels))[:, 0]
    r, masks = np.corrcoef(values.T)[0, 1], labels == np.unique(labels)[:, None]
    weights = masks.mean(axis=1)
    influence = (1 - weights) * [r - np.corrcoef(values[~mask].T)[0, 1] for mask in masks]
    np.testing.assert_allclose(terms, influence + weights * (r - influence.sum()), atol=1e-6)


def test_terms_sum_to_the_scores_of_the_selected_candidates():
    rng = np.random.default_rng(1)
    layers = rng.normal(size=(2, ROW_COUNT, 3))
    responses = np.hstack([simulate_responses(rng, layer, np.ones(5)) for layer in layers])
    permutations = np.array([rng.permutation(ROW_COUNT) for _ in range(3)])
    columns, labels = (
        create_targets(responses, permutations=permutations),
        np.arange(ROW_COUNT) // 5,
    )
    fits = cross_validate(
        lambda: ([(x, 1)] for x in layers), FOLDS, columns, PENALTIES, labels, [[True, False]]
    )
    assert np.unique(fits[0].selection.candidate_index).tolist() == [0, 1]
    r = fits[0].r.mean(axis=0)
    np.testing.assert_allclose(fits[0].bin_totals.sum(axis=0), r, atol=1e-5)
    assert fits[0].region_terms[0].sum() == pytest.approx(r[:10].mean() - r[10:].mean(), abs=1e-5)
    for fit in fits:
        residual, total = fit.scores[2:, :, :10].sum(axis=1)
        assert fit.region_terms[2].sum() == pytest.approx(
            (total - residual).mean() / ROW_COUNT, 1e-4
        )


def test_time_blocks_align_across_participants():
    words, onsets = tuple(f"w{index}" for index in range(390)), np.arange(390.0)
    full = StoryRun(words, tuple(onsets), 2, 200)
    delayed_and_short = StoryRun(words[:200], tuple(onsets[:200] + 6), 2, 103)
    other_story = StoryRun(words[::-1], tuple(onsets), 2, 200)
    runs = [full, delayed_and_short, other_story]
    full_labels, short_labels, other_labels = (label_time_blocks([run], runs, 5) for run in runs)
    np.testing.assert_array_equal(short_labels[3:], full_labels[:100])
    assert not set(full_labels) & set(other_labels)
    assert len({*full_labels, *other_labels}) == 20


@pytest.mark.parametrize(
    ("mean", "noise_sd", "expected"), [(0, 0, 2), (5, 1, 2), (5, 0.5, 1.25), (5, 0, 1)]
)
def test_variance_factor_follows_the_estimation_error(mean, noise_sd, expected):
    values = np.random.default_rng(0).normal(size=(2, 1, 400))
    factor = estimate_variance_factor(values + mean, noise_sd * values)
    assert factor == pytest.approx(expected, abs=0.01)


def test_one_participant_is_compared_over_stimuli():
    rng = np.random.default_rng(2)
    true_features, random_features = rng.normal(size=(2, 100, 3))
    models = {"true": true_features, "random": random_features}
    responses = {"p": simulate_responses(rng, true_features, np.ones(4))}
    result = fit_stimuli(models, responses, joint={"set": list(models)}, permutations=0)
    tests = result.tests.set_index(["metric", "model", "versus"])
    scores = result.scores.set_index(["metric", "model"]).score
    comparison = tests.loc["r", "true", "random"]
    assert comparison.effect == pytest.approx(scores["r", "true"] - scores["r", "random"])
    assert 0 < comparison.ci_low < comparison.effect < comparison.ci_high
    gains = tests.loc["gain:set"].droplevel("versus")
    assert gains.p["true"] < 0.001 < 0.05 < gains.p["random"]
    assert gains.effect["true"] == pytest.approx(scores["gain:set", "true"])
    assert set(tests.generalizes_to) == {"stimuli"}
    assert "not to new participants" in result.notes[-1]


def test_signed_rank_treats_copies_of_a_participant_as_evidence():
    rng = np.random.default_rng(3)
    models = dict(zip("ab", rng.normal(size=(2, 60, 5)), strict=True))
    responses = dict.fromkeys("12345678", rng.normal(size=(60, 3)))
    default, published = (
        fit_stimuli(models, responses, permutations=0, group_test=name).tests.iloc[-1]
        for name in ("crossed-t", "signed-rank")
    )
    assert published.p < 0.05 < default.p
    assert published.generalizes_to == "participants"
    assert default.generalizes_to == "participants and stimuli"


def test_story_chance_is_measured_without_permutations():
    rng = np.random.default_rng(4)
    onsets, features = simulate_story(rng, 100, 10)
    responses = {"p": simulate_series(rng, 100, np.full(200, 0.8))}
    result = fit_story({"m": features}, responses, onsets=onsets, tr=TR, permutations=0)
    assert 0 < abs(result.scores.chance[0]) < 0.05
    assert result.scores.p.isna().all()
    assert result.tests.test.tolist() == ["crossed-t"]
    assert "p" not in result.maps["p"]["m"]


def test_permutation_tests_hold_their_level_under_heteroscedastic_noise():
    """Only stimuli with an extreme feature are noisy, which a permutation breaks up.

    Permuting r without its standard error rejects 15% to 22% here.
    """
    rng = np.random.default_rng(5)
    feature = rng.normal(size=(200, 1))
    responses = {"p": rng.normal(size=(200, 1200)) * (0.2 + np.abs(feature))}
    regions = {str(index): [index] for index in range(1200)}
    result = fit_stimuli({"m": feature}, responses, regions=regions, permutations=19)
    for p_values in result.tests.p, result.scores.p, result.maps["p"]["m"]["p"]:
        assert 0.02 < np.mean(p_values <= 0.05) < 0.085


def test_group_map_holds_its_level_where_participants_share_a_signal():
    scenario = Scenario(6, 100, 2, is_story=True, shared_sd=2, region_count=80, region_size=1)
    rates = {rate.test: rate.rejection_rate for rate in simulate_scenario(scenario)}
    assert 0.02 < rates["group map, shared voxels"] < 0.08
    assert 0.02 < rates["group map, unshared voxels"] < 0.09
