"""Regression targets, and their standardized patterns and Gram matrices in each fold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.pattern_ridge.operators import flatten_lower_triangle
from lexicortex.arrays import Bools, Floats
from lexicortex.compute import multiply_transposed
from lexicortex.cross_validation.scaling import standardize_on_training
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import Region
from lexicortex.metrics.rank import compute_rank_scores
from lexicortex.metrics.reflection import build_reflection, estimate_precision

if TYPE_CHECKING:  # the engine must load without h5py
    from lexicortex.recordings.selection import RegionVoxels


@dataclass(frozen=True)
class Target:
    """The responses of one participant in one region."""

    patterns: Floats
    """Shape (stimulus_count, voxel_count)."""
    voxel_mask: Bools
    """Shape (fold_count, voxel_count). The voxels that each fold selects."""


class ResponseMatrix:
    """A target's responses on `device` in `dtype`, from which each fold's patterns are computed."""

    def __init__(
        self, target: Target, folds: Sequence[Fold], device: torch.device, dtype: torch.dtype
    ) -> None:
        patterns = target.patterns
        if dtype == torch.float32:  # a large baseline would exhaust the precision
            patterns = patterns - np.median(patterns, axis=0)
            patterns /= np.abs(patterns).max(axis=0)
        self.values = torch.as_tensor(np.ascontiguousarray(patterns), device=device).to(dtype)
        self.target = target
        self.folds = folds

    @cached_property
    def precision(self) -> Floats:
        """Each stimulus's inverse noise variance, of shape (stimulus_count,)."""
        return estimate_precision(self.target.patterns, self.target.voxel_mask, self.folds)

    def standardize_fold(self, fold_index: int) -> Tensor:
        """Return the patterns (stimulus_count, selected_count), z-scored on the training set."""
        values = self.values
        fold = self.folds[fold_index]
        voxel_mask = self.target.voxel_mask[fold_index]
        if not voxel_mask.all():
            voxel_indices = torch.as_tensor(np.flatnonzero(voxel_mask), device=values.device)
            values = values.gather(1, voxel_indices.expand(len(values), -1))
        return standardize_on_training(values, fold.train)

    def get_fold_patterns(self, fold_index: int, *, reflect_jointly: bool = False) -> FoldPatterns:
        """Return the standardized patterns of fold `fold_index`, with their reflection.

        A score that involves several test patterns at once requires `reflect_jointly`, which
        excludes all of them from the mean that they are reflected about.
        """
        fold, precision = self.folds[fold_index], self.precision.copy()
        if reflect_jointly:
            precision[fold.test] = 0
        return FoldPatterns(
            self.standardize_fold(fold_index), fold, build_reflection(precision, fold.test)
        )


class FoldPatterns:
    """A fold's standardized patterns, factored so that correlating predictions is cheap.

    A prediction's norm is common to all its correlations, so it changes no rank. The correlations
    are therefore ordered as `H @ G`, with `G = centered(Y[T]) @ normalized(Y).T` of shape
    (train_count, stimulus_count) for any number of voxels. With few voxels, applying the two
    factors of G is cheaper than applying G.

    Args:
        scaled: Shape (stimulus_count, voxel_count). The z-scored patterns. It is overwritten.
        fold: The fold.
        reflection: The result of `build_reflection`. `rank_predictions` requires it.
    """

    def __init__(self, scaled: Tensor, fold: Fold, reflection: Floats | None = None) -> None:
        stimulus_count, self.voxel_count = scaled.shape
        self.train_indices = torch.as_tensor(fold.train, device=scaled.device)
        means = scaled.mean(1, keepdim=True)
        centered = scaled.sub_(means)
        self.train_means = means[self.train_indices]
        norms = torch.linalg.vector_norm(centered, dim=1, keepdim=True)
        tolerance = 100 * torch.finfo(scaled.dtype).eps * self.voxel_count**0.5
        is_constant = norms <= tolerance
        if reflection is not None:
            matrix = scaled.new_tensor(reflection)
            reflected_norms = torch.linalg.vector_norm(matrix @ centered, dim=1, keepdim=True)
            self.reflection = (
                matrix
                * norms.T
                / reflected_norms.masked_fill(reflected_norms <= tolerance, torch.inf)
            )
            """Shape (test_count, stimulus_count). Maps correlations with the patterns to
            correlations with the reflected test patterns."""
        self.train_norms = norms.masked_fill(is_constant, 0)[self.train_indices]
        """Shape (train_count, 1). The norm of each centered training pattern."""
        normalized = centered.div_(norms.masked_fill(is_constant, torch.inf))
        training = normalized.index_select(0, self.train_indices).mul_(self.train_norms)
        has_few_voxels = 2 * self.voxel_count < stimulus_count
        self.factors = (
            [training.T, normalized]
            if has_few_voxels
            else [multiply_transposed(training, normalized).T]
        )

    def correlate_predictions(self, weights: Tensor, basis: Tensor | None = None) -> Tensor:
        """Return each prediction's correlations times its norm, of shape (..., stimulus_count).

        `weights` are rows of H, of shape (..., train_count), or (..., basis_size) if the operator's
        `basis` is passed.
        """
        for factor in self.factors:
            if basis is None:
                weights = multiply_transposed(weights, factor)
            else:
                basis = multiply_transposed(basis, factor)
        if basis is None:
            return weights
        return (weights.flatten(1, -2) @ basis).unflatten(1, weights.shape[1:-1])

    def rank_predictions(self, correlations: Tensor, test_indices: Tensor) -> Tensor:
        """Return score and chance, of shape (..., test_count, 2).

        `correlations` (..., test_count, stimulus_count) are those of `test_indices` (test_count,).
        """
        return compute_rank_scores(
            correlations, test_indices, torch.linalg.vecdot(correlations, self.reflection)
        )

    @cached_property
    def gram(self) -> Tensor:
        """The Gram matrix of the training patterns, each centered across voxels."""
        if len(self.factors) == 1:
            return self.factors[0].T.index_select(1, self.train_indices) * self.train_norms.T
        return multiply_transposed(self.factors[0].T, self.factors[0].T)

    @cached_property
    def product_triangle(self) -> Tensor:
        """The flattened lower triangle of `Y[T] @ Y[T].T`."""
        return flatten_lower_triangle(
            self.gram + self.voxel_count * self.train_means * self.train_means.T
        )


def build_targets(regions: Mapping[str, Region | RegionVoxels]) -> dict[str, Target | None]:
    """Return each region's target by name, or None for a region without usable voxels."""
    return {
        name: Target(region.patterns, region.chosen) if len(region.used) else None
        for name, region in regions.items()
    }


def get_scorable_targets(
    participants: Mapping[str, Mapping[str, Target | None]],
) -> dict[tuple[str, str], Target]:
    """Return the targets that are not None, keyed by (participant, region)."""
    return {
        (participant, region): target
        for participant, regions in participants.items()
        for region, target in regions.items()
        if target
    }
