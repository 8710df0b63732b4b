"""Ridge operators: linear maps from training patterns to predictions.

For training stimuli T and held-out stimuli U, ridge predicts `H @ Y[T]` with `H = K[U, T] (K[T, T]
+ λI)⁻¹`, where K is the kernel of the features standardized on T. H depends only on the model, fold
and penalty, so all participants and regions share it, and no feature × voxel weights are formed.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import torch
from torch import Tensor

from lexicortex.cross_validation.splits import Fold


@dataclass(frozen=True)
class Operator:
    """One fold's H for a batch of models or permutations.

    The rows of H are `validation @ basis` and `test @ basis`. Without a `basis`, they are
    `validation` and `test`, and `basis_size` equals `train_count`.
    """

    validation: Tensor
    """Shape (batch_size, penalty_count, validation_count, basis_size)."""
    test: Tensor
    """Shape (batch_size, penalty_count, test_count, basis_size)."""
    leave_one_out: Tensor
    """Shape (batch_size, penalty_count, train_count * (train_count + 1) / 2); the last axis is
    empty if the fold has validation stimuli. Its product with the flattened lower triangle of `Y[T]
    @ Y[T].T` is the leave-one-out squared error."""
    basis: Tensor | None = None
    """Shape (batch_size, basis_size, train_count). Set for models with so few features that H is
    cheaper to apply in two steps."""

    def expand_basis(self) -> list[Tensor]:
        """Return `validation`, `test` and `leave_one_out`, with `basis` multiplied out."""
        if self.basis is None:
            return [self.validation, self.test, self.leave_one_out]
        validation, test = (
            (factor.flatten(1, 2) @ self.basis).unflatten(1, factor.shape[1:3])
            for factor in (self.validation, self.test)
        )
        return [validation, test, self.leave_one_out]

    @staticmethod
    def get_shapes(fold: Fold, penalty_count: int) -> list[tuple[int, ...]]:
        """Return the shapes of the three tensors for `fold`, without the batch axis."""
        train_count = len(fold.train)
        pair_count = 0 if len(fold.tune) else train_count * (train_count + 1) // 2
        row_shapes = [
            (penalty_count, len(indices), train_count) for indices in (fold.tune, fold.test)
        ]
        return [*row_shapes, (penalty_count, pair_count)]

    @staticmethod
    def count_values(fold: Fold, penalty_count: int) -> int:
        """Return the number of values in the three tensors of one batch item."""
        return sum(map(prod, Operator.get_shapes(fold, penalty_count)))


def get_held_out_indices(fold: Fold, device: torch.device) -> tuple[Tensor, Tensor]:
    """Return the stimulus indices of an operator's `validation` rows and `test` rows."""
    return torch.as_tensor(fold.tune, device=device), torch.as_tensor(fold.test, device=device)


def flatten_lower_triangle(matrices: Tensor) -> Tensor:
    """Return the lower triangles of `matrices` (..., n, n), of shape (..., n * (n + 1) / 2)."""
    return matrices.flatten(-2).index_select(
        -1, _get_lower_triangle_indices(matrices.shape[-1], matrices.device)
    )


@lru_cache(4)
def _get_lower_triangle_indices(size: int, device: torch.device) -> Tensor:
    row, column = torch.tril_indices(size, size, device=device)
    return row * size + column
