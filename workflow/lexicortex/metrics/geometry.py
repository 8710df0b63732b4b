"""Pairwise similarities between stimuli, in a region or a model."""

import numpy as np
from scipy.stats import rankdata

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.scaling import standardize_on_training

DECIMALS = 12
"""Similarities equal to this many decimals are ties, so rounding errors do not affect ranks."""


def standardize_columns(values: Floats) -> Floats:
    """Z-score the columns of `values` (stimulus_count, column_count), and drop constant ones."""
    varying = values[:, np.ptp(values, axis=0) > 0].astype(np.float64)
    return standardize_on_training(varying, np.arange(len(varying)))


def select_frequent_voxels(patterns: Floats, voxel_mask: Bools) -> Floats:
    """Return the patterns over the voxels that the folds select most often.

    Args:
        patterns: Shape (stimulus_count, voxel_count).
        voxel_mask: Shape (fold_count, voxel_count). The voxels that each fold selects.

    Returns:
        Shape (stimulus_count, smallest selection size): z-scored, then centered across voxels.
    """
    voxel_indices = np.argsort(-voxel_mask.sum(axis=0), kind="stable")[
        : voxel_mask.sum(axis=1).min()
    ]
    scaled = standardize_columns(patterns[:, np.sort(voxel_indices)])
    return scaled - scaled.mean(axis=1, keepdims=True)


def compute_cosines(rows: Floats) -> Floats:
    """Return the (n, n) cosines between `rows` (n, k). A zero row has cosine 0 with all rows."""
    return normalize_gram_matrix(rows @ rows.T, zero_norm=np.inf)


def normalize_gram_matrix(gram: Floats, zero_norm: float = np.nan) -> Floats:
    """Convert a Gram matrix (n, n) to cosines. `zero_norm` replaces the norm of a zero vector."""
    squared_norms = gram.diagonal()
    norms = np.sqrt(np.where(squared_norms > 1e-20, squared_norms, zero_norm))
    return gram / np.outer(norms, norms)


def list_between_group_pairs(group_labels: Ints) -> tuple[Ints, Ints]:
    """Return two index arrays (pair_count,) of all stimulus pairs with different `group_labels`."""
    first, second = np.nonzero(np.tril(group_labels[:, None] != group_labels))
    return first, second


def compute_centered_ranks(values: Floats) -> Floats:
    """Return the ranks of `values` (n,) minus their mean. Ties get their average rank."""
    return rankdata(values.round(DECIMALS)) - (len(values) + 1) / 2


def compute_normalized_ranks(values: Floats) -> Floats:
    """Return centered ranks (n,) of norm 1, or zeros if all `values` (n,) tie.

    The dot product of two such vectors is Spearman's rho.
    """
    ranks = compute_centered_ranks(values)
    return ranks / (np.linalg.norm(ranks) or 1)
