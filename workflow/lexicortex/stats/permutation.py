"""P-values from permutations."""

from collections.abc import Iterable

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.cross_validation.permutations import has_too_few_permutations
from lexicortex.stats.table import LOW_POWER_PREFIX, TestResult

TIE_TOLERANCE = 1e-12
"""A permuted value within this tolerance of the observed value counts as reaching it."""


def compute_moments(effects: Floats) -> Floats:
    """Return shape (..., 2): the mean and mean square of `effects` (..., stimulus_count).

    NaN values are ignored.
    """
    return np.stack([np.nanmean(effects, axis=-1), np.nanmean(effects**2, axis=-1)], axis=-1)


def studentize_mean(moments: Floats) -> Floats:
    """Divide each mean by its root mean square, for `moments` (..., 2) from `compute_moments`.

    If the noise level follows a feature, the observed mean and the permuted ones have different
    variances. The ratio has the same variance in both. It is 0 where every effect is 0.
    """
    return moments[..., 0] / np.maximum(np.sqrt(moments[..., 1]), TIE_TOLERANCE)


def compute_permutation_p(observed: Floats | float, null: Floats) -> Floats:
    """Return (b + 1) / (B + 1), where b of the B permuted values are at least the observed value.

    Args:
        observed: Shape (...). The p-value is NaN where this is.
        null: Shape (permutation_count, ...).
    """
    exceedance_count = (null >= observed - TIE_TOLERANCE).sum(axis=0)
    return np.where(np.isnan(observed), np.nan, (exceedance_count + 1) / (len(null) + 1))


def compute_pooled_p(observed: Floats, null: Floats) -> tuple[Floats, Floats]:
    """Return z and p of each test, against the standardized permutations of all tests together.

    Pooling lowers the smallest p from 1 / (B + 1) to 1 / (B × test_count + 1), so that one true
    effect among many tests can survive correction. Each permutation is standardized by the other
    permutations, as the observed value is; using all of them would thin the tails of the null
    distribution. A test whose null values are nearly constant is not pooled.

    Args:
        observed: Shape (test_count,).
        null: Shape (permutation_count, test_count).
    """
    permutation_count = len(null)
    p, z = compute_permutation_p(observed, null), np.full(len(observed), np.nan)
    if permutation_count < 3:
        return z, p
    deviation = null - null.mean(axis=0)
    squares = (deviation**2).sum(axis=0)
    leave_one_out_variance = (
        squares - deviation**2 * permutation_count / (permutation_count - 1)
    ) / (permutation_count - 2)
    has_variance = leave_one_out_variance.min(axis=0) > np.maximum(1e-9 * squares, TIE_TOLERANCE**2)
    z[has_variance] = (observed - null.mean(axis=0))[has_variance] / np.sqrt(
        squares[has_variance] / (permutation_count - 1)
    )
    if has_variance.sum() > 1:
        pooled_null = (
            deviation[:, has_variance]
            * permutation_count
            / (permutation_count - 1)
            / np.sqrt(leave_one_out_variance[:, has_variance])
        )
        p[has_variance] = compute_permutation_p(z[has_variance], pooled_null.reshape(-1, 1))
    return z, p


def run_pooled_tests(
    regions: Iterable[str], observed: Floats, null: Floats
) -> dict[str, TestResult]:
    """Return the pooled permutation test of each region's group mean.

    Stimulus sampling variance is common to all participants. The null distribution includes it,
    because all participants are given the same permutations.

    Args:
        regions: The names of the regions.
        observed: Shape (region_count,).
        null: Shape (permutation_count, region_count).
    """
    note = (
        f"{LOW_POWER_PREFIX} permutations: {len(null)}"
        if has_too_few_permutations(len(null))
        else ""
    )
    results = zip(regions, *compute_pooled_p(observed, null), strict=True)
    return {region: TestResult("permutation", z, p, note) for region, z, p in results}
