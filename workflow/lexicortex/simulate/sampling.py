"""Random generators, smooth Gaussian fields and random linear maps for simulated data."""

import hashlib
from collections.abc import Iterator

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError


def create_rng(seed: int, *stream_key: object) -> np.random.Generator:
    """Return a generator for `seed` that is independent of those with any other `stream_key`."""
    key = int.from_bytes(hashlib.sha256(repr(stream_key).encode()).digest())
    return np.random.default_rng([seed, key])


BLOCK_VALUE_COUNT = 2**20
"""The approximate number of values that are generated at once."""


class SmoothNoise:
    """Gaussian fields with variance 1 in every voxel, also at the grid's edges."""

    def __init__(self, shape: tuple[int, ...], fwhm: float) -> None:
        """`shape` is z × y × x, and `fwhm` is in voxels."""
        self.shape = shape
        self.block_size = max(1, BLOCK_VALUE_COUNT // int(np.prod(shape)))
        self.kernels = []
        for size in shape:
            distance = np.subtract.outer(np.arange(size), np.arange(size))
            kernel = 0.5 ** ((2 * distance / fwhm) ** 2) if fwhm else np.eye(size)
            kernel[kernel < 1e-6] = 0  # or float32 products underflow, which is slow
            self.kernels.append(np.float32(kernel / np.linalg.norm(kernel, axis=1, keepdims=True)))

    def iter_blocks(
        self, volume_count: int, rng: np.random.Generator
    ) -> Iterator[tuple[slice, Floats]]:
        """Yield `volume_count` volumes in blocks: a slice, and an array of (size, z, y, x)."""
        (z, y, x), (kernel_z, kernel_y, kernel_x) = self.shape, self.kernels
        for start in range(0, volume_count, self.block_size):
            size = min(self.block_size, volume_count - start)
            white_noise = rng.standard_normal((size * z * y, x), np.float32)
            planes = kernel_y @ (white_noise @ kernel_x.T).reshape(-1, y, x)
            volumes = kernel_z @ planes.reshape(size, z, y * x)
            yield slice(start, start + size), volumes.reshape(size, z, y, x)


def compute_loadings(name: str, features: Floats) -> Floats:
    """Return L of shape (stimulus_count, stimulus_count): L @ white noise is linear in `features`.

    `features` is (stimulus_count, feature_count), and `name` identifies its model in errors. L is
    the square root of the z-scored features' kernel, so its size does not depend on feature_count.
    """
    varying = features[:, np.ptp(features, axis=0) > 0].astype(np.float64)
    if not varying.size:
        raise InputError(
            f"simulate.signal: {name!r} is the same for every stimulus, "
            "so it cannot be simulated. Choose another model."
        )
    scaled = (varying - varying.mean(axis=0)) / varying.std(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
    return (eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T
