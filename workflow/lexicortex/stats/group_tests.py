"""The test of a group's mean effect, for every analysis that scores models on stimuli.

All participants saw the same stimuli, so a chance alignment between a model and those stimuli is
common to all of them. The default test therefore treats both as random samples.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from lexicortex.arrays import Floats, Ints
from lexicortex.constants import (
    CROSSED_T,
    MIN_POPULATION_SAMPLE,
    PARTICIPANT_SCOPE,
    POPULATION_SCOPE,
    SIGNED_RANK,
    SIGNIFICANCE_LEVEL,
    STIMULUS_SCOPE,
)
from lexicortex.stats.table import TestResult, TestRow

MIN_GROUP_COUNT = 3
"""Two groups train each other's folds, so their scores are nearly one observation."""


class MeanEstimate(NamedTuple):
    mean: float
    standard_error: float
    degrees_of_freedom: float
    generalizes_to: str


def build_test_row(
    key: tuple[str, str, str, str, str],
    effects: Floats,
    group_labels: Ints,
    *,
    variance_factor: float,
    method: str,
    permutation_outcome: TestResult | None = None,
) -> TestRow:
    """Return the row of `tests.tsv` for an effect: one-sided against chance, else two-sided.

    `key` is (family, region, metric, model, versus). A `permutation_outcome` replaces
    the test by `method`. The other arguments are those of `run_group_test`.
    """
    if permutation_outcome:
        result = add_interval(
            permutation_outcome, effects, group_labels, variance_factor=variance_factor
        )
    else:
        result = run_group_test(
            effects,
            group_labels,
            variance_factor=variance_factor,
            two_sided=key[-1] != "chance",
            method=method,
        )
    return TestRow.of(key, compute_participant_means(effects), result)


def run_group_test(
    effects: Floats,
    group_labels: Ints,
    *,
    variance_factor: float,
    two_sided: bool,
    method: str = CROSSED_T,
) -> TestResult:
    """Test the mean effect against 0, and give its 95% confidence interval.

    Args:
        effects: Shape (participant_count, stimulus_count), with NaN where there is no score.
        group_labels: Shape (stimulus_count,). Stimuli with the same label are one sampling unit.
        variance_factor: Multiplies the variance over stimuli. It is 1 for independent scores,
            and more where a stimulus also affects the others' scores, as in cross-validation.
        two_sided: If false, the alternative is a positive mean.
        method: `crossed-t`, or `signed-rank` on the participants' means.
    """
    participant_means = compute_participant_means(effects)
    if not len(participant_means):
        return TestResult("none", note="no participant could be scored in this region")
    estimate = estimate_mean(effects, group_labels, variance_factor)
    if method == SIGNED_RANK:
        from lexicortex.stats.one_sample import (
            run_signed_rank_test,  # scipy.stats is slow to import
        )

        ci_low, ci_high = _compute_interval(estimate)
        result = run_signed_rank_test(participant_means, two_sided)
        scope = PARTICIPANT_SCOPE if result.test == SIGNED_RANK else ""
        return result._replace(ci_low=ci_low, ci_high=ci_high, generalizes_to=scope)
    if np.isnan(estimate.standard_error):
        return TestResult(
            "none", note=f"the test needs at least {MIN_GROUP_COUNT} groups of stimuli"
        )
    if estimate.standard_error < 1e-12:
        return TestResult("none", note="the effect is the same for every participant and stimulus")
    t = estimate.mean / estimate.standard_error
    p = (1 + two_sided) * stdtr(estimate.degrees_of_freedom, -abs(t) if two_sided else -t)
    return _attach_interval(TestResult(CROSSED_T, t, float(p)), estimate, two_sided)


def add_interval(
    result: TestResult, effects: Floats, group_labels: Ints, *, variance_factor: float
) -> TestResult:
    """Add the interval of `run_group_test` to the result of a one-sided permutation test."""
    estimate = estimate_mean(effects, group_labels, variance_factor)
    return _attach_interval(result, estimate, two_sided=False)


def compute_participant_means(effects: Floats) -> Floats:
    """Return the mean over stimuli of each participant who has at least one score."""
    return np.nanmean(effects[~np.isnan(effects).all(axis=1)], axis=1)


def estimate_mean(effects: Floats, group_labels: Ints, variance_factor: float) -> MeanEstimate:
    """Estimate the mean of the participants' means, with its standard error.

    The arguments are those of `run_group_test`. With under `MIN_POPULATION_SAMPLE` participants,
    the variance is that over stimuli alone.
    """
    means = compute_participant_means(effects)
    mean, participant_count = float(means.mean()) if len(means) else np.nan, len(means)
    is_scored = ~np.isnan(effects).all(axis=0)
    group_sizes = np.bincount(group_labels[is_scored])
    if np.count_nonzero(group_sizes) < MIN_GROUP_COUNT:
        return MeanEstimate(np.nan, np.nan, np.nan, "")
    # Kish's effective count: the largest groups dominate both the mean and its estimated variance.
    group_count = max(float(group_sizes.sum() ** 2 / (group_sizes**2).sum()), MIN_GROUP_COUNT)
    # Centring removes one degree of freedom, and up to one more if the groups' scores correlate.
    scale = variance_factor * group_count / (group_count - min(max(variance_factor, 1), 2))
    stimulus_variance = scale * estimate_stimulus_variance(effects, group_labels)
    if participant_count < MIN_POPULATION_SAMPLE:
        return MeanEstimate(mean, stimulus_variance**0.5, group_count - 1, STIMULUS_SCOPE)
    participant_variance = float(means.var(ddof=1)) / participant_count
    variance = participant_variance + stimulus_variance
    degrees_of_freedom = participant_count - 1.0
    if variance > 0:  # Satterthwaite's approximation
        degrees_of_freedom = variance**2 / (
            participant_variance**2 / (participant_count - 1)
            + stimulus_variance**2 / (group_count - 1)
        )
    return MeanEstimate(mean, variance**0.5, degrees_of_freedom, POPULATION_SCOPE)


def estimate_stimulus_variance(effects: Floats, group_labels: Ints) -> float:
    """Estimate the variance that sampling independent groups of stimuli adds to the mean effect.

    The variance between participants contains the noise of their own scores. So where
    `estimate_mean` uses that, the stimuli add only the covariance between participants.
    """
    effects = effects[~np.isnan(effects).all(axis=1)]
    if not (participant_count := len(effects)):
        return 0.0
    is_scored = ~np.isnan(effects)
    deviations = np.where(is_scored, effects - np.nanmean(effects, axis=1, keepdims=True), 0)
    deviations /= participant_count * is_scored.sum(axis=1, keepdims=True)
    # (participant_count, group_count): each cell's contribution to the error of the mean.
    contributions = np.array([np.bincount(group_labels, row) for row in deviations])
    total_variance = float((contributions.sum(axis=0) ** 2).sum())
    if participant_count < MIN_POPULATION_SAMPLE:
        return total_variance
    covariance = max(total_variance - float((contributions**2).sum()), 0)
    return covariance * participant_count / (participant_count - 1)


def _compute_interval(estimate: MeanEstimate) -> tuple[float, float]:
    margin = (
        stdtrit(estimate.degrees_of_freedom, 1 - SIGNIFICANCE_LEVEL / 2) * estimate.standard_error
    )
    return float(estimate.mean - margin), float(estimate.mean + margin)


def _attach_interval(result: TestResult, estimate: MeanEstimate, two_sided: bool) -> TestResult:
    """Add the interval of the effects that are not rejected, so that it agrees with `result.p`.

    A one-sided test decides on the effects up to 0, and the two-sided t test on the others. Each
    true effect is then still covered 95% of the time.
    """
    ci_low, ci_high = _compute_interval(estimate)
    if not two_sided and estimate.standard_error > 0:
        if result.p <= SIGNIFICANCE_LEVEL:
            ci_low = min(max(ci_low, 0), estimate.mean)
        elif ci_low >= 0:  # the standard error that a permutation test implies is the larger one
            ci_low = estimate.mean * (
                1 - ndtri(SIGNIFICANCE_LEVEL / 2) / ndtri(min(result.p, 0.25))
            )
        ci_high = max(ci_high, 0)
    return result._replace(ci_low=ci_low, ci_high=ci_high, generalizes_to=estimate.generalizes_to)
