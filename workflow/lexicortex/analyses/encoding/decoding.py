"""Decoding: ridge from a pattern to its features, ranked among all stimuli (Pereira 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.engine import fit_operator
from lexicortex.analyses.encoding.metric_results import (
    MetricResult,
    PermutedFeatures,
    average_over_folds,
)
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, get_held_out_indices
from lexicortex.analyses.encoding.pattern_ridge.responses import FoldPatterns, Target
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.arrays import Floats, make_batches
from lexicortex.compute import MEMORY_BYTES, get_batch_size
from lexicortex.cross_validation.scaling import standardize_on_training
from lexicortex.cross_validation.splits import Fold
from lexicortex.metrics.geometry import standardize_columns
from lexicortex.metrics.rank import compute_rank_margin, stack_score_and_chance
from lexicortex.metrics.reflection import build_reflection, estimate_precision

MIN_FEATURE_COUNT = 3
"""With fewer features, every correlation is ±1 or undefined."""


def is_decodable(features: Floats) -> bool:
    """Return whether `features` (stimulus_count, feature_count) has enough distinct z-scores.

    Columns that are equal after z-scoring count once, as do the length features of single words.
    """
    return (
        len({column.tobytes() for column in standardize_columns(features).T.round(9) + 0})
        >= MIN_FEATURE_COUNT
    )


def score_decoding(
    models: Sequence[PermutedFeatures],
    targets: Sequence[Target],
    folds: Sequence[Fold],
    penalties: Sequence[float],
    device: torch.device,
) -> list[MetricResult]:
    """Return each model's decoding scores for all `targets`.

    This is encoding with the roles exchanged. The voxels define the operators, which all models and
    permutations share, and the features define the patterns, which all targets share. Chance is the
    mean of the ranks from decoding the test pattern and its reflection.
    """
    stimulus_count = len(targets[0].patterns)
    # Index `stimulus_count + i` is the reflection of stimulus i: see `_append_reflections`.
    extended_folds = [replace(f, test=np.r_[f.test, f.test + stimulus_count]) for f in folds]
    item_bytes = 8 * max(Operator.count_values(fold, len(penalties)) for fold in extended_folds)
    batch_results = [
        _decode_batch(models, targets[batch], folds, extended_folds, penalties, device)
        for batch in make_batches(len(targets), get_batch_size(device, item_bytes, MEMORY_BYTES))
    ]
    return [
        MetricResult(
            np.concatenate([result.observed for result in model_results]),
            np.hstack([result.null for result in model_results]),
        )
        for model_results in zip(*batch_results, strict=True)
    ]


def _decode_batch(
    models: Sequence[PermutedFeatures],
    targets: Sequence[Target],
    folds: Sequence[Fold],
    extended_folds: Sequence[Fold],
    penalties: Sequence[float],
    device: torch.device,
) -> list[MetricResult]:
    targets = [_append_reflections(target, folds) for target in targets]
    all_indices = np.arange(len(targets[0].patterns))[None]
    shared_ridges = [
        PatternRidge(t.patterns, penalties, device) if t.voxel_mask.all() else None for t in targets
    ]
    varying = (model.features[:, np.ptp(model.features, axis=0) > 0] for model in models)
    features = [torch.as_tensor(values, dtype=torch.float64, device=device) for values in varying]

    def score_fold(fold_index: int) -> Iterator[Tensor]:
        fold = folds[fold_index]
        validation_indices, test_indices = get_held_out_indices(fold, device)
        ridges = (
            ridge
            or PatternRidge(target.patterns[:, target.voxel_mask[fold_index]], penalties, device)
            for ridge, target in zip(shared_ridges, targets, strict=True)
        )
        operator_tensors = [
            ridge.compute_operator(extended_folds[fold_index], all_indices).expand_basis()
            for ridge in ridges
        ]
        operator = Operator(*map(torch.cat, zip(*operator_tensors, strict=True)))
        for model, values in zip(models, features, strict=True):
            permuted_patterns = (
                FoldPatterns(standardize_on_training(values[permutation], fold.train), fold)
                for permutation in model.permutations
            )
            correlations = torch.stack(
                [
                    p.correlate_predictions(fit_operator(operator, p, validation_indices)[1])
                    for p in permuted_patterns
                ]
            )
            observed, reflected = compute_rank_margin(correlations, test_indices.repeat(2)).chunk(
                2, dim=-1
            )
            yield stack_score_and_chance(observed, reflected, correlations.shape[-1] - 1)

    return average_over_folds(score_fold, folds, device)


def _append_reflections(target: Target, folds: Sequence[Fold]) -> Target:
    """Return `target` with 2 * stimulus_count patterns: the observed, then their reflections."""
    precision = estimate_precision(target.patterns, target.voxel_mask, folds)
    reflected = build_reflection(precision, np.arange(len(precision))) @ target.patterns
    return replace(target, patterns=np.vstack([target.patterns, reflected]))
