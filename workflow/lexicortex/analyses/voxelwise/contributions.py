"""Split a score into the contributions of the sampling units: groups of stimuli, or time blocks.

The variance between the contributions estimates the score's sampling variance, whether or not the
noise is equal across units.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lexicortex.arrays import Floats, Ints

BIN_COUNT = 32
"""Where a sum is needed for every voxel or permutation, groups are merged into this many bins."""


@dataclass(frozen=True)
class RowGroups:
    """The sampling units of some rows."""

    labels: Ints
    """Shape (group_count,), ascending."""
    indicator: csr_array
    """Shape (group_count, row_count): 1 where the row is in the group."""
    sizes: Floats
    """Shape (group_count, 1): the number of rows in each group."""

    @classmethod
    def from_labels(cls, row_labels: Ints) -> RowGroups:
        labels, group_indices, sizes = np.unique(
            row_labels, return_inverse=True, return_counts=True
        )
        indicator = build_indicator(group_indices, len(labels))
        return cls(labels, indicator, sizes[:, None].astype(np.float32))


def build_indicator(indices: Ints, count: int) -> csr_array:
    """Return the matrix of shape (count, len(indices)) that sums the rows with each index."""
    entries = np.ones(len(indices), np.float32), (indices, np.arange(len(indices)))
    return csr_array(entries, shape=(count, len(indices)))


def split_correlation(predicted: Floats, observed: Floats, groups: RowGroups) -> Floats:
    """Return jackknife contributions of shape (group_count, column_count) that sum to each r.

    `predicted` and `observed` have shape (row_count, column_count), and each column is centered
    with norm 1, or is 0. The influence function would understate the variance of a small fold.
    """
    row_count = len(observed)
    products = groups.indicator @ (predicted * observed)
    r, weights = products.sum(axis=0), groups.sizes / row_count
    remaining_counts = np.maximum(row_count - groups.sizes, 1)
    sums = [groups.indicator @ values for values in (predicted, observed)]
    predicted_squares, observed_squares = (
        1 - groups.indicator @ values**2 - total**2 / remaining_counts
        for values, total in zip((predicted, observed), sums, strict=True)
    )
    is_defined = np.minimum(predicted_squares, observed_squares) > 1e-5
    norms = np.sqrt(np.where(is_defined, predicted_squares * observed_squares, np.inf))
    r_without_group = (r - products - sums[0] * sums[1] / remaining_counts) / norms
    influence = (1 - weights) * (r - r_without_group)
    return influence + weights * (r - influence.sum(axis=0))


def studentize_totals(totals: Floats) -> Floats:
    """Return the t statistic of the sum over the last axis, transformed to be about normal.

    The transform is Wallace's. A bin that is 0 throughout contains no row, and is not counted.
    """
    bin_count = np.count_nonzero(totals.reshape(-1, totals.shape[-1]).any(axis=0))
    squares = np.einsum("...b,...b->...", totals, totals, dtype=float)
    sums = totals.sum(axis=-1, dtype=float)
    fraction = np.minimum(sums**2 / np.maximum(bin_count * squares, 1e-60), 1 - 1e-9)
    return np.sign(sums) * np.sqrt(-bin_count * np.log1p(-fraction))
