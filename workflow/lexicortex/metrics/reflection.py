"""The reflected test pattern, which under the null is as likely as the observed one.

A ridge prediction is a contrast of the training patterns. If the noise variance differs between
stimuli, the error of the unweighted training mean correlates with such contrasts, and it is part
of every centred test pattern. The error of the precision-weighted mean is uncorrelated with all
contrasts, so the test pattern is reflected about that mean, taken over all other stimuli.
Where a group of stimuli shares noise, the weights are those of generalised least squares.
"""

from collections.abc import Sequence

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.permutations import split_groups_by_size
from lexicortex.cross_validation.splits import Fold

ITERATION_COUNT = 4
"""The iterations of `estimate_precision`. More change the bias of chance by less than 0.0002."""
VOXELS_PER_STIMULUS = 8
"""With this many voxels for each stimulus of a group, its correlations are shrunk by half."""
MAX_CORRELATION, MIN_WEIGHT_FRACTION = 0.95, 0.01
"""Bounds that keep the correlation matrices invertible and the weights positive."""


def estimate_precision(patterns: Floats, voxel_mask: Bools, folds: Sequence[Fold]) -> Floats:
    """Estimate each stimulus's inverse noise variance, up to a common factor.

    The variance of a response is modeled as a stimulus factor times a voxel factor, and the two are
    estimated alternately. Voxel selection inflates the variance of the noisiest training stimuli,
    so each stimulus's factor comes from the voxels of the folds that test it. Within groups, the
    weights account for the correlation between the stimuli's noise.

    Args:
        patterns: Shape (stimulus_count, voxel_count).
        voxel_mask: Shape (fold_count, voxel_count). The voxels that each fold selects.
        folds: The cross-validation folds.

    Returns:
        Shape (stimulus_count,).
    """
    if not (is_selected := voxel_mask.any(axis=0)).all():
        patterns, voxel_mask = patterns[:, is_selected], voxel_mask[:, is_selected]
    voxel_weights = np.zeros(patterns.shape, np.float32)
    for fold, voxels in zip(folds, voxel_mask, strict=True):
        voxel_weights[fold.test] += voxels
    weight_sums: Floats = np.asarray(voxel_weights.sum(axis=1, dtype=np.float64))
    precision: Floats = np.ones(len(patterns))
    labels = folds[0].group_labels
    for _ in range(ITERATION_COUNT):
        residuals = patterns - precision @ patterns / precision.sum()
        squares = residuals * residuals
        voxel_variance = precision @ squares / (len(patterns) - 1)
        squares *= voxel_weights
        # Subtracting the weighted mean lowers each variance and covariance by 1 / sum(precision).
        mean_variance = float(1 / precision.sum())
        precision = 1 / (squares @ (1 / voxel_variance) / weight_sums + mean_variance)
        if labels is not None and np.bincount(labels).max() > 1:
            residuals *= np.sqrt(voxel_weights / voxel_variance / weight_sums[:, None])
            voxel_count = int(voxel_mask.sum(axis=1).min())
            precision = _compute_gls_weights(
                precision, residuals, mean_variance, labels, voxel_count
            )
    return precision


def _compute_gls_weights(
    precision: Floats, residuals: Floats, mean_variance: float, group_labels: Ints, voxel_count: int
) -> Floats:
    """Return the row sums of each group's inverse covariance matrix, as (stimuli,).

    The product of two rows of `residuals` (stimuli, voxels), plus `mean_variance`, estimates their
    covariance. Each group's correlations are shrunk towards the mean correlation of all groups.
    """
    inverse_sd, blocks = np.sqrt(precision), []
    for members in split_groups_by_size(group_labels):
        if members.shape[1] > 1:
            covariance = residuals[members] @ residuals[members].mT + mean_variance
            scale = inverse_sd[members]
            blocks.append((members, covariance * scale[:, :, None] * scale[:, None]))
    pair_sum = sum(block.sum() - members.size for members, block in blocks)
    pair_count = sum(block.size - members.size for members, block in blocks)
    mean_correlation = np.clip(pair_sum / pair_count, 0, MAX_CORRELATION)
    weights = precision.copy()
    for members, correlation in blocks:
        size, scale = members.shape[1], inverse_sd[members]
        shrinkage = size / (size + voxel_count / VOXELS_PER_STIMULUS)
        target = mean_correlation + (1 - mean_correlation) * np.eye(size)
        shrunk = shrinkage * target + (1 - shrinkage) * correlation
        weights[members] = np.linalg.solve(shrunk, scale[..., None])[..., 0] * scale
    return np.maximum(weights, MIN_WEIGHT_FRACTION * precision)


def build_reflection(precision: Floats, test_indices: Ints) -> Floats:
    """Build the matrix that maps the patterns to the reflected test patterns.

    A pattern's reflection is twice the weighted mean of the other patterns, minus the pattern.

    Args:
        precision: Shape (stimulus_count,). The weights of that mean.
        test_indices: Shape (test_count,). The stimuli to reflect.

    Returns:
        Shape (test_count, stimulus_count).
    """
    matrix = np.tile(precision, (len(test_indices), 1))
    test_entries = np.arange(len(test_indices)), test_indices
    matrix[test_entries] = 0
    matrix *= 2 / matrix.sum(axis=1, keepdims=True)
    matrix[test_entries] = -1
    return matrix
