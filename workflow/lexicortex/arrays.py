"""Type aliases for NumPy arrays, and batching along an axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def make_batches(item_count: int, batch_size: int) -> list[slice]:
    """Split `range(item_count)` into consecutive slices of at most `batch_size` items."""
    return [
        slice(start, min(start + batch_size, item_count))
        for start in range(0, item_count, batch_size)
    ]


Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
