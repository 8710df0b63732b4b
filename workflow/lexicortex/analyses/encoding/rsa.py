"""Representational similarity between a region and a model."""

from collections.abc import Sequence

import numpy as np

from lexicortex.analyses.encoding.metric_results import MetricResult, PermutedFeatures
from lexicortex.analyses.encoding.pattern_ridge.responses import Target
from lexicortex.arrays import Floats, Ints, make_batches
from lexicortex.compute import MEMORY_BYTES
from lexicortex.cross_validation.permutations import can_permute
from lexicortex.cross_validation.splits import Fold
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.metrics.geometry import (
    compute_cosines,
    compute_normalized_ranks,
    list_between_group_pairs,
    normalize_gram_matrix,
    select_frequent_voxels,
    standardize_columns,
)
from lexicortex.metrics.reflection import estimate_precision


def score_rsa(
    models: Sequence[PermutedFeatures],
    targets: Sequence[Target],
    folds: Sequence[Fold],
    group_labels: Ints,
) -> list[MetricResult]:
    """Compute Spearman's rho between similarities, over pairs of stimuli in different groups.

    A stimulus's score is the contribution of its pairs to rho, scaled so that the mean over stimuli
    is rho. Chance is the mean rho of all permutations, plus the part of rho that z-scoring the
    voxels causes.

    Args:
        models: The features and their permutations.
        targets: The responses.
        folds: The folds of the targets' voxel masks.
        group_labels: Shape (row_count,), for all stimuli of the study.
    """
    stimulus_indices = models[0].permutations[0]
    pairs = list_between_group_pairs(group_labels[stimulus_indices])
    if not len(pairs[0]):
        raise InputError("'rsa' compares stimuli of different groups, but there is only one group.")
    pair_classes = _classify_pairs(
        group_labels, stimulus_indices[pairs[0]], stimulus_indices[pairs[1]]
    )
    # Half of the groups get -1, in an arbitrary but fixed order.
    signs = (
        np.random.default_rng(0).permutation(group_labels.max() + 1)[group_labels[stimulus_indices]]
        % 2
        * 2
        - 1
    )
    results = [
        MetricResult(
            np.empty((len(targets), len(stimulus_indices), 2)),
            np.full((len(model.permutations) - 1, len(targets), 3), np.nan),
            np.empty((len(targets), len(stimulus_indices))),
        )
        for model in models
    ]
    for batch in make_batches(len(targets), max(MEMORY_BYTES // (16 * len(pair_classes)), 1)):
        ranked = [_rank_similarities(target, folds, pairs) for target in targets[batch]]
        target_ranks, biases = map(np.stack, zip(*ranked, strict=True))
        for model, result in log_progress(zip(models, results, strict=True), len(models), "models"):
            assert result.contrasts is not None
            output = MetricResult(result.observed[batch], result.null[:, batch])
            _correlate_ranks(
                model,
                target_ranks,
                biases,
                pairs,
                pair_classes,
                signs,
                output,
                result.contrasts[batch],
            )
    return results


def _rank_similarities(
    target: Target, folds: Sequence[Fold], pairs: tuple[Ints, Ints]
) -> tuple[Floats, Floats]:
    """Return the normalized ranks of the similarities, and the bias from z-scoring the voxels.

    Both have shape (pair_count,).
    """
    patterns = select_frequent_voxels(target.patterns, target.voxel_mask)
    observed = compute_normalized_ranks(compute_cosines(patterns)[pairs])
    precision = estimate_precision(target.patterns, target.voxel_mask, folds)
    unbiased = compute_normalized_ranks(_compute_unbiased_similarities(patterns, precision, pairs))
    return observed, observed - unbiased


def _compute_unbiased_similarities(
    patterns: Floats, precision: Floats, pairs: tuple[Ints, Ints]
) -> Floats:
    """Similarities (pairs,) whose expectation is 0 for independent `patterns` (stimuli, voxels).

    Z-scoring adds the error of the mean to every pattern, which makes the least noisy ones similar.
    After standardising about the `precision`-weighted mean instead, the bias of the product of
    patterns i and j has the form `a[i] + a[j]`. It is fitted on `pairs` by weighted least squares
    and subtracted.
    """
    first, second = pairs
    residuals = patterns - precision @ patterns / precision.sum()
    residuals /= np.maximum(np.sqrt(precision @ residuals**2), 1e-10)
    products = residuals @ residuals.T
    weights = np.zeros_like(products)
    weights[first, second] = weights[second, first] = precision[first] * precision[second]
    right_side = (weights * products).sum(axis=1)
    # With only two groups the normal equations are singular, so their diagonal is regularized.
    np.fill_diagonal(weights, weights.sum(axis=1) * (1 + 1e-12))
    terms = np.linalg.solve(weights, right_side)
    products[pairs] -= terms[first] + terms[second]
    return normalize_gram_matrix(products, zero_norm=np.inf)[pairs]


def _correlate_ranks(
    model: PermutedFeatures,
    target_ranks: Floats,
    biases: Floats,
    pairs: tuple[Ints, Ints],
    pair_classes: Ints,
    signs: Ints,
    output: MetricResult,
    contrasts: Floats,
) -> None:
    """Write one model's scores to `output` and `contrasts`, for a batch of targets."""
    similarities, (first, second) = compute_cosines(standardize_columns(model.features)), pairs
    stimulus_count, class_sizes = model.permutations.shape[1], np.bincount(pair_classes)
    # A permutation of all stimuli only reorders the ranks, so they are computed once.
    if has_all_stimuli := stimulus_count == len(similarities):
        similarities[first, second] = similarities[second, first] = compute_normalized_ranks(
            similarities[pairs]
        )
    for permutation_index, permutation in enumerate(model.permutations):
        permuted = similarities.take(permutation[first] * len(similarities) + permutation[second])
        ranks = permuted if has_all_stimuli else compute_normalized_ranks(permuted)
        expected_ranks = (np.bincount(pair_classes, ranks) / class_sizes).round(15)[pair_classes]
        stacked_ranks, deviation = np.stack([ranks, expected_ranks]), ranks - expected_ranks
        if permutation_index:
            output.null[permutation_index - 1, :, :2] = target_ranks @ stacked_ranks.T
            output.null[permutation_index - 1, :, 1] += biases @ deviation
            continue
        for target_rank, bias, observed, contrast in zip(
            target_ranks, biases, output.observed, contrasts, strict=True
        ):
            terms = target_rank * stacked_ranks
            terms[1] += bias * deviation
            for column, products in enumerate(terms * stimulus_count / 2):
                observed[:, column] = sum(
                    np.bincount(indices, products, stimulus_count) for indices in pairs
                )
            effects = (terms[0] - terms[1]) * stimulus_count / 2
            effects -= effects.mean()
            contrast[:] = np.bincount(first, effects * signs[second], stimulus_count)
            contrast += np.bincount(second, effects * signs[first], stimulus_count)


def _classify_pairs(group_labels: Ints, first: Ints, second: Ints) -> Ints:
    """Label the classes of pairs that permutations exchange.

    Assigning each pair the mean rank of its class yields the mean rho of all permutations.
    """
    if not can_permute(group_labels):
        return np.zeros(len(first), int)
    index_in_group = np.array(
        [np.count_nonzero(group_labels[:i] == label) for i, label in enumerate(group_labels)]
    )
    stimulus_classes = np.unique(
        np.bincount(group_labels)[group_labels] * len(group_labels) + index_in_group,
        return_inverse=True,
    )[1]
    low, high = np.sort([stimulus_classes[first], stimulus_classes[second]], axis=0)
    return np.unique(low * len(group_labels) + high, return_inverse=True)[1]
