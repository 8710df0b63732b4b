"""Centering and z-scoring with the statistics of the training rows, for arrays and tensors."""

from typing import Any

from lexicortex.arrays import Ints


def center_on_training[Array](values: Array, train_indices: Ints) -> Array:
    """Return a copy of `values` (row_count, column_count) minus the mean of the training rows.

    A column that is constant in the training rows is exactly 0 there.
    """
    array: Any = values
    centered = array - array[train_indices[0]]
    centered -= centered[train_indices].mean(0)
    return centered


def standardize_on_training[Array](values: Array, train_indices: Ints) -> Array:
    """Return a copy of `values` (row_count, column_count) as z-scores of the training rows.

    The variance has n − 1 in its denominator. A column that is constant in the training rows
    becomes 0 in every row.
    """
    centered: Any = center_on_training(values, train_indices)
    squares = centered[train_indices]
    squares *= squares
    variance = squares.sum(0) / (len(train_indices) - 1)
    centered *= (variance > 0) / (variance + (variance == 0)) ** 0.5
    return centered
