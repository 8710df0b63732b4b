"""Ridge regression as a linear map from training responses to held-out predictions.

The map depends only on the features, the rows and the penalty, so it serves every voxel,
participant and permutation.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from himalaya.backend import get_backend, set_backend

# The public solvers decompose again for each penalty, or make a square matrix for each voxel.
from himalaya.kernel_ridge._random_search import _decompose_kernel_ridge

from lexicortex.arrays import Floats, Ints

Bands = list[tuple[Floats, float]]
"""Arrays of shape (row_count, feature_count), each with its kernel weight. The weights sum to 1."""


@dataclass(frozen=True)
class RidgeOperator:
    """Predictions are `matrices[penalty_index] @ project_responses(y)`, plus the training mean."""

    projection: Floats | None
    """Shape (feature_count, train_count) in the primal form, and None in the dual form."""
    matrices: Floats
    """Shape (penalty_count, held_out_count, feature_count or train_count)."""

    def project_responses(self, centered_responses: Floats) -> Floats:
        return (
            centered_responses if self.projection is None else self.projection @ centered_responses
        )


@contextmanager
def set_numpy_backend() -> Iterator[None]:
    """himalaya's backend is global, and a caller's script may have chosen torch or a GPU."""
    previous_backend = get_backend()
    set_backend("numpy")
    try:
        yield
    finally:
        set_backend(previous_backend)


def build_ridge_operator(
    bands: Bands, train_indices: Ints, held_out_indices: Ints, penalties: Floats
) -> RidgeOperator:
    """Solve ridge regression from the rows `train_indices` to the rows `held_out_indices`.

    Args:
        bands: The features, which are z-scored on the training rows.
        train_indices: Shape (train_count,).
        held_out_indices: Shape (held_out_count,).
        penalties: Shape (penalty_count,), as multiples of the number of features.
    """
    scaled = [
        _scale_features(features, weight, train_indices, held_out_indices)
        for features, weight in bands
    ]
    train_features, held_out_features = (np.hstack(part) for part in zip(*scaled, strict=True))
    del scaled
    if not train_features.shape[1]:
        return RidgeOperator(
            train_features.T, np.zeros((len(penalties), len(held_out_indices), 0), np.float32)
        )
    # The primal form trades one product for all penalties against a narrower one for each.
    is_primal = (
        train_features.shape[1]
        * (1 / len(train_indices) + 1 / (len(penalties) * len(held_out_indices)))
        < 1
    )
    gram, cross_products = (
        (train_features.T @ train_features, held_out_features)
        if is_primal
        else (train_features @ train_features.T, held_out_features @ train_features.T)
    )
    matrices = np.empty((len(penalties), *cross_products.shape), np.float32)
    batches = _decompose_kernel_ridge(
        gram, penalties.astype(np.float32), cross_products, n_alphas_batch=1
    )
    for batch, penalty_indices in batches:
        matrices[penalty_indices] = batch
    return RidgeOperator(train_features.T if is_primal else None, matrices)


def _scale_features(
    features: Floats, weight: float, train_indices: Ints, held_out_indices: Ints
) -> tuple[Floats, Floats]:
    """Z-score on the training rows, and scale so that a row's squares sum to about `weight`."""
    train_features, held_out_features = features[train_indices], features[held_out_indices]
    mean = train_features.mean(axis=0, dtype=np.float64).astype(train_features.dtype)
    train_features -= mean
    held_out_features -= mean
    deviation = np.sqrt(
        np.einsum("rf,rf->f", train_features, train_features, dtype=np.float64)
        / (len(train_indices) - 1)
    )
    # A feature that varies only by rounding is constant. Scaling would amplify its held-out rows.
    magnitude = np.maximum(np.abs(mean), np.abs(held_out_features).max(axis=0, initial=0))
    if not (has_variance := deviation > 8 * np.finfo(train_features.dtype).eps * magnitude).all():
        train_features, held_out_features, deviation = (
            train_features[:, has_variance],
            held_out_features[:, has_variance],
            deviation[has_variance],
        )
    scale = (np.sqrt(weight / max(len(deviation), 1)) / deviation).astype(train_features.dtype)
    train_features *= scale
    held_out_features *= scale
    return train_features.astype(np.float32, copy=False), held_out_features.astype(
        np.float32, copy=False
    )
