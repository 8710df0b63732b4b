"""Device selection, matrix products, batch sizes and threading for torch computations."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from lexicortex.arrays import make_batches
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.execution.thread_pool import map_in_order


def select_device(name: str) -> torch.device:
    """Return the device for a study's `device` setting: `auto`, `cpu` or `cuda`."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("'device: cuda' requires a GPU, but torch finds none. Use 'device: auto'.")
    return torch.device(name)


CACHE_BYTES = 2**21
"""The size of a working set that stays in the cache of one CPU core."""
MEMORY_BYTES = 2**28
"""The memory budget of one CPU core for ridge operators."""

# MKL, torch's default on x86, multiplies at half speed on AMD processors. oneDNN (float32 only) and
# NumPy's OpenBLAS are fast on all x86 processors.
_IS_X86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
_ONEDNN_LINEAR = getattr(torch.ops.mkldnn, "_linear_pointwise", None)


def multiply_transposed(left: Tensor, right: Tensor) -> Tensor:
    """Compute `left @ right.mT` with the fastest available backend.

    Args:
        left: Shape (..., m, k).
        right: Shape (n, k), or (batch_size, n, k) for one matrix per item of `left`.

    Returns:
        Shape (..., m, n).
    """
    matrix_count = len(right) if right.ndim > 2 else 1
    is_small = left.numel() * right.shape[-2] <= matrix_count * 2**19
    if is_small or is_gpu(left.device) or not _IS_X86:
        return left @ right.mT
    if right.ndim > 2:
        return torch.stack([multiply_transposed(*pair) for pair in zip(left, right, strict=True)])
    if _ONEDNN_LINEAR and left.dtype == torch.float32:
        return _ONEDNN_LINEAR(left, right, None, "none", [], "")
    product = left.flatten(0, -2).numpy() @ right.numpy().T
    return torch.from_numpy(product).unflatten(0, left.shape[:-1])


def get_batch_size(device: torch.device, item_bytes: int, cpu_budget_bytes: int) -> int:
    """Return how many items of `item_bytes` fit in the memory budget, and at least 1.

    The budget is `cpu_budget_bytes` on a CPU, and an eighth of the free memory on a GPU.
    """
    budget = _get_gpu_memory_budget(device) if is_gpu(device) else cpu_budget_bytes
    return max(budget // max(item_bytes, 1), 1)


def get_permutation_batch_size(device: torch.device, item_bytes: int) -> int:
    """Return the batch size for permutations that take `item_bytes` each.

    On a CPU it divides 10, the granularity at which permutations are split into jobs. A
    permutation's index in its batch, and hence its rounding, is then independent of that split.
    """
    max_size = get_batch_size(device, item_bytes, MEMORY_BYTES)
    return max_size if is_gpu(device) else max(size for size in (1, 2, 5, 10) if size <= max_size)


def split_column_bands(device: torch.device, column_count: int, feature_count: int) -> list[slice]:
    """Return column slices for computing a Gram matrix without most of its upper triangle.

    The matrix has `column_count` columns, and is a product over `feature_count` features.
    """
    band_size = max(48 if feature_count > 1000 else 112, column_count // 128 * 16)
    return make_batches(column_count, column_count if is_gpu(device) else band_size)


def is_gpu(device: torch.device) -> bool:
    return device.type != "cpu"


@cache
def _get_gpu_memory_budget(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0] // 8


def map_folds[Result](
    function: Callable[[int], Result], fold_count: int, device: torch.device
) -> Iterator[Result]:
    """Yield `function(fold_index)` for each fold in order, using torch's number of threads.

    Each fold runs on one thread. That is faster than parallelizing small matrix products, and makes
    the rounding, and hence the results, independent of the number of cores.
    """
    thread_count = torch.get_num_threads()
    worker_count = 1 if is_gpu(device) else thread_count
    results = map_in_order(
        function, range(fold_count), worker_count, partial(torch.set_num_threads, 1)
    )
    try:
        with threadpool_limits(1, "blas"):
            yield from log_progress(results, fold_count, "folds")
    finally:
        torch.set_num_threads(thread_count)
