"""Ridge regression with unpenalised covariates, and one word model's fit to one session.

The first `penalised_count` regressors of a design are penalised, and any others are free.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.design.least_squares import (
    EIGENVALUE_TOLERANCE,
    GramDecomposition,
    LeastSquaresFit,
    SufficientStatistics,
)


class PartialledDesign:
    """A design's penalised regressors, with the free regressors projected out.

    Args:
        gram: The (regressor_count, regressor_count) Gram matrix.
        penalised_count: The number of leading regressors that are penalised.
    """

    def __init__(self, gram: Floats, penalised_count: int) -> None:
        self.free = np.zeros((len(gram), 0))
        """(regressor_count, rank) weights that give an orthonormal basis of the free regressors."""
        if len(gram) > penalised_count:
            factored = GramDecomposition(gram[penalised_count:, penalised_count:])
            self.free = np.pad(
                factored.vectors / np.sqrt(factored.values), ((penalised_count, 0), (0, 0))
            )
        self.overlap = gram[:penalised_count] @ self.free
        residual_gram = gram[:penalised_count, :penalised_count] - self.overlap @ self.overlap.T
        self.is_estimable = (
            residual_gram.diagonal() > EIGENVALUE_TOLERANCE * gram.diagonal()[:penalised_count]
        )
        """False for a penalised regressor that is zero, or in the span of the free ones."""
        self.gram = residual_gram * np.outer(self.is_estimable, self.is_estimable)

    def project_sums(self, full_sums: SufficientStatistics) -> SufficientStatistics:
        """Return the sums whose ridge fit gives the penalised estimates of the full model."""
        free = self.free.T.astype(full_sums.cross.dtype) @ full_sums.cross
        cross = full_sums.cross[: len(self.gram)] - self.overlap.astype(free.dtype) @ free
        return SufficientStatistics(
            self.gram,
            cross,
            full_sums.squares - (free**2).sum(0),
            full_sums.degrees_of_freedom - len(free),
        )


@dataclass(frozen=True)
class FoldSums:
    """The sufficient statistics for a left-out run's prediction error, summed over channels.

    Each has shape (regressor_count, regressor_count).
    """

    train_gram: Floats
    test_gram: Floats
    train_train: Floats
    """The training runs' XᵀY times its own transpose."""
    train_test: Floats
    """The training runs' XᵀY times the transpose of the left-out run's."""

    def compute_errors(self, penalised_count: int, penalties: Floats) -> Floats:
        """Return the squared error at each of `penalties`, minus the test run's sum of squares."""
        design = PartialledDesign(self.train_gram, penalised_count)
        factored = GramDecomposition(design.gram)
        # The estimates are basis @ diag(gains) @ basis.T @ XᵀY, and only the gains vary.
        projection = np.eye(len(self.train_gram), penalised_count) - design.free @ design.overlap.T
        basis = np.hstack([projection @ factored.vectors, design.free])
        gains = np.ones((len(penalties), basis.shape[1]))
        gains[:, : factored.rank] = 1 / np.add.outer(penalties, factored.values)
        linear_terms = np.einsum("rk,rk->k", basis, self.train_test @ basis)
        quadratic_terms = (basis.T @ self.test_gram @ basis) * (basis.T @ self.train_train @ basis)
        return np.einsum("pk,pk->p", gains @ quadratic_terms, gains) - 2 * gains @ linear_terms


def select_penalty(folds: Iterable[FoldSums], penalised_count: int, penalties: Floats) -> float:
    """Return the element of `penalties` with the lowest squared error over all `folds`."""
    errors = np.sum([fold.compute_errors(penalised_count, penalties) for fold in folds], axis=0)
    return float(penalties[errors.argmin()])


@dataclass(frozen=True)
class WordFit:
    """One model of one session at one TR, as sums: half the size of its betas and t maps."""

    word_count: int
    gram: Floats
    """(regressor_count, regressor_count): the words, and then any common regressors."""
    cross: Floats
    """(regressor_count, channel_count), for channels with variance 1 after nuisance removal."""
    degrees_of_freedom: int
    """The volume count minus the nuisance terms, which is also each channel's sum of squares."""
    f: Floats
    """Each channel's F for all the words together. NaN if it is constant or not finite in a run."""
    null_f: float
    """The expected F in white noise: the fit's degrees of freedom per word."""
    penalty: float
    """The penalty of the betas and t, in units of a word regressor's mean sum of squares."""

    @property
    def is_estimable(self) -> Bools:
        """(word_count,): False for a word that is absent, or in the common regressors' span."""
        return PartialledDesign(self.gram, self.word_count).is_estimable

    def compute_sums(self, channels: Ints | slice = slice(None)) -> SufficientStatistics:
        """Return the words' sums in `channels`, with the common regressors projected out."""
        cross = self.cross[:, channels]
        full_sums = SufficientStatistics(
            self.gram,
            cross,
            np.full(cross.shape[1], self.degrees_of_freedom),
            self.degrees_of_freedom,
        )
        return PartialledDesign(self.gram, self.word_count).project_sums(full_sums)

    def compute_betas(self, sums: SufficientStatistics) -> Floats:
        """Return (word_count, channel_count) estimates from the result of `compute_sums`."""
        inverse = GramDecomposition(sums.gram).compute_inverse(self._absolute_penalty)
        return inverse.astype(sums.cross.dtype) @ sums.cross

    def compute_t(self, channels: Ints | slice = slice(None)) -> Floats:
        """Return (word_count, channel_count) t values in `channels`; 0 for an inestimable word."""
        fit = LeastSquaresFit(self.compute_sums(channels), self._absolute_penalty)
        t = fit.compute_t().astype(self.cross.dtype, copy=False)
        t[~self.is_estimable] = 0
        return t

    @property
    def _absolute_penalty(self) -> float:
        return self.penalty * compute_penalty_unit(self.gram[: self.word_count, : self.word_count])


def compute_penalty_unit(gram: Floats) -> float:
    """Return the mean nonzero diagonal element of `gram`, which scales penalties to a model."""
    return float(np.trace(gram) / np.count_nonzero(gram.diagonal()))
