"""The sparse decoder: basis pursuit denoising with nested cross-validation.

Basis pursuit denoising finds the x of minimum L1 norm with ‖Ax − b‖ ≤ σ. The lasso's solution for
any penalty also solves it, with σ equal to the residual norm, so σ is searched along a lasso path.

`counts` always has the shape (condition_count, trial_count, unit_count, window_count), and
`outputs` has the shape (condition_count, trial_count, condition_count).
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.scaling import standardize_on_training

DUALITY_GAP_TOLERANCE = 1e-4
"""The duality gap at which the solver stops, as a fraction of ‖b‖²."""
MAX_UNSCREENED_FEATURES = 400
"""With more features than this and than trials, the solver runs on an active set."""


def solve_basis_pursuit(
    features: Floats,
    targets: Floats,
    penalty_ratios: Floats,
    tolerance: float = DUALITY_GAP_TOLERANCE,
) -> Floats:
    """Solve basis pursuit denoising for each target, along a path of penalties.

    Args:
        features: The matrix A, as (trial_count, feature_count).
        targets: A vector b in each column, as (trial_count, target_count).
        penalty_ratios: Decreasing fractions of the smallest penalty for which x is zero.
        tolerance: The duality gap at which to stop, as a fraction of ‖b‖².

    Returns:
        The solutions x, as (target_count, penalty_count, feature_count).
    """
    trial_count, feature_count = features.shape
    weights = np.zeros((targets.shape[1], len(penalty_ratios), feature_count))
    products = targets.T @ features
    gram = (
        features.T @ features
        if feature_count <= max(MAX_UNSCREENED_FEATURES, trial_count)
        else None
    )
    with config_context(skip_parameter_validation=True), warnings.catch_warnings():
        # Near-copies of a column converge slowly, though the fit no longer changes.
        warnings.simplefilter("ignore", ConvergenceWarning)
        for index, target in enumerate(np.ascontiguousarray(targets.T)):
            if (max_penalty := np.abs(products[index]).max(initial=0)) < 1e-9:
                continue
            if gram is None:
                weights[index] = _solve_on_active_set(
                    features, target, max_penalty * penalty_ratios, tolerance
                )
            else:
                weights[index] = _compute_lasso_path(
                    features, gram, target, max_penalty * penalty_ratios, tolerance
                )
    return weights


def _solve_on_active_set(
    features: Floats, target: Floats, penalties: Floats, tolerance: float
) -> Floats:
    """Add the features most correlated with the residual until the optimality condition holds."""
    path = np.zeros((len(penalties), features.shape[1]))
    weights, correlations = np.zeros(features.shape[1]), np.abs(target @ features)
    for penalty_index, penalty in enumerate(penalties):
        is_active = weights != 0
        while True:
            added_count = min(30 + int(is_active.sum()), len(correlations))
            is_active[
                np.argpartition(np.where(is_active, 0, -correlations), added_count - 1)[
                    :added_count
                ]
            ] = True
            subset = features[:, is_active]
            [solution] = _compute_lasso_path(
                subset,
                subset.T @ subset,
                target,
                np.array([penalty]),
                tolerance,
                weights[is_active],
            )
            weights[is_active] = solution
            correlations = np.abs((target - subset @ solution) @ features)
            # The duality gap depends on the largest correlation, so it holds for all features.
            if correlations.max() <= max(penalty, correlations[is_active].max()) * (1 + 1e-9):
                break
        path[penalty_index] = weights
    return path


def _compute_lasso_path(
    features: Floats,
    gram: Floats,
    target: Floats,
    penalties: Floats,
    tolerance: float,
    initial_weights: Floats | None = None,
) -> Floats:
    _, weights, _ = lasso_path(
        features,
        target,
        alphas=penalties / len(target),
        precompute=gram,
        Xy=target @ features,
        coef_init=initial_weights,
        tol=tolerance,
        max_iter=10_000,
        check_input=False,
    )
    return weights.T


PENALTY_RATIOS = 0.5 ** (np.arange(1, 9) / 2)
"""The candidate penalties, from 0.71 to 0.06 of the smallest penalty for which x is zero."""
FIXED_PENALTY_INDEX = 3
"""The penalty ratio (0.25) at which the tests compare observed and permuted data."""


@dataclass(frozen=True)
class FoldFit:
    outputs: Floats
    """(penalty_count, condition_count, held_out_count, condition_count)"""
    sigma: Floats
    """(penalty_count,): σ as a fraction of ‖b‖, averaged over the conditions."""


def fit_fold(counts: Floats, is_held_out: Bools, penalty_ratios: Floats) -> FoldFit:
    """Standardize and fit on the training trials, and predict those in the mask `is_held_out`."""
    condition_count = len(counts)
    train_indices = np.flatnonzero(np.tile(~is_held_out, condition_count))
    rows = counts.reshape(condition_count * len(is_held_out), -1)
    scores = standardize_on_training(rows, train_indices)
    train = scores[train_indices]
    # Conditions are balanced, so all intercepts are equal and centered targets can omit them.
    targets = (
        np.repeat(np.eye(condition_count), len(train) // condition_count, axis=0)
        - 1 / condition_count
    )
    weights = solve_basis_pursuit(train, targets, penalty_ratios)
    test = scores.reshape(condition_count, len(is_held_out), -1)[:, is_held_out]
    residuals = weights @ train.T - targets.T[:, None]
    sigma = np.linalg.norm(residuals, axis=2).mean(axis=0) / np.linalg.norm(targets[:, 0])
    return FoldFit(np.tensordot(weights, test, (2, 2)).transpose(1, 2, 3, 0), sigma)


def assign_trial_folds(values: Floats, fold_count: int) -> Ints:
    """Return the fold index of each trial, along axis 1 of `values`."""
    return np.arange(values.shape[1]) % fold_count


def select_penalties(counts: Floats, fold_count: int) -> Ints:
    """Return each fold's index into `PENALTY_RATIOS`, by cross-validation within its training set.

    The highest accuracy wins, then the lowest squared error. A fit that holds out two folds serves
    as an inner fit for both.
    """
    trial_folds, one_hot = assign_trial_folds(counts, fold_count), np.eye(len(counts))[:, None]
    correct_counts, squared_errors = np.zeros((2, fold_count, len(PENALTY_RATIOS)))
    for pair in combinations(range(fold_count), 2):
        is_held_out = np.isin(trial_folds, pair)
        outputs = fit_fold(counts, is_held_out, PENALTY_RATIOS).outputs
        for outer, inner in pair, pair[::-1]:
            inner_outputs = outputs[:, :, trial_folds[is_held_out] == inner]
            correct_counts[outer] += (compute_predictions(inner_outputs) * one_hot).sum(
                axis=(1, 2, 3)
            )
            squared_errors[outer] += ((inner_outputs - one_hot) ** 2).sum(axis=(1, 2, 3))
    return np.lexsort((squared_errors, -correct_counts.round(9)))[:, 0]


def cross_validate(
    counts: Floats, penalty_indices: Ints, unit_subsets: Sequence[Ints] | None = None
) -> tuple[Floats, Floats]:
    """Return the held-out `outputs`, and σ of shape (fold_count,).

    Args:
        counts: The matched spike counts.
        penalty_indices: Each fold's index into `PENALTY_RATIOS`.
        unit_subsets: The indices of the units that each fold uses. By default, all units.
    """
    trial_folds = assign_trial_folds(counts, len(penalty_indices))
    outputs, sigma = np.empty((*counts.shape[:2], len(counts))), np.empty(len(penalty_indices))
    for index, penalty_index in enumerate(penalty_indices):
        fold_counts = counts if unit_subsets is None else counts[:, :, unit_subsets[index]]
        result = fit_fold(
            fold_counts,
            trial_folds == index,
            PENALTY_RATIOS[penalty_index % 2 : penalty_index + 1 : 2],
        )
        outputs[:, trial_folds == index], sigma[index] = result.outputs[-1], result.sigma[-1]
    return outputs, sigma


def compute_predictions(outputs: Floats) -> Floats:
    """Return the one-hot argmax of `outputs` along the last axis, divided equally among ties."""
    is_maximum = outputs >= outputs.max(axis=-1, keepdims=True) - 1e-9
    return is_maximum / is_maximum.sum(axis=-1, keepdims=True)


def score_trials(outputs: Floats) -> Floats:
    """Return the accuracy of each trial's prediction, as (condition_count, trial_count)."""
    return np.einsum("ctc->ct", compute_predictions(outputs))


def compute_wrong_class_confusion(outputs: Floats) -> Floats:
    """Return how often each incorrect condition (column) ranks first, by true condition (row)."""
    return compute_predictions(np.where(np.eye(len(outputs))[:, None], -np.inf, outputs)).mean(
        axis=1
    )
