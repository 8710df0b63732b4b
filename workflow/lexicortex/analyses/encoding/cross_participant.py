"""Prediction of a participant from the other participants: a reference level for the models."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lexicortex.analyses.encoding.pattern_ridge.responses import ResponseMatrix, Target
from lexicortex.arrays import Floats
from lexicortex.compute import map_folds
from lexicortex.cross_validation.splits import Fold


def compute_cross_participant_weights(
    folds: Sequence[Fold], targets: Sequence[Target], device: torch.device
) -> list[Floats]:
    """Compute, for each participant, the mean of the other participants' weights.

    A participant's weights are the minimum-norm least-squares combination of their training
    patterns that reconstructs their test pattern.

    Args:
        folds: The cross-validation folds.
        targets: One region of two or more participants.
        device: The device to compute on.

    Returns:
        For each fold, an array of shape (participant_count, test_count, train_count).
    """
    response_matrices = [ResponseMatrix(target, folds, device, torch.float64) for target in targets]

    def process_fold(fold_index: int) -> Floats:
        fold = folds[fold_index]
        weights = torch.stack(
            [
                _compute_reconstruction_weights(responses.standardize_fold(fold_index), fold)
                for responses in response_matrices
            ]
        )
        return ((weights.sum(0) - weights) / (len(weights) - 1)).cpu().numpy()

    return list(map_folds(process_fold, len(folds), device))


def get_weight_shapes(folds: Sequence[Fold]) -> list[list[tuple[int, ...]]]:
    """Return, for each fold, a list with the shape of one participant's weights."""
    return [[(len(fold.test), len(fold.train))] for fold in folds]


def _compute_reconstruction_weights(scaled: Tensor, fold: Fold) -> Tensor:
    centered = scaled - scaled.mean(1, keepdim=True)
    train, test = centered[fold.train], centered[fold.test]
    if train.shape[1] < len(train):
        return _apply_pseudoinverse(train.T @ train, test) @ train.T
    return _apply_pseudoinverse(train @ train.T, test @ train.T)


def _apply_pseudoinverse(gram: Tensor, rows: Tensor) -> Tensor:
    """Return `rows` times the pseudoinverse of `gram`. The rows of both sum to zero."""
    scale = gram.diagonal().mean()
    factor, failed = torch.linalg.cholesky_ex(gram + scale / len(gram))
    # If the constant vector spans the null space, a Cholesky solve gives the same result faster.
    if not failed and factor.diagonal().min() ** 2 > 1e-6 * scale:
        return torch.cholesky_solve(rows.T, factor).T
    return rows @ torch.linalg.pinv(gram, rtol=1e-12, hermitian=True)
