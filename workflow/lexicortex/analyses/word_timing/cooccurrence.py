"""Remove the effect of co-occurrence from word × word matrices, and from their null samples.

Words that share sentences are confused with each other, and with the same third words. They also
tend to be semantically similar, so permuting words would understate the null correlations.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from lexicortex.analyses.word_timing.results import compute_nanmean
from lexicortex.arrays import Floats, Ints
from lexicortex.metrics.geometry import normalize_gram_matrix

LEAKAGE_PENALTIES = (1, 10, 100)
"""In units of a word's mean sum of squares. Their leakages approximate that of any fit."""
EIGENVALUE_JITTER = 1e-3
"""Separates equal eigenvalues, whose eigenvectors would otherwise depend on rounding."""


class CooccurrenceModel:
    """Covariates for co-occurrence. Words that never occur apart are merged into one group.

    Args:
        cooccurrences: (word_count, word_count) products of all words' counts in the sentences.
        word_indices: The words to test.
    """

    def __init__(self, cooccurrences: Floats, word_indices: Ints) -> None:
        self.cooccurrences, self.cells = cooccurrences, np.ix_(word_indices, word_indices)
        cosines = normalize_gram_matrix(cooccurrences)[self.cells]
        first_indices, group_labels = np.unique(
            (cosines > 1 - 1e-9).argmax(axis=1), return_inverse=True
        )
        self.members = np.eye(len(first_indices))[group_labels]
        self.cosines = cosines[np.ix_(first_indices, first_indices)]

    def merge_groups(self, matrix: Floats) -> Floats:
        """Average a matrix of the tested words into (group_count, group_count), ignoring NaN.

        The diagonal of the result is NaN.
        """
        total, count = (
            self.members.T @ values @ self.members
            for values in (np.nan_to_num(matrix), ~np.isnan(matrix))
        )
        np.fill_diagonal(count, 0)
        return total / np.where(count > 0, count, np.nan)

    def compute_residual(self, merged: Floats) -> Floats:
        """Regress group means, and direct and indirect co-occurrence, out of `merged`."""
        design, values = self._covariates, _center_pairs(merged).ravel()
        residual = (
            values - np.linalg.lstsq(design @ design.T, design @ values, rcond=1e-10)[0] @ design
        )
        return np.where(np.isnan(merged), np.nan, residual.reshape(merged.shape))

    def sample_null(self, x: Floats, y: Floats, sample_count: int, seed: int) -> Floats:
        """Return the correlation of the residuals `x` and `y` under Moran spectral randomisation.

        Each of `sample_count` samples gives random signs to the eigenvectors of `cosines`, which
        preserves the similarity of co-occurring groups (Wagner and Dray 2015).
        """
        basis = np.linalg.eigh(self.cosines + np.diag(np.linspace(0, EIGENVALUE_JITTER, len(x))))[1]
        x, y = (basis.T @ np.where(np.isnan(x + y), 0, matrix) @ basis for matrix in (x, y))
        products, rng = x * y / (np.linalg.norm(x) * np.linalg.norm(y)), np.random.default_rng(seed)
        sign_vectors = (rng.choice([-1.0, 1.0], len(x)) for _ in range(sample_count))
        return np.array([signs @ products @ signs for signs in sign_vectors])

    @cached_property
    def _covariates(self) -> Floats:
        """(covariate_count, group_count ** 2)."""
        direct, indirect = self.cosines, normalize_gram_matrix(self.cosines @ self.cosines)
        leakages = (
            self.merge_groups(leakage[self.cells])
            for leakage in _compute_leakages(self.cooccurrences)
        )
        terms = chain([direct, direct**2, np.sign(direct), indirect, indirect**2], leakages)
        return np.array([_center_pairs(term).ravel() for term in terms])


def compute_word_correlations(cooccurrences: Floats) -> Floats:
    """Return the (word, word) correlations that shared sentences give to words' scores.

    Two words' patterns correlate about as their counts in the sentences do. A score is a product
    of a training and a test pattern, so the scores correlate as the square of that.
    """
    gram = _remove_common_response(cooccurrences)
    is_distinct = gram.diagonal() > 1e-9 * cooccurrences.diagonal()
    correlations = np.eye(len(gram))
    cells = np.ix_(is_distinct, is_distinct)
    correlations[cells] = normalize_gram_matrix(gram[cells]) ** 2
    return correlations


def _remove_common_response(cooccurrences: Floats) -> Floats:
    totals = cooccurrences.sum(axis=1)
    return cooccurrences - np.outer(totals, totals) / totals.sum()


def _compute_leakages(cooccurrences: Floats) -> Iterator[Floats]:
    """Yield the similarity that ridge gives unrelated words, with and without a common response.

    Each estimate absorbs the patterns of co-occurring words, so all that follow "in" are similar.
    """
    for gram in cooccurrences, _remove_common_response(cooccurrences):
        values, vectors = np.linalg.eigh(gram)
        for penalty in LEAKAGE_PENALTIES:
            shrunk = vectors * (values / (values + penalty * values.mean()))
            yield normalize_gram_matrix(shrunk @ shrunk.T)


def _center_pairs(matrix: Floats) -> Floats:
    """Subtract each group's least-squares effect off the diagonal. NaN counts as the mean."""
    count, pairs = len(matrix), ~np.eye(len(matrix), dtype=bool)
    deviations = np.nan_to_num(matrix - compute_nanmean(matrix[pairs])) * pairs
    effects = deviations.sum(axis=1) / (count - 2)
    return (deviations - effects[:, None] - effects) * pairs
