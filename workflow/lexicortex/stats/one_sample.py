"""One-sample tests across participants, whose errors may be correlated through shared stimuli."""

import math

import numpy as np
from scipy.special import stdtr
from scipy.stats import rankdata, wilcoxon

from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.stats.table import LOW_POWER_PREFIX, SINGLE_PARTICIPANT_RESULT, TestResult


@np.errstate(divide="ignore", invalid="ignore")
def run_t_test(values: Floats, two_sided: bool) -> tuple[Floats, Floats]:
    """Return t and p for a mean of 0 along axis 0, each of shape `values.shape[1:]`.

    Args:
        values: Shape (sample_count, ...). The caller must handle constant samples.
        two_sided: If false, the alternative is a positive mean.
    """
    # This takes a second to import. SciPy's `ttest_1samp` is not vectorised if any value is NaN.
    from statsmodels.stats.weightstats import DescrStatsW

    shape = values.shape[1:]
    samples = DescrStatsW(values.astype(float).reshape(len(values), math.prod(shape)))
    t, p, _ = samples.ttest_mean(alternative="two-sided" if two_sided else "larger")
    return np.reshape(t, shape), np.reshape(p, shape)


def run_signed_rank_test(differences: Floats, two_sided: bool) -> TestResult:
    """Run Wilcoxon's test. Its statistic W is the sum of the ranks of the positive differences.

    Args:
        differences: Shape (participant_count,). Zeros are dropped.
        two_sided: If false, the alternative is a positive median.
    """
    rounded = np.round(differences, 12)  # so that equal scores tie, whatever order summed them
    nonzero = rounded[rounded != 0]
    if len(differences) < 2:
        return SINGLE_PARTICIPANT_RESULT
    if not len(nonzero):
        return TestResult("none", note="every difference is zero")
    statistic = rankdata(np.abs(nonzero))[nonzero > 0].sum()
    p = wilcoxon(nonzero, alternative="two-sided" if two_sided else "greater").pvalue
    min_p = min(1, (1 + two_sided) / 2 ** len(nonzero))
    note = (
        f"{LOW_POWER_PREFIX} participants: p cannot fall below {min_p:.3g}"
        if min_p > SIGNIFICANCE_LEVEL
        else ""
    )
    return TestResult("signed-rank", float(statistic), float(p), note)


def estimate_covariance(
    products: Floats, squares: Floats, participant_count: int, degrees_of_freedom: Floats | float
) -> tuple[Floats, Floats]:
    """Return the `covariance` and `uncertainty` of `compute_crossed_p`, which are at least 0.

    Args:
        products: The estimated covariances of errors, summed over ordered pairs of participants.
        squares: The estimated variances, summed over participants.
        participant_count: At least 2.
        degrees_of_freedom: Those of one participant's estimate.
    """
    covariance = np.maximum(products / (participant_count * (participant_count - 1)), 0)
    independent = np.maximum(squares / participant_count - covariance, 0) / participant_count
    return covariance, covariance * (covariance + 2 * independent) / degrees_of_freedom


@np.errstate(invalid="ignore", divide="ignore")
def compute_crossed_p(
    values: Floats, covariance: Floats | float, uncertainty: Floats | float, two_sided: bool
) -> Floats:
    """Return the p-value of a mean of 0, with Satterthwaite's degrees of freedom.

    The mean's variance is the sample variance over the participant count, plus `covariance`. With
    a `covariance` and `uncertainty` of 0 this is Student's test.

    Args:
        values: Shape (participant_count, ...).
        covariance: Shape (...): the mean covariance of two different participants' errors.
        uncertainty: Shape (...): half the variance of that estimate.
        two_sided: Whether a negative mean counts against the null hypothesis too.
    """
    independent = values.var(axis=0, ddof=1, dtype=float) / len(values)
    variance = independent + covariance
    uncertainty = uncertainty + independent**2 / (len(values) - 1)
    t = values.mean(axis=0, dtype=float) / np.sqrt(variance)
    degrees_of_freedom = variance**2 / uncertainty
    return 2 * stdtr(degrees_of_freedom, -np.abs(t)) if two_sided else stdtr(degrees_of_freedom, -t)
