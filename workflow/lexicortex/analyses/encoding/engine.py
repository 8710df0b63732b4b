"""Penalty selection and scoring: ridge operators applied to response patterns, fold by fold."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, get_held_out_indices
from lexicortex.analyses.encoding.pattern_ridge.responses import (
    FoldPatterns,
    ResponseMatrix,
    Target,
)
from lexicortex.arrays import Floats, Ints, make_batches
from lexicortex.compute import CACHE_BYTES, get_batch_size, is_gpu, map_folds, multiply_transposed
from lexicortex.cross_validation.splits import Fold
from lexicortex.metrics.rank import compute_rank_margin, subtract_true_correlation

AMBIGUITY_THRESHOLD = 1e-6
"""Products of unit vectors closer than this may be misordered. The float32 error is about 3e-8."""


def normalize_rows(validation_rows: Tensor) -> Tensor:
    """Return `Operator.validation` in float32 with rows of norm 1, which changes no rank."""
    norms = torch.linalg.vector_norm(validation_rows, dim=-1, keepdim=True)
    return validation_rows.float().div_(norms.float()).nan_to_num_(0, 0, 0)


def select_penalty_float32(
    rows: Tensor, patterns: FoldPatterns, validation_indices: Tensor
) -> tuple[Tensor, Tensor]:
    """Select each batch item's penalty in float32.

    Validation is most of the arithmetic of the observed scores, and only its argmax is needed.

    Args:
        rows: Shape (batch_size, penalty_count, validation_count, train_count), from
            `normalize_rows`.
        patterns: The fold's patterns.
        validation_indices: Shape (validation_count,).

    Returns:
        The penalty indices, and whether float64 might select another. Both are (batch_size,).
    """
    first, *second = patterns.factors
    norm_bound = first.norm() / 2 if second else first.norm(dim=1).max()
    factors = [
        factor.float() for factor in (first / (2 * AMBIGUITY_THRESHOLD * norm_bound), *second)
    ]
    stimulus_count = len(factors[-1])
    batch_margins, batch_magnitudes = [], []
    for batch in make_batches(
        len(rows),
        get_batch_size(rows.device, 4 * rows[0, ..., 0].numel() * stimulus_count, CACHE_BYTES),
    ):
        correlations = rows[batch]
        for factor in factors:
            correlations = multiply_transposed(correlations, factor)
        signs = subtract_true_correlation(correlations, validation_indices).clamp_(-1, 1)
        batch_margins.append(-signs.sum(-1).sum(-1, dtype=torch.float64))
        batch_magnitudes.append(signs.abs_().sum(-1).sum(-1, dtype=torch.float64))
    # An ambiguous sign lies within ±1/2, so each element's error is at most 3 * (1 - abs(signs)).
    margins = torch.cat(batch_margins)
    deficits = len(validation_indices) * (stimulus_count - 1) - torch.cat(batch_magnitudes)
    is_contender = margins + 3 * deficits + 0.5 >= (margins - 3 * deficits).amax(1, keepdim=True)
    is_certain = (is_contender.sum(1) == 1) | ((deficits * is_contender).amax(1) < 0.25)
    return margins.round().argmax(1), ~is_certain


COLLINEARITY_TOLERANCE = 1e-12
"""Unit predictions are collinear if a combination of them has a squared norm below this."""


def compute_residual_correlations(correlations: Tensor, products: Tensor) -> Tensor:
    """Regress each model's prediction on the others', and return the residuals' correlations.

    Row m of the inverse of `products` combines the predictions into a multiple of model m's
    residual. A model that the others explain completely gets zeros.

    Args:
        correlations: Shape (..., model_count, stimulus_count), times each prediction's norm.
        products: Shape (..., model_count, model_count). The Gram matrix of the predictions,
            centered across voxels.

    Returns:
        The shape of `correlations`, with an arbitrary positive scale in each row.
    """
    squares = products.diagonal(dim1=-2, dim2=-1)
    scale = torch.where(squares > 0, squares.rsqrt(), 0)[..., None]
    eigenvalues, eigenvectors = torch.linalg.eigh(products * scale * scale.mT)
    is_nonzero = (eigenvalues > COLLINEARITY_TOLERANCE)[..., None, :]
    inverse = torch.where(is_nonzero, eigenvectors / eigenvalues[..., None, :], 0) @ eigenvectors.mT
    is_explained = (eigenvectors**2 * ~is_nonzero).sum(-1, keepdim=True) > 1e-8
    return inverse.masked_fill(is_explained, 0) @ (correlations * scale)


def compute_validation_scores(
    operator: Operator, patterns: FoldPatterns, validation_indices: Tensor
) -> Tensor:
    """Return scores of shape (batch_size, penalty_count), where higher is better.

    A score is the summed rank margin over `validation_indices`, or the negative leave-one-out error
    if that is empty.
    """
    if not len(validation_indices):
        return -(operator.leave_one_out @ patterns.product_triangle)
    row_bytes = len(patterns.factors[-1]) * operator.validation.element_size()
    batch_size = get_batch_size(
        validation_indices.device, operator.validation.shape[1:3].numel() * row_bytes, CACHE_BYTES
    )
    margins = []
    for batch in make_batches(len(operator.validation), batch_size):
        basis = None if operator.basis is None else operator.basis[batch]
        correlations = patterns.correlate_predictions(operator.validation[batch], basis)
        margins.append(
            compute_rank_margin(correlations, validation_indices).sum(-1, dtype=torch.float64)
        )
    return torch.cat(margins)


def select_penalty(
    operator: Operator, patterns: FoldPatterns, validation_indices: Tensor
) -> Tensor:
    """Return the index (batch_size,) of the best validation score. The first wins a tie."""
    return compute_validation_scores(operator, patterns, validation_indices).argmax(1)


def fit_operator(
    operator: Operator, patterns: FoldPatterns, validation_indices: Tensor
) -> tuple[Tensor, Tensor]:
    """Select each batch item's penalty on `validation_indices`.

    Returns:
        The penalty indices (batch_size,), and the test rows of H at those penalties, of shape
        (batch_size, test_count, train_count).
    """
    return _get_test_weights(operator, select_penalty(operator, patterns, validation_indices))


def fit_targets(
    operator: Operator, targets: Sequence[FoldPatterns], validation_indices: Tensor
) -> list[tuple[Tensor, Tensor]]:
    """Return the result of `fit_operator` for each target, using float64 only where it matters."""
    if (
        not len(validation_indices)
        or operator.basis is not None
        or is_gpu(validation_indices.device)
    ):
        return [fit_operator(operator, patterns, validation_indices) for patterns in targets]
    rows, fits = normalize_rows(operator.validation), []
    for patterns in targets:
        penalty_indices, is_ambiguous = select_penalty_float32(rows, patterns, validation_indices)
        if is_ambiguous.any():
            ambiguous_operator = Operator(
                *(tensor[is_ambiguous] for tensor in operator.expand_basis())
            )
            penalty_indices[is_ambiguous] = select_penalty(
                ambiguous_operator, patterns, validation_indices
            )
        fits.append(_get_test_weights(operator, penalty_indices))
    return fits


def _get_test_weights(operator: Operator, penalty_indices: Tensor) -> tuple[Tensor, Tensor]:
    item_indices = torch.arange(len(penalty_indices), device=penalty_indices.device)
    weights = operator.test[item_indices, penalty_indices]
    return penalty_indices, weights if operator.basis is None else weights @ operator.basis


def score_operators(
    get_operators: Callable[[int], Iterable[Operator]],
    folds: Sequence[Fold],
    targets: Sequence[Target],
    sets: Sequence[Sequence[int]],
    device: torch.device,
    get_extra_weights: Callable[[int], Floats] | None = None,
) -> tuple[Floats, Ints]:
    """Score models on targets, in float64.

    Args:
        get_operators: Maps a fold index to the models' operators, in batches.
        folds: The cross-validation folds.
        targets: The responses to predict.
        sets: The model indices of each semipartial set.
        device: The device to compute on.
        get_extra_weights: Maps a fold index to the rows of H of one more model, of shape
            (target_count, test_count, train_count).

    Returns:
        Score and chance, of shape (target_count, row_count, stimulus_count, 2), where the rows are
        the models and then the members of each set; and the selected penalty indices, of shape
        (target_count, fitted_model_count, fold_count).
    """
    response_matrices = [ResponseMatrix(target, folds, device, torch.float64) for target in targets]

    def process_fold(fold_index: int) -> tuple[Tensor, Tensor]:
        fold = folds[fold_index]
        validation_indices, test_indices = get_held_out_indices(fold, device)
        patterns = [responses.get_fold_patterns(fold_index) for responses in response_matrices]
        fits = [
            fit_targets(batch, patterns, validation_indices) for batch in get_operators(fold_index)
        ]
        extra_weights = None
        if get_extra_weights is not None:
            extra_weights = torch.as_tensor(get_extra_weights(fold_index), device=device)
        scores, penalties = [], []
        for target_index, target in enumerate(patterns):
            weights = [batch[target_index][1] for batch in fits]
            if extra_weights is not None:
                weights.append(extra_weights[target_index, None])
            scores.append(_score_predictions(torch.cat(weights), target, test_indices, sets))
            penalties.append(
                torch.cat([test_indices[:0], *(batch[target_index][0] for batch in fits)])
            )
        return torch.stack(scores).cpu(), torch.stack(penalties).cpu()

    return collect_fold_scores(process_fold, folds, device)


def collect_fold_scores(
    process_fold: Callable[[int], tuple[Tensor, Tensor]],
    folds: Sequence[Fold],
    device: torch.device,
) -> tuple[Floats, Ints]:
    """Run `process_fold` on every fold index, and combine its scores and selections.

    The scores are concatenated along axis 2, their test stimuli, and sorted by stimulus. The
    selections are stacked along a new axis 2.
    """
    scores, selections = zip(*map_folds(process_fold, len(folds), device), strict=True)
    stimulus_order = np.argsort(np.concatenate([fold.test for fold in folds]))
    return torch.cat(scores, 2).numpy()[:, :, stimulus_order], torch.stack(selections, 2).numpy()


def _score_predictions(
    weights: Tensor, target: FoldPatterns, test_indices: Tensor, sets: Sequence[Sequence[int]]
) -> Tensor:
    correlations = target.correlate_predictions(weights)
    rows = [correlations]
    for members in map(list, sets):
        member_correlations = correlations[members].transpose(0, 1)
        products = (
            member_correlations[..., target.train_indices] * target.train_norms.T
        ) @ weights[members].permute(1, 2, 0)
        rows.append(compute_residual_correlations(member_correlations, products).transpose(0, 1))
    return target.rank_predictions(torch.cat(rows), test_indices)
