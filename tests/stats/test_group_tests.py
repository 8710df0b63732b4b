import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_1samp, wilcoxon

from lexicortex.stats.group_tests import add_interval, run_group_test
from lexicortex.stats.table import TestResult


def run_test(effects, group_labels=None, variance_factor=1, two_sided=True, **options):
    labels = np.arange(effects.shape[1]) if group_labels is None else group_labels
    return run_group_test(
        effects, labels, variance_factor=variance_factor, two_sided=two_sided, **options
    )


@pytest.mark.parametrize("two_sided", [True, False])
@pytest.mark.parametrize(
    ("participant_count", "shared_sd", "group_size"), [(5, 0, 1), (9, 0.5, 1), (14, 0.5, 5)]
)
def test_interval_covers_true_mean_with_groups_and_gaps(
    participant_count, shared_sd, group_size, two_sided
):
    rng, labels = np.random.default_rng(0), np.arange(60) // group_size
    is_covered = []
    for true_mean in rng.choice([-0.3, 0, 0.02, 0.3], 800):
        effects = rng.normal(true_mean, size=(participant_count, 60))
        effects += 0.1 * rng.normal(size=(participant_count, 1))
        effects += shared_sd * rng.normal(size=60)[labels]
        effects[0, :10] = np.nan
        result = run_test(effects, labels, two_sided=two_sided)
        is_covered.append(result.ci_low < true_mean <= result.ci_high)
    assert 0.925 < np.mean(is_covered) < 0.975


def test_interval_matches_bootstrap_of_both_axes_without_cell_noise():
    rng = np.random.default_rng(0)
    effects = rng.normal(size=(60, 1)) + np.repeat(rng.normal(size=80), 3)
    groups = effects.reshape(60, 80, 3)
    draws = [groups[rng.integers(60, size=60)][:, rng.integers(80, size=80)] for _ in range(3000)]
    expected = np.quantile([draw.mean() for draw in draws], [0.025, 0.975])
    result = run_test(effects, np.arange(240) // 3)
    assert (result.ci_low, result.ci_high) == pytest.approx(expected, abs=0.025)


def test_equals_t_test_across_participants_without_variation_between_stimuli():
    means = np.random.default_rng(0).normal(size=7)
    expected, result = ttest_1samp(means, 0), run_test(np.tile(means, (5, 1)).T)
    assert (result.statistic, result.p) == pytest.approx(tuple(expected))
    assert (result.ci_low, result.ci_high) == pytest.approx(tuple(expected.confidence_interval()))
    assert result.generalizes_to == "participants and stimuli"


@pytest.mark.parametrize("participant_count", [1, 4])
def test_equals_t_test_across_stimuli_with_few_participants(participant_count):
    effects = np.random.default_rng(0).normal(0.1, size=(participant_count, 50))
    result = run_test(effects)
    assert (result.statistic, result.p) == pytest.approx(tuple(ttest_1samp(effects.mean(0), 0)))
    assert result.generalizes_to == "stimuli"


@pytest.mark.parametrize(("participant_count", "stimulus_count"), [(1, 40), (3, 6), (16, 40)])
def test_holds_its_level_when_participants_share_a_signal(participant_count, stimulus_count):
    """Each pattern is predicted from the others, weighted by the kernel of unrelated features."""
    rng, results = np.random.default_rng(0), []
    for _ in range(600):
        features = rng.normal(size=(stimulus_count, 10))
        patterns = 2 * rng.normal(size=(stimulus_count, 20))
        patterns = patterns + rng.normal(size=(participant_count, stimulus_count, 20))
        kernel = features @ features.T * (1 - np.eye(stimulus_count))
        results.append(run_test((kernel @ patterns * patterns).sum(-1), variance_factor=2))
    assert 0.02 < np.mean([result.p <= 0.05 for result in results]) < 0.07


@pytest.mark.parametrize("group_sizes", [[30, 15, 10, 7, 6, 5, 4, 3, 2, 2], [20] * 3 + [1] * 30])
def test_holds_its_level_with_unequal_group_sizes(group_sizes):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(group_sizes)), group_sizes)
    is_training, p_values = labels[:, None] != labels, []
    for _ in range(800):
        by_group = rng.normal(size=(2, len(group_sizes), 6))
        features, patterns = by_group[:, labels] + rng.normal(size=(2, len(labels), 6))
        effects = ((features @ features.T * is_training) @ patterns * patterns).sum(-1)
        p_values.append(run_test(effects[None], labels, variance_factor=2).p)
    assert 0.01 < np.mean(np.array(p_values) <= 0.05) < 0.07


@given(st.integers(0, 10**6), st.integers(1, 9), st.booleans())
def test_interval_contains_zero_exactly_when_test_is_not_significant(
    seed, participant_count, two_sided
):
    effects = np.random.default_rng(seed).normal(size=(participant_count, 30))
    for shift in np.linspace(-0.6, 0.6, 25):
        result = run_test(effects + shift, two_sided=two_sided)
        assert (result.ci_low < 0 <= result.ci_high) == (result.p > 0.05)
        assert result.ci_low <= effects.mean() + shift <= result.ci_high


@pytest.mark.parametrize("shift", [0.05, 2])
@pytest.mark.parametrize("p", [0.01, 0.2])
def test_interval_of_permutation_test_agrees_with_its_p(p, shift):
    effects = np.random.default_rng(0).normal(size=(6, 30))
    effects += shift - effects.mean()
    result = add_interval(
        TestResult("permutation", 1, p), effects, np.arange(30), variance_factor=2
    )
    assert (result.ci_low < 0) == (p > 0.05)


def test_signed_rank_option_tests_participant_means():
    effects = np.random.default_rng(0).normal(0.1, size=(14, 30))
    result = run_test(effects, method="signed-rank")
    assert result.p == pytest.approx(wilcoxon(effects.mean(axis=1)).pvalue)
    assert (result.test, result.generalizes_to) == ("signed-rank", "participants")


@pytest.mark.parametrize(
    ("effects", "group_labels", "reason"),
    [
        (np.full((6, 4), np.nan), np.arange(4), "could be scored"),
        (np.zeros((6, 4)), np.arange(4), "the same for every"),
        (np.eye(6), np.arange(6) % 2, "at least 3 groups"),
    ],
)
def test_untestable_effects_have_a_note_and_no_p(effects, group_labels, reason):
    result = run_test(effects, group_labels)
    assert result.test == "none"
    assert np.isnan([result.p, result.ci_low, result.ci_high]).all()
    assert reason in result.note
