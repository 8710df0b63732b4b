"""Reads selected channels of an array on disk in one pass, for any order of its axes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from lexicortex.arrays import Floats, Ints

BATCH_VALUE_COUNT = 2**22
"""The approximate number of values that are read at a time."""


def read_columns_in_batches(
    read_slice: Callable[[int, int], Floats],
    shape: Sequence[int],
    trial_axes: Sequence[int],
    channel_axes: Sequence[int],
    columns: Ints,
    chunk_size: int = 1,
) -> Floats:
    """Return the values of `columns` in every trial, shape (trial_count, len(columns)).

    Args:
        read_slice: Returns `array[start:stop]` for the arguments `start` and `stop`.
        shape: The array's shape.
        trial_axes: The axes that are flattened to trials, in C order as listed.
        channel_axes: The axes that are flattened to channels, likewise.
        columns: The flat channel indices to read.
        chunk_size: The storage chunk's length along the first axis. Slices are multiples of it.
    """
    coordinates = np.unravel_index(columns, [shape[axis] for axis in channel_axes])
    batch_size = max(BATCH_VALUE_COUNT // math.prod(shape[1:]) // chunk_size, 1) * chunk_size
    result = None
    for start in range(0, shape[0], batch_size):
        stop = min(start + batch_size, shape[0])
        source_index: list[slice | Ints] = [slice(None)] * len(trial_axes) + list(coordinates)
        target_index: list[slice | Ints] = [slice(None)] * (len(trial_axes) + 1)
        if 0 in trial_axes:
            target_index[trial_axes.index(0)] = slice(start, stop)
        else:
            first_coordinates = coordinates[channel_axes.index(0)]
            target_index[-1] = batch_columns = np.flatnonzero(
                (first_coordinates >= start) & (first_coordinates < stop)
            )
            if not len(batch_columns):
                continue
            source_index[len(trial_axes) :] = [
                indices[batch_columns] - (start if axis == 0 else 0)
                for axis, indices in zip(channel_axes, coordinates, strict=True)
            ]
        values = read_slice(start, stop).transpose(*trial_axes, *channel_axes)[tuple(source_index)]
        if result is None:
            result = np.empty([*(shape[axis] for axis in trial_axes), len(columns)], values.dtype)
        result[tuple(target_index)] = values
    assert result is not None, "`columns` is empty"
    return result.reshape(-1, len(columns))
