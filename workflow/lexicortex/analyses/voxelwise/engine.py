"""Nested cross-validation, with a kernel and a penalty for each column and fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy.fft import next_fast_len, rfft
from threadpoolctl import ThreadpoolController

from lexicortex.analyses.voxelwise.contributions import (
    BIN_COUNT,
    RowGroups,
    build_indicator,
    split_correlation,
)
from lexicortex.analyses.voxelwise.ridge import Bands, build_ridge_operator
from lexicortex.analyses.voxelwise.splits import InnerSplit, OuterFold, iterate_inner_splits
from lexicortex.analyses.voxelwise.targets import Targets
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.execution.progress import log_progress
from lexicortex.execution.thread_pool import map_in_order


@dataclass(frozen=True)
class Selection:
    """What the inner cross-validation selected. Shapes are (fold_count, column_count)."""

    error: Floats
    """The squared error, inside the fold's training rows."""
    candidate_index: Ints
    penalty_index: Ints

    def select_better(self, other: Selection) -> Selection:
        is_better = other.error < self.error
        pairs = zip(vars(other).values(), vars(self).values(), strict=True)
        return Selection(*(np.where(is_better, new, old) for new, old in pairs))


@dataclass(frozen=True)
class Fit:
    """The held-out scores of one `Selection`."""

    selection: Selection
    scores: Floats
    """Shape (4, fold_count, column_count): r, its variance under the null hypothesis, the squared
    error, and the squared error of predicting the training mean."""
    bin_totals: Floats
    """Shape (BIN_COUNT, column_count): each bin's part of the mean r over folds."""
    region_terms: Floats
    """Shape (3, group_count, region_count), with the regions of all participants: each group's part
    of r − chance, the same for the predictions' estimation error alone, and its part of R²."""

    @property
    def r(self) -> Floats:
        return self.scores[0]

    def compute_r2(self) -> Floats:
        residual, total = self.scores[2:].sum(axis=1, dtype=float)
        return 1 - residual / total

    def compute_z(self) -> Floats:
        """Return r in units of its standard error, which are comparable between voxels."""
        r, variance = self.scores[:2].sum(axis=1)
        # A true correlation alone raises the squared products by this factor, for normal data.
        variance /= 1 + 2 * self.r.mean(axis=0) ** 2
        return r / np.sqrt(np.maximum(variance, 1e-30))


def cross_validate(
    load_candidates: Callable[[], Iterable[Bands]],
    folds: Sequence[OuterFold],
    targets: Targets,
    penalties: Floats,
    group_labels: Ints,
    subsets: Sequence[Bools] = (),
) -> list[Fit]:
    """Return the fit that selects among all the candidate kernels, then one for each subset.

    Args:
        load_candidates: Called twice, to select and then to score, so that only one candidate's
            features are in memory. Scores by row are summed over regions as they are computed.
        folds: The outer folds.
        targets: The columns to predict.
        penalties: Shape (penalty_count,), as multiples of the number of features.
        group_labels: Shape (row_count,): each row's sampling unit.
        subsets: Masks over the candidates. Their fits have only the `region_terms` of R².
    """
    best: dict[int, Selection] = {}
    for candidate_index, bands in enumerate(load_candidates()):
        selection = _select_penalties(bands, candidate_index, folds, targets, penalties)
        for index in np.flatnonzero([True, *(mask[candidate_index] for mask in subsets)]).tolist():
            best[index] = best[index].select_better(selection) if index in best else selection
    labels = np.unique(group_labels)
    fits = [
        Fit(
            best[index],
            np.zeros((4, len(folds), targets.column_count), np.float32),
            np.zeros((0 if index else BIN_COUNT, targets.column_count), np.float32),
            np.zeros((3, len(labels), targets.region_spans[-1].stop), np.float32),
        )
        for index in range(len(best))
    ]
    for candidate_index, bands in enumerate(load_candidates()):
        score_fold = partial(
            _score_fold, bands, candidate_index, folds, targets, penalties, group_labels, fits
        )
        for fold, (bin_totals, terms) in zip(
            folds, _map_splits(score_fold, range(len(folds))), strict=True
        ):
            fits[0].bin_totals[:] += bin_totals
            group_indices = np.searchsorted(labels, np.unique(group_labels[fold.test]))
            for fit, fold_terms in zip(fits, terms, strict=True):
                fit.region_terms[:, group_indices] += fold_terms
    return fits


def _select_penalties(
    bands: Bands,
    candidate_index: int,
    folds: Sequence[OuterFold],
    targets: Targets,
    penalties: Floats,
) -> Selection:
    errors = np.zeros((len(folds), len(penalties), targets.column_count), np.float32)
    inner_splits = list(iterate_inner_splits(folds))
    for by_fold in _map_splits(
        lambda split: _compute_validation_errors(bands, split, targets, penalties), inner_splits
    ):
        for fold_index, error in by_fold.items():
            errors[fold_index] += error
    penalty_index = errors.argmin(axis=1).astype(np.int32)
    return Selection(
        errors.min(axis=1), np.full_like(penalty_index, candidate_index), penalty_index
    )


def _map_splits[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Run each split on one thread, so that no result depends on the thread count."""
    thread_count = max(
        (library["num_threads"] for library in _get_blas_controller().info()), default=1
    )
    with _get_blas_controller().limit(limits=1):
        yield from log_progress(map_in_order(function, items, thread_count), len(items), "splits")


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _compute_validation_errors(
    bands: Bands, split: InnerSplit, targets: Targets, penalties: Floats
) -> dict[int, Floats]:
    """Return, for both folds of `split`, squared errors of shape (penalty_count, column_count)."""
    validation_indices = np.concatenate(list(split.validation_indices.values()))
    ridge = build_ridge_operator(bands, split.train, validation_indices, penalties)
    first_count = len(next(iter(split.validation_indices.values())))
    errors = np.empty((2, len(penalties), targets.column_count), np.float32)
    for span, block in targets.iterate_blocks():
        train_responses, validation_responses = _center_responses(
            block, split.train, validation_indices
        )
        inputs, residuals = (
            ridge.project_responses(train_responses),
            np.empty_like(validation_responses),
        )
        for penalty_index, matrix in enumerate(ridge.matrices):
            np.matmul(matrix, inputs, out=residuals)
            residuals -= validation_responses
            errors[:, penalty_index, span] = (
                _sum_squares(residuals[:first_count]),
                _sum_squares(residuals[first_count:]),
            )
    return dict(zip(split.validation_indices, errors, strict=True))


def _score_fold(
    bands: Bands,
    candidate_index: int,
    folds: Sequence[OuterFold],
    targets: Targets,
    penalties: Floats,
    group_labels: Ints,
    fits: Sequence[Fit],
    fold_index: int,
) -> tuple[Floats, Floats]:
    """Score the columns that selected this candidate in this fold, and write each fit's `scores`.

    Returns what to add to the first fit's `bin_totals`, and to each fit's `region_terms` for the
    fold's groups. The caller adds them, so that the order of summation is fixed.
    """
    fold = folds[fold_index]
    groups = RowGroups.from_labels(group_labels[fold.test])
    bin_totals = np.zeros((BIN_COUNT, targets.column_count), np.float32)
    terms = np.zeros((len(fits), 3, len(groups.labels), targets.region_spans[-1].stop), np.float32)
    masks = np.array([fit.selection.candidate_index[fold_index] == candidate_index for fit in fits])
    if not masks.any():
        return bin_totals, terms
    penalty_indices = np.where(
        masks, [fit.selection.penalty_index[fold_index] for fit in fits], -1
    ).max(axis=0)
    used_indices = np.unique(penalty_indices[penalty_indices >= 0])
    ridge = build_ridge_operator(bands, fold.train, fold.test, penalties[used_indices])
    to_bins = build_indicator(groups.labels % BIN_COUNT, BIN_COUNT)
    # Random signs on the training groups cancel the signal, and keep the estimation error.
    signs = np.where(np.random.default_rng(0).random(group_labels.max() + 1) < 0.5, -1, 1)
    train_signs = signs[group_labels[fold.train], None].astype(np.float32)

    def predict(train_responses: Floats, column_penalties: Ints) -> Floats:
        inputs = ridge.project_responses(train_responses)
        predicted = np.zeros((len(fold.test), inputs.shape[1]), np.float32)
        for matrix, penalty_index in zip(ridge.matrices, used_indices, strict=True):
            columns = np.flatnonzero(column_penalties == penalty_index)
            predicted[:, columns] = matrix @ inputs.take(columns, axis=1)
        return predicted

    for (span, block), weights in zip(targets.iterate_blocks(), targets.block_weights, strict=True):
        train_responses, observed = _center_responses(block, fold.train, fold.test)
        predicted = predict(train_responses, penalty_indices[span])
        errors = predicted - observed
        unit_predicted, predicted_norms = _normalize_columns(predicted)
        unit_observed = _normalize_columns(observed)[0]
        products = unit_predicted * unit_observed
        variance = _estimate_null_variance(unit_predicted, unit_observed, products)
        scores = np.array(
            [products.sum(axis=0), variance, _sum_squares(errors), _sum_squares(observed)]
        )
        for fit, mask in zip(fits, masks[:, span], strict=True):
            np.copyto(fit.scores[:, fold_index, span], scores, where=mask)
        scale = masks[0, span] / np.float32(len(folds))
        totals = groups.indicator @ products * scale
        bin_totals[:, span] = to_bins @ totals
        region_terms = terms[..., weights.regions]
        region_terms[0, 0] -= (weights.permuted @ totals.T).T
        if not (unpermuted_count := weights.unpermuted.shape[1]):
            continue
        unit_observed, scale = unit_observed[:, :unpermuted_count], scale[:unpermuted_count]
        noise = predict(
            train_responses[:, :unpermuted_count] * train_signs,
            penalty_indices[span][:unpermuted_count],
        )
        noise = (noise - noise.mean(axis=0)) / predicted_norms[:unpermuted_count]
        r_terms = split_correlation(unit_predicted[:, :unpermuted_count], unit_observed, groups)
        for index, values in enumerate((r_terms, groups.indicator @ (noise * unit_observed))):
            region_terms[0, index] += (weights.unpermuted @ (values * scale).T).T
        # The responses are z-scores, so each column's total sum of squares is about len(block).
        explained = groups.indicator @ (
            observed[:, :unpermuted_count] ** 2 - errors[:, :unpermuted_count] ** 2
        )
        for fit_terms, mask in zip(region_terms, masks[:, span], strict=True):
            fit_terms[2] += (weights.unpermuted @ (explained * mask[:unpermuted_count]).T).T / len(
                block
            )
    return bin_totals, terms


def _center_responses(
    block: Floats, train_indices: Ints, held_out_indices: Ints
) -> tuple[Floats, Floats]:
    """Return the training and held-out rows of `block`, minus the training mean."""
    train_responses, held_out_responses = block[train_indices], block[held_out_indices]
    mean = train_responses.mean(axis=0)
    train_responses -= mean
    held_out_responses -= mean
    return train_responses, held_out_responses


def _estimate_null_variance(predicted: Floats, observed: Floats, products: Floats) -> Floats:
    """Return each column's variance of r if the two normalized series are unrelated.

    The mean of r² over all circular lags allows for autocorrelation. The sum of the squared
    `products` corrects it for noise whose variance follows the prediction.
    """
    length = next_fast_len(len(observed), real=True)
    cross = rfft(predicted, length, axis=0) * rfft(observed, length, axis=0)
    power = _sum_squares(cross.real) + _sum_squares(cross.imag)
    return 2 * power / length * _sum_squares(products)


def _normalize_columns(values: Floats) -> tuple[Floats, Floats]:
    """Return the centered columns with norm 1, and their norms. A constant's norm is infinite."""
    centered = values - values.mean(axis=0)
    squares = _sum_squares(centered)
    norms = np.sqrt(np.where(squares > 1e-9 * _sum_squares(values), squares, np.inf))
    centered /= norms
    return centered, norms


def _sum_squares(values: Floats) -> Floats:
    return np.einsum("rc,rc->c", values, values)
