"""Computation of a fold's ridge operator from a model's features."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.pattern_ridge.cholesky import solve_regularized
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, flatten_lower_triangle
from lexicortex.analyses.encoding.pattern_ridge.slot_kernel import SlotKernel
from lexicortex.arrays import Floats, Ints, make_batches
from lexicortex.compute import CACHE_BYTES, get_batch_size, multiply_transposed, split_column_bands
from lexicortex.cross_validation.splits import Fold

ZERO_TOLERANCE = {torch.float64: 1e-11, torch.float32: 1e-5}
"""A kernel row below this fraction of the kernel's diagonal is zero up to rounding."""
MAX_STIMULI_FOR_SLOTS = 500
"""With more stimuli the solves dominate the run time, and slot kernels need too much memory."""


class PatternRidge:
    """Computes the ridge operator of any fold from one model's features.

    Args:
        features: Shape (stimulus_count, feature_count).
        penalties: The ridge penalties.
        device: The device to compute on.
        allow_float32: Use float32 if its rounding error is far below the smallest penalty.
    """

    def __init__(
        self,
        features: Floats,
        penalties: Sequence[float],
        device: torch.device,
        allow_float32: bool = False,
    ) -> None:
        # Centering on the median keeps sums of squares accurate, and sparse features sparse.
        median = np.partition(features, len(features) // 2, axis=0)[len(features) // 2]
        values = features - median.astype(np.float64)
        values[np.abs(values) <= 1e-13 * np.abs(median)] = 0
        max_deviation = np.abs(values).max(axis=0)
        values = (
            values[:, max_deviation > 0] / max_deviation[max_deviation > 0]
            if max_deviation.any()
            else values[:, :1]
        )
        rounding_error = np.finfo(np.float32).eps * max(values.shape)
        use_float32 = (
            allow_float32
            and rounding_error < 2e-3 * min(penalties)
            and (values[values != 0] ** 2).min(initial=1) > 1e-30
        )
        self.device = device
        self.dtype = torch.float32 if use_float32 else torch.float64
        self.values = torch.as_tensor(np.ascontiguousarray(values), device=device).to(self.dtype)
        self.squares = self.values**2
        self.slots = (
            SlotKernel.detect_slots(self.values) if len(values) <= MAX_STIMULI_FOR_SLOTS else None
        )
        self.penalties = self.values.new_tensor(penalties)

    def compute_operator(self, fold: Fold, permutations: Ints) -> Operator:
        """Compute the operators of `fold`, with one batch item for each permutation.

        `permutations` has shape (batch_size, stimulus_count). In item b, stimulus i has the feature
        row `permutations[b, i]`.
        """
        train_count, feature_count = len(fold.train), self.values.shape[1]
        is_primal = len(fold.tune) > 0 and feature_count < train_count
        system_size = len(self.penalties) * (feature_count if is_primal else train_count) ** 2
        item_bytes = (self.values.numel() + 2 * system_size) * self.values.element_size()
        batch_size = get_batch_size(self.device, item_bytes, CACHE_BYTES)
        if is_primal:
            batches = [
                self._solve_primal(z, fold, varying_counts)
                for z, varying_counts in self._iterate_standardized(fold, permutations, batch_size)
            ]
        else:
            kernels = self._iterate_kernels(fold, permutations, batch_size)
            batches = [
                solve_dual(kernel, self.penalties, fold, varying_counts)
                for kernel, varying_counts in kernels
            ]
        validation, test, extra = (
            torch.cat(tensors).contiguous() for tensors in zip(*batches, strict=True)
        )
        if not is_primal:
            return Operator(validation, test, extra)
        operator = Operator(
            validation, test, validation.new_empty(*validation.shape[:2], 0), basis=extra
        )
        return Operator(*operator.expand_basis()) if 4 * feature_count > train_count else operator

    def compute_kernel(self, fold: Fold, row_indices: Ints) -> tuple[Tensor, Tensor]:
        """Return the kernel K[T + U, T] of `fold`, and the number of non-constant features.

        Stimulus i has the feature row `row_indices[i]`. Only the lower triangle of K[T, T] is
        valid.
        """
        ((kernel, varying_counts),) = self._iterate_kernels(fold, row_indices[None], 1)
        return kernel[0], varying_counts[0]

    def _iterate_kernels(
        self, fold: Fold, permutations: Ints, batch_size: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield batches of K[T + U, T], with the number of non-constant features of each item."""
        train_count = len(fold.train)
        if self.slots is None:
            yield from (
                (_compute_lower_kernel(z, train_count), varying_counts)
                for z, varying_counts in self._iterate_standardized(fold, permutations, batch_size)
            )
        else:
            rows, scale, shift = self._compute_scaling(fold, permutations)
            yield self.slots.compute_kernel(rows, train_count, scale, shift), (scale > 0).sum(-1)

    def _iterate_standardized(
        self, fold: Fold, permutations: Ints, batch_size: int
    ) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield batches of z-scores Z[T + U] in one buffer, and non-constant feature counts."""
        rows, scale, shift = self._compute_scaling(fold, permutations)
        buffer = self.values.new_empty(
            min(batch_size, len(rows)), rows.shape[1], self.values.shape[1]
        )
        for batch in make_batches(len(rows), batch_size):
            scaled = buffer[: batch.stop - batch.start]
            torch.index_select(self.values, 0, rows[batch].flatten(), out=scaled.flatten(0, 1))
            torch.addcmul(shift[batch, None], scaled, scale[batch, None], out=scaled)
            yield scaled, (scale[batch] > 0).sum(-1)

    def _solve_primal(
        self, scaled: Tensor, fold: Fold, varying_counts: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the factors of H: `Z[U] (Z[T]ᵀ Z[T] + λI)⁻¹`, split by row, and `Z[T]ᵀ`."""
        train, held_out_rows = scaled.tensor_split([len(fold.train)], dim=1)
        basis = train.mT.clone(memory_format=torch.contiguous_format)
        weights = solve_regularized(
            multiply_transposed(basis, basis), self.penalties, held_out_rows
        )
        return *_split_held_out_rows(
            weights, multiply_transposed(held_out_rows, train), fold, varying_counts
        ), basis

    def _compute_scaling(self, fold: Fold, permutations: Ints) -> tuple[Tensor, Tensor, Tensor]:
        """Return the feature rows of T + U, and `scale` and `shift` (batch_size, feature_count).

        `values * scale + shift` is the z-score, or 0 for a feature that is constant in T.
        """
        train_count, stimuli = len(fold.train), np.concatenate([fold.train, fold.held])
        rows = torch.as_tensor(permutations[:, stimuli], device=self.device)
        weights = self.values.new_zeros(len(rows), len(self.values)).scatter_(
            1, rows[:, :train_count], 1
        )
        mean, squares = weights @ self.values / train_count, weights @ self.squares
        squared_deviations = squares - train_count * mean**2
        is_constant = squared_deviations <= 100 * torch.finfo(self.dtype).eps * squares
        scale = (squared_deviations / (train_count - 1)).rsqrt_().masked_fill_(is_constant, 0)
        return rows, scale, -mean * scale


def solve_dual(
    kernel: Tensor, penalties: Tensor, fold: Fold, kernel_scale: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Solve the dual ridge problem, and return the first three fields of an `Operator`.

    Args:
        kernel: Shape (batch_size, train_count + held_out_count, train_count). The centered K[T + U,
            T], which is overwritten. Only the lower triangle of K[T, T] is read.
        penalties: Shape (penalty_count,).
        fold: The fold that defines T and U.
        kernel_scale: Shape (batch_size,). Approximately the mean diagonal entry of each kernel.
    """
    train_count = len(fold.train)
    kernel, cross_kernel = kernel.tensor_split([train_count], dim=1)
    # Centering makes K singular along the constant vector, which H does not use. Adding a multiple
    # of that direction keeps the Cholesky factors accurate at small penalties.
    mean_diagonal = kernel.diagonal(dim1=1, dim2=2).mean(-1)[:, None, None]
    kernel.add_(mean_diagonal / train_count)
    if len(fold.tune):
        weights = solve_regularized(kernel, penalties, cross_kernel)
        errors = weights.new_empty(*weights.shape[:2], 0)
    else:
        identity = torch.eye(train_count, dtype=kernel.dtype, device=kernel.device).expand_as(
            kernel
        )
        solution = solve_regularized(kernel, penalties, torch.cat([identity, cross_kernel], 1))
        inverse, weights = solution.tensor_split([train_count], dim=2)
        constant_term = 1 / (train_count * (penalties[:, None, None] + mean_diagonal[:, None]))
        errors = _compute_leave_one_out_weights(inverse.sub_(constant_term))
    return *_split_held_out_rows(weights, cross_kernel, fold, kernel_scale), errors


def _split_held_out_rows(
    weights: Tensor, cross_kernel: Tensor, fold: Fold, kernel_scale: Tensor
) -> tuple[Tensor, Tensor]:
    """Split H into validation and test rows. A row is zeroed if its K[U, T] is rounding error."""
    weights *= (
        cross_kernel.abs().amax(-1) > ZERO_TOLERANCE[cross_kernel.dtype] * kernel_scale[:, None]
    )[:, None, :, None]
    return weights[:, :, : len(fold.tune)], weights[:, :, len(fold.tune) :]


def _compute_lower_kernel(scaled: Tensor, train_count: int) -> Tensor:
    """Compute K[T + U, T] for a batch. Only the lower part of the symmetric K[T, T] is filled."""
    kernel = scaled.new_zeros(*scaled.shape[:2], train_count)
    for band in split_column_bands(scaled.device, train_count, scaled.shape[2]):
        kernel[:, band.start :, band] = multiply_transposed(
            scaled[:, band.start :], scaled[:, band]
        )
    return kernel


def _compute_leave_one_out_weights(inverse: Tensor) -> Tensor:
    """Return `Operator.leave_one_out`.

    Row i of `inverse`, divided by its diagonal entry, maps Y to the residual of leaving out i.
    """
    residual = (inverse / inverse.diagonal(dim1=2, dim2=3)[..., None, :]).flatten(0, 1)
    weights = multiply_transposed(residual, residual).mul_(2)
    weights.diagonal(dim1=1, dim2=2).mul_(0.5)
    return flatten_lower_triangle(weights).unflatten(0, inverse.shape[:2])
