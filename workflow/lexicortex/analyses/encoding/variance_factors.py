"""How much the variance of a mean score exceeds that of independent stimuli.

A stimulus affects the scores of others: it is in their training set, and it is their partner in
`2v2` and `rsa`. Each factor is the `variance_factor` of `run_group_test` for one metric.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lexicortex.arrays import Floats, Ints
from lexicortex.folds.splits import Fold
from lexicortex.stats.group_tests import estimate_stimulus_variance

PAIR_VARIANCE = 2 * np.pi - 2
"""The variance of a `2v2` answer that belongs to the pair, in units of that of either stimulus.
The answer is the sign of a sum of four correlations, and the sign's variance is π/2 times that
of its linear part."""
TWO_VS_TWO_SAFETY_FACTOR = 1.1
"""In simulations with grouped stimuli, the variance of `2v2` exceeded its model by this much."""


def compute_training_factor(folds: Sequence[Fold]) -> float:
    """Return 1 + the fraction of (test, training) pairs of stimuli that also occur reversed.

    Under the null hypothesis a mean score is a sum of uncorrelated terms, one for each such pair,
    except that a pair and its reverse contribute nearly the same term.
    """
    test_fold = np.empty(sum(len(fold.test) for fold in folds), int)
    for fold_index, fold in enumerate(folds):
        test_fold[fold.test] = fold_index
    # counts[f, g]: the training stimuli of fold f that fold g tests.
    counts = np.array([np.bincount(test_fold[fold.train], minlength=len(folds)) for fold in folds])
    pair_count = sum(len(fold.test) * len(fold.train) for fold in folds)
    return 1 + float((counts * counts.T).sum()) / pair_count


def compute_two_vs_two_factor(
    pair_folds: Sequence[Fold], group_labels: Ints, training_factor: float
) -> float:
    """Return the factor of `2v2`, whose answers are sums of a term for each stimulus of a pair
    and a term for the pair.

    Args:
        pair_folds: The folds whose test stimuli are compared two by two.
        group_labels: Shape (stimulus_count,).
        training_factor: That of the analysis's own folds.
    """
    stimulus_count = len(group_labels)
    identity = sparse.eye_array(stimulus_count)
    tested = _build_indicator([fold.test for fold in pair_folds], stimulus_count)
    members = _build_indicator(
        [np.flatnonzero(group_labels == label) for label in np.unique(group_labels)], stimulus_count
    )
    is_pair = tested.T @ tested
    is_pair.setdiag(0)
    # weights[s, t]: the weight of the pair (s, t) in the score of stimulus s.
    weights = sparse.diags_array(1 / is_pair.sum(axis=1)) @ is_pair
    group_weights = members @ (identity + weights)
    reciprocal = weights * weights.T
    true_variance = training_factor * (group_weights.sum(axis=0) ** 2).sum()
    true_variance += PAIR_VARIANCE * ((weights**2).sum() + reciprocal.sum())
    naive_variance = (group_weights**2).sum()
    within_groups = (members @ reciprocal * members).sum()
    naive_variance += PAIR_VARIANCE * ((weights**2).sum() + within_groups)
    return TWO_VS_TWO_SAFETY_FACTOR * float(true_variance / naive_variance)


def estimate_rsa_factor(effects: Floats, contrasts: Floats, group_labels: Ints) -> float:
    """Return the factor of `rsa`, a mean over pairs of stimuli, which lies between 2 and 4.

    Variance that belongs to single stimuli counts 4 times, and variance that belongs to pairs
    twice. `contrasts` are the `effects` with the sign of half of the partners reversed, which
    cancels the first kind. Both have shape (participant_count, stimulus_count).
    """
    total, of_pairs = (estimate_stimulus_variance(x, group_labels) for x in (effects, contrasts))
    return float(np.clip(4 - 2 * of_pairs / total, 2, 4)) if total > 0 else 2.0


def _build_indicator(index_sets: Sequence[Ints], column_count: int) -> sparse.csr_array:
    """Return a matrix with a row for each of `index_sets`, which is 1 at its indices."""
    row_starts = np.cumsum([0, *map(len, index_sets)])
    columns = np.concatenate(index_sets)
    shape = len(index_sets), column_count
    return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape)
