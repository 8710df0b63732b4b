"""The variance of least-squares contrasts under autocorrelated noise of any smooth spectrum.

A contrast is a weighted sum of volumes, so its variance is the noise's power spectrum weighted by
that of the volume weights. The spectrum is estimated for each run and channel from the residuals'
discrete cosine transform (DCT), in overlapping bands whose centres are an octave apart.
"""

from collections.abc import Iterable

import numpy as np
from scipy.fft import dct
from scipy.linalg import orth
from scipy.special import stdtr

from lexicortex.arrays import Floats, make_batches
from lexicortex.design.nuisance import BATCH_ELEMENT_COUNT, project_out

BAND_RATIO = 2
"""The approximate ratio of adjacent bands' centre frequencies."""


class RunSpectrum:
    """One run's frequency bands, and their weights in each contrast's variance."""

    def __init__(
        self, design: Floats, nuisance_basis: Floats, whitening: Floats, readouts: Floats
    ) -> None:
        """Precompute the bands for a run.

        Args:
            design: (volume, condition), orthogonal to `nuisance_basis`.
            nuisance_basis: (volume, term), orthonormal.
            whitening: (condition, rank), which makes all runs' stacked designs orthonormal.
            readouts: (volume, contrast), the run's weights in the contrasts' effects.
        """
        self.design, self.design_basis = design, orth(design, 1e-8)
        nuisance_leverage = _compute_power(nuisance_basis).sum(axis=1)
        self.bands = _build_bands(len(design), max(int(np.argmax(nuisance_leverage < 0.5)), 1))
        leverage = nuisance_leverage + _compute_power(design @ whitening).sum(axis=1)
        # Dividing by the residuals' expected power in white noise removes the fit's bias.
        self.expected_power = np.maximum(1 - leverage, 1e-9)
        self.band_weights = self.bands @ _compute_power(readouts)
        self.band_weights /= (self.bands @ self.expected_power)[:, None]

    def summarize_residuals(self, values: Floats) -> tuple[Floats, Floats]:
        """Reduce cleaned (volume, channel) `values` to what `estimate_variance` needs.

        Returns:
            Their coordinates in `design_basis`, and the (band, channel) power of the remainder.
        """
        basis, bands = (matrix.astype(values.dtype) for matrix in (self.design_basis, self.bands))
        power = np.empty((len(bands), values.shape[1]))
        for batch in make_batches(values.shape[1], max(BATCH_ELEMENT_COUNT // len(values), 1)):
            power[:, batch] = bands @ _compute_power(project_out(basis, values[:, batch].copy()))
        return basis.T @ values, power

    def estimate_variance(
        self, coordinates: Floats, power: Floats, betas: Floats
    ) -> tuple[Floats, Floats]:
        """Return the run's part of each effect's variance, and half that estimate's variance.

        Both are (contrast, channel). `betas` are (condition, channel), fitted to all runs.
        """
        # The run's deviation from the common betas is noise too. With many conditions, it holds
        # most of the information about low frequencies.
        deviation = coordinates - self.design_basis.T @ self.design @ betas
        basis = dct(self.design_basis, axis=0, norm="ortho")
        power = power + [
            (deviation * ((basis.T * band) @ basis @ deviation)).sum(axis=0) for band in self.bands
        ]
        band_means = power / (self.bands @ self.expected_power)[:, None]
        overlap = (self.bands * self.expected_power) @ self.bands.T
        terms = (weights[:, None] * band_means for weights in self.band_weights.T)
        uncertainty = np.array([(term * (overlap @ term)).sum(axis=0) for term in terms])
        return self.band_weights.T @ power, uncertainty


def compute_p_values(
    effects: Floats, estimates: Iterable[tuple[Floats, Floats]], min_variance: Floats
) -> Floats:
    """Return two-sided p-values, with Satterthwaite's degrees of freedom.

    Args:
        effects: (contrast, channel).
        estimates: Each run's result of `RunSpectrum.estimate_variance`.
        min_variance: (contrast, channel), a lower bound on the effects' variance.
    """
    variance, uncertainty = sum((np.array(estimate) for estimate in estimates), np.zeros((2, 1, 1)))
    with np.errstate(invalid="ignore", divide="ignore"):
        t = effects / np.sqrt(np.maximum(variance, min_variance))
        return 2 * stdtr(variance**2 / uncertainty, -np.abs(t))


def _compute_power(values: Floats) -> Floats:
    return np.square(dct(values, axis=0, norm="ortho"))


def _build_bands(volume_count: int, first_index: int) -> Floats:
    """Return (band, frequency) weights that are triangular in log frequency and sum to 1.

    `first_index` is the lowest DCT coefficient that the drift terms leave in the data.
    """
    lowest, highest = np.log([first_index, volume_count])
    band_count = max(round((highest - lowest) / np.log(BAND_RATIO)), 1) + 1
    centres = np.linspace(lowest, highest, band_count)
    frequencies = np.log(np.arange(volume_count).clip(1))
    return np.array([np.interp(frequencies, centres, row) for row in np.eye(band_count)])
