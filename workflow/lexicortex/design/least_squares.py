"""Least squares and ridge regression from sufficient statistics, accumulated run by run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lexicortex.arrays import Bools, Floats
from lexicortex.design.nuisance import project_out

EIGENVALUE_TOLERANCE = 1e-10
"""An eigenvalue below this fraction of the largest is treated as 0."""


@dataclass(frozen=True)
class SufficientStatistics:
    """The sufficient statistics of a design X and data Y, after removing the nuisance terms."""

    gram: Floats
    """XᵀX, of shape (regressor_count, regressor_count)."""
    cross: Floats
    """XᵀY, of shape (regressor_count, channel_count)."""
    squares: Floats
    """Shape (channel_count,): the sum of squares of Y."""
    degrees_of_freedom: int
    """The number of volumes minus the number of nuisance terms."""

    def __add__(self, other: SufficientStatistics) -> SufficientStatistics:
        """Return the statistics of one fit to both runs, with separate nuisance terms."""
        return SufficientStatistics(
            self.gram + other.gram,
            self.cross + other.cross,
            self.squares + other.squares,
            self.degrees_of_freedom + other.degrees_of_freedom,
        )


def compute_run_statistics(design: Floats, cleaned: Floats, basis: Floats) -> SufficientStatistics:
    """Return one run's sufficient statistics.

    Args:
        design: Shape (volume_count, regressor_count). It is not modified.
        cleaned: Shape (volume_count, channel_count), with `basis` already projected out.
        basis: The orthonormal nuisance basis, of shape (volume_count, term_count).
    """
    design = project_out(basis, design.astype(np.float64))
    nonzero_columns = np.flatnonzero(design.any(axis=0))  # a run has only some of the regressors
    cross = np.zeros((design.shape[1], cleaned.shape[1]), cleaned.dtype)
    cross[nonzero_columns] = design[:, nonzero_columns].T.astype(cleaned.dtype) @ cleaned
    squares = np.einsum("tc,tc->c", cleaned, cleaned).astype(np.float64)
    return SufficientStatistics(design.T @ design, cross, squares, len(design) - basis.shape[1])


class GramDecomposition:
    """The nonzero eigenvalues and eigenvectors of XᵀX, reusable for any channel and penalty."""

    def __init__(self, gram: Floats) -> None:
        values, vectors = np.linalg.eigh(gram)
        is_nonzero = values > EIGENVALUE_TOLERANCE * values.max()
        self.values: Floats = values[is_nonzero]
        self.vectors: Floats = vectors[:, is_nonzero]

    @property
    def rank(self) -> int:
        return len(self.values)

    def compute_inverse(self, penalty: float = 0) -> Floats:
        """Return (XᵀX + penalty)⁻¹ on the design's span. Its product with XᵀY is the betas."""
        return self.vectors / (self.values + penalty) @ self.vectors.T

    def find_estimable(self, contrasts: Floats) -> Bools:
        """Return whether each row of `contrasts` (contrast_count, regressor_count) is estimable."""
        null_components = contrasts - contrasts @ self.vectors @ self.vectors.T
        return np.linalg.norm(null_components, axis=1) < 1e-5 * np.linalg.norm(contrasts, axis=1)


class LeastSquaresFit:
    """A ridge fit or, with `penalty=0`, the minimum-norm least-squares fit."""

    def __init__(self, sums: SufficientStatistics, penalty: float = 0) -> None:
        self.sums, self.design = sums, GramDecomposition(sums.gram)
        self.penalised_values = self.design.values + penalty
        self.shrinkage = self.design.values / self.penalised_values
        self.rotated_cross = self.design.vectors.T @ sums.cross

    @property
    def degrees_of_freedom(self) -> float:
        """The residuals' degrees of freedom."""
        return self.sums.degrees_of_freedom - float((self.shrinkage * (2 - self.shrinkage)).sum())

    @cached_property
    def residual_squares(self) -> Floats:
        """Each channel's residual sum of squares."""
        weights = (2 - self.shrinkage) / self.penalised_values
        explained = np.einsum("k,kc,kc->c", weights, self.rotated_cross, self.rotated_cross)
        return np.maximum(self.sums.squares - explained, 0)

    def compute_effects(self, contrasts: Floats | None = None) -> Floats:
        """Return the effects (contrast_count, channel_count), or the betas if `contrasts` is None.

        `contrasts` has shape (contrast_count, regressor_count).
        """
        return self._compute_readout(contrasts) @ self.rotated_cross

    def compute_t(self, contrasts: Floats | None = None) -> Floats:
        """Return the effects divided by their standard errors: NaN for all-zero inputs."""
        readout = self._compute_readout(contrasts)
        with np.errstate(invalid="ignore", divide="ignore"):
            readout /= np.sqrt(readout**2 @ self.design.values)[:, None]
            return (
                readout
                @ self.rotated_cross
                / np.sqrt(self.residual_squares / self.degrees_of_freedom)
            )

    def _compute_readout(self, contrasts: Floats | None) -> Floats:
        vectors = self.design.vectors
        return (vectors if contrasts is None else contrasts @ vectors) / self.penalised_values
