import numpy as np
import pytest

from lexicortex import noise_ceilings
from lexicortex.analyses.encoding.ceilings.moments import compute_noise_samples
from lexicortex.constants import METRICS
from tests.analyses.encoding.cases import simulate_responses
from tools.simulate_ceilings import simulate_ceilings


@pytest.mark.parametrize("case", [(3, 0.3), (10, 0.2, 4, 50), (10, 0.1, 12)])
def test_ceilings_match_the_score_of_the_simulators_noiseless_signal(case):
    table = simulate_ceilings(*case)
    assert ("rsa" in table.index) == (len(case) < 4)  # the fourth value selects voxels
    np.testing.assert_allclose(table.repeats, table.noiseless, atol=0.04)


@pytest.mark.parametrize("voxels", ["all", 10])
def test_ceilings_on_noise_are_unbiased_and_unclipped(voxels):
    rng = np.random.default_rng(0)
    participants = {n: rng.normal(size=(40, 3, 60)) + rng.normal(size=(3, 60)) for n in range(40)}
    table = noise_ceilings(
        participants, split="kfold", folds=4, voxels=voxels, metrics=["rank", "rsa"]
    )
    assert (table.ceiling.isna() == (table.note != "")).all()
    table = table.dropna(subset="ceiling")
    effects = table.ceiling - np.where(table.metric == "rank", 0.5, 0)
    groups = effects.groupby(table.metric)
    assert (groups.min() < 0).all()
    assert (groups.mean().abs() < 3 * groups.sem()).all()


def test_stimulus_specific_noise_level_is_not_counted_as_signal():
    rng = np.random.default_rng(0)
    trials = rng.normal(size=(16, 80, 4, 150)) * rng.lognormal(0, 0.1, size=(80, 1, 1))
    trials[:, ::2, 2:] = np.nan
    table = noise_ceilings(dict(enumerate(trials)), split="kfold", folds=4)
    assert 0.25 < table.ceiling[table.source == "repeats"].mean() < 0.75


def test_ceiling_from_participants_is_empty_with_reason():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30, 4))
    responses = {name: simulate_responses(features, rng, 20) for name in "ABC"}
    table = noise_ceilings(responses, metrics=METRICS).query("source == 'participants'")
    assert len(table) == 3 * len(METRICS)
    assert table.ceiling.isna().all()
    assert table.note.str.contains("cannot be distinguished from noise").all()


def test_noise_samples_estimate_variance_for_any_repeat_count():
    repeats = np.tile([1, 2, 3, 5, 9], 100)
    is_present = np.arange(9) < repeats[:, None]
    rng = np.random.default_rng(0)
    trials = 1e4 + rng.normal(size=(500, 9, 100)) + 5 * rng.normal(size=(500, 1, 100))
    trials[~is_present] = np.nan
    variance = (
        (compute_noise_samples(trials, is_present, np.arange(100)) ** 2).sum(axis=1).mean(axis=1)
    )
    expected = [0, 1 / 2, 1 / 3, 1 / 5, 1 / 9]
    np.testing.assert_allclose(variance.reshape(-1, 5).mean(axis=0), expected, rtol=0.05)


def test_identical_repeats_give_ceiling_one_and_missing_repeats_give_note():
    rng = np.random.default_rng(0)
    responses = simulate_responses(rng.normal(size=(30, 4)), rng, 20)
    table = noise_ceilings(np.stack([responses, responses], axis=1), metrics=METRICS)
    assert list(table.ceiling[table.source == "repeats"]) == pytest.approx([1] * 4)
    table = noise_ceilings(responses)
    assert table.ceiling.isna().all()
    assert "have repeats" in table.note[0]
