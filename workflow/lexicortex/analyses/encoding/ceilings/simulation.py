"""Each metric's score for a known signal, from simulated pairs of stimuli with fixed moments."""

import numpy as np

from lexicortex.analyses.encoding.ceilings.moments import Moments
from lexicortex.arrays import Floats
from lexicortex.constants import DECODING, RANK, RSA, TWO_VS_TWO
from lexicortex.metrics.geometry import compute_normalized_ranks

PAIR_COUNT = 2**15
"""Enough pairs for a Monte Carlo error under 0.003 in an accuracy."""


def simulate_noiseless_scores(moments: Moments) -> dict[str, float]:
    """Return the score of the noiseless signal with `moments`, by metric.

    A negative signal estimate scores as far below chance as its absolute value would above.
    """
    signal_magnitude, signal_sign = abs(moments.signal), np.sign(moments.signal)
    if not signal_magnitude:
        return {RANK: 0.5, TWO_VS_TWO: 0.5, DECODING: 0.5, RSA: 0}
    signal, noise = moments.estimate_signal_axis_variances()
    dimensions = max(min(signal_magnitude / signal, moments.noise / noise if noise else np.inf), 1)
    residual_noise = max(moments.noise - dimensions * noise, 0)
    residual_noise_squared = max(
        moments.noise_squared - dimensions * noise**2, residual_noise**2 / moments.voxel_count
    )
    residual_dimensions = (
        max(residual_noise**2 / residual_noise_squared, 1) if residual_noise else 1
    )

    rng = np.random.default_rng(0)
    within = _draw_normal_vectors(4, dimensions, rng)
    outside = _draw_normal_vectors(2, residual_dimensions, rng)
    true_patterns = np.concatenate(
        [within[:2] * np.sqrt(signal_magnitude / dimensions), 0 * outside], axis=1
    )
    error = np.concatenate(
        [within[2:] * np.sqrt(noise), outside * np.sqrt(residual_noise / residual_dimensions)],
        axis=1,
    )
    training_noise_ratio = np.sqrt(moments.training_noise / moments.noise) if moments.noise else 1
    (a, b), (test_a, test_b), (train_a, train_b) = (
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        for vectors in (
            true_patterns,
            true_patterns + error,
            true_patterns + training_noise_ratio * error,
        )
    )
    true_correlation = _compute_column_products(a, test_a)
    margins = {
        RANK: true_correlation - _compute_column_products(a, train_b),
        TWO_VS_TWO: true_correlation
        + _compute_column_products(b, test_b)
        - _compute_column_products(a, test_b)
        - _compute_column_products(b, test_a),
        DECODING: true_correlation - _compute_column_products(b, test_a),
    }
    scores = {
        name: 0.5 + signal_sign * np.sign(margin.round(12)).mean() / 2
        for name, margin in margins.items()
    }
    return scores | {
        RSA: signal_sign
        * compute_normalized_ranks(_compute_column_products(a, b))
        @ compute_normalized_ranks(_compute_column_products(train_a, train_b))
    }


def _draw_normal_vectors(vector_count: int, dimensions: float, rng: np.random.Generator) -> Floats:
    """Draw standard normal vectors with `dimensions` dimensions, which may be fractional.

    The result has shape (vector_count, vector_count, PAIR_COUNT): each vector in the coordinates
    that the vectors span (Bartlett's decomposition).
    """
    degrees_of_freedom = np.maximum(dimensions - np.arange(vector_count), 0)
    vectors = np.zeros((vector_count, vector_count, PAIR_COUNT))
    for row in range(vector_count):
        vectors[row, :row] = rng.normal(size=(row, PAIR_COUNT)) * np.sqrt(
            degrees_of_freedom[:row, None].clip(0, 1)
        )
        vectors[row, row] = np.sqrt(2 * rng.gamma(degrees_of_freedom[row] / 2, size=PAIR_COUNT))
    return vectors


def _compute_column_products(a: Floats, b: Floats) -> Floats:
    return np.einsum("dp,dp->p", a, b)
