"""Mitchell's leave-two-out accuracy: matching two predictions to two test patterns."""

from collections.abc import Iterator, Sequence
from math import comb

import torch
from torch import Tensor

from lexicortex.analyses.encoding.engine import fit_operator
from lexicortex.analyses.encoding.metric_results import (
    MetricResult,
    PermutedFeatures,
    average_over_folds,
)
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, get_held_out_indices
from lexicortex.analyses.encoding.pattern_ridge.pair_cache import PairOperatorCache
from lexicortex.analyses.encoding.pattern_ridge.responses import (
    FoldPatterns,
    ResponseMatrix,
    Target,
)
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.arrays import make_batches
from lexicortex.compute import MEMORY_BYTES, get_batch_size
from lexicortex.cross_validation.splits import Fold
from lexicortex.metrics.rank import stack_score_and_chance

TIE_TOLERANCE = 1e-10
"""Sums of correlations that differ by less are tied, as for stimuli with equal features."""


def score_two_vs_two(
    models: Sequence[PermutedFeatures],
    targets: Sequence[Target],
    folds: Sequence[Fold],
    penalties: Sequence[float],
    device: torch.device,
) -> list[MetricResult]:
    """Return each model's accuracy: for each stimulus, the fraction of correctly matched pairs.

    `folds` are pair folds, and the voxel masks of `targets` must belong to them.
    """
    response_matrices = [ResponseMatrix(target, folds, device, torch.float64) for target in targets]
    operator_bytes = 8 * Operator.count_values(folds[0], len(penalties))

    def score_models(
        models: list[PermutedFeatures], sources: list[PatternRidge | PairOperatorCache]
    ) -> list[MetricResult]:
        def score_fold(index: int) -> Iterator[Tensor]:
            fold = folds[index]
            validation_indices, test_indices = get_held_out_indices(fold, device)
            patterns = [
                responses.get_fold_patterns(index, reflect_jointly=True)
                for responses in response_matrices
            ]
            for model, source in zip(models, sources, strict=True):
                accuracies = []
                for batch in make_batches(
                    len(model.permutations),
                    get_batch_size(device, operator_bytes, MEMORY_BYTES // 16),
                ):
                    operator = source.compute_operator(fold, model.permutations[batch])
                    correlations = [
                        _compute_test_correlations(
                            fit_operator(operator, p, validation_indices)[1], p, test_indices
                        )
                        for p in patterns
                    ]
                    accuracies.append(_compute_accuracy(torch.stack(correlations, 1)))
                yield torch.cat(accuracies)

        return average_over_folds(score_fold, folds, device)

    # A cached model holds the operators of all folds, which limits the models in one pass.
    max_cached_models = (
        2 * MEMORY_BYTES // (operator_bytes * len(folds))
        if _is_leave_two_out(models[0], folds)
        else 0
    )
    cached_indices = [
        index
        for index, model in enumerate(models)
        if max_cached_models and len(model.permutations) > 1
    ]
    batches = make_batches(len(cached_indices), max_cached_models or 1)
    passes = [cached_indices[batch] for batch in batches] or [[]]
    passes[0] += [index for index in range(len(models)) if index not in cached_indices]
    results: dict[int, MetricResult] = {}
    for model_indices in passes:
        ridges = {
            index: PatternRidge(models[index].features, penalties, device)
            for index in model_indices
        }
        sources = [
            PairOperatorCache(ridge, folds) if n in cached_indices else ridge
            for n, ridge in ridges.items()
        ]
        results.update(
            zip(
                model_indices,
                score_models([models[n] for n in model_indices], sources),
                strict=True,
            )
        )
    return [results[index] for index in range(len(models))]


def _is_leave_two_out(model: PermutedFeatures, folds: Sequence[Fold]) -> bool:
    """Return whether every pair of feature rows has a fold that trains on all other rows."""
    stimulus_count = len(model.features)
    return len(folds) == comb(stimulus_count, 2) and all(
        len(fold.train) == stimulus_count - 2 for fold in folds
    )


def _compute_test_correlations(
    weights: Tensor, patterns: FoldPatterns, test_indices: Tensor
) -> Tensor:
    """Correlate the predictions with the test patterns and with their reflections.

    `weights` are the test rows of H. The result has shape (batch_size, 2, test_count, test_count),
    with predictions before patterns. A constant prediction gets zeros.
    """
    scaled = patterns.correlate_predictions(weights)
    squared_norms = (scaled[..., patterns.train_indices] * patterns.train_norms.T * weights).sum(
        -1, keepdim=True
    )
    stacked = torch.stack([scaled[..., test_indices], scaled @ patterns.reflection.T], 1)
    return stacked * torch.where(squared_norms > 0, squared_norms.rsqrt(), 0)[:, None]


def _compute_accuracy(correlations: Tensor) -> Tensor:
    """Return each test stimulus's accuracy and its chance, of shape (..., test_count, 2).

    `correlations` has shape (..., 2, test_count, test_count). Under the null hypothesis the
    reflected patterns are as likely as the observed ones, so chance is the mean of both accuracies.
    """
    advantage = correlations.diagonal(dim1=-2, dim2=-1)[..., None] - correlations
    margin = advantage + advantage.mT
    net_wins = (margin.sign() * (margin.abs() > TIE_TOLERANCE)).sum(-1)
    return stack_score_and_chance(net_wins[..., 0, :], net_wins[..., 1, :], margin.shape[-1] - 1)
