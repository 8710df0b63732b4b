"""Cholesky solution of a symmetric system at several penalties."""

import ctypes
from collections.abc import Callable

import numpy as np
import torch
from scipy.linalg import cython_lapack
from torch import Tensor

from lexicortex import compute
from lexicortex.errors import InputError


def solve_regularized(gram: Tensor, penalties: Tensor, rows: Tensor) -> Tensor:
    """Compute `rows (gram + λI)⁻¹` for each penalty λ.

    Args:
        gram: Shape (batch_size, n, n). Only the lower triangle is read.
        penalties: Shape (penalty_count,).
        rows: Shape (batch_size, row_count, n).

    Returns:
        Shape (batch_size, penalty_count, row_count, n).

    Raises:
        InputError: A regularized matrix is not numerically positive definite.
    """
    posv = _POSV[gram.dtype]
    if posv is None or compute.is_gpu(gram.device) or gram.shape[-1] < 32:
        regularized = gram[:, None] + torch.diag_embed(
            penalties[:, None].expand(-1, gram.shape[-1])
        )
        factor, status = torch.linalg.cholesky_ex(regularized)
        solution, failed = torch.cholesky_solve(rows[:, None].mT, factor).mT, bool(status.any())
    else:
        solution, failed = _solve_with_lapack(posv, gram, penalties, rows)
    if failed:
        raise InputError(
            f"The penalty {penalties.min():g} is too small to solve for with these features. "
            "Remove it from 'penalties'."
        )
    return solution


def _solve_with_lapack(
    posv: Callable[..., None], gram: Tensor, penalties: Tensor, rows: Tensor
) -> tuple[Tensor, bool]:
    """Return the solution and a failure flag. Avoids copies that take a third of torch's time."""
    solution = rows.to(gram.dtype)[:, None].repeat(1, len(penalties), 1, 1).contiguous()
    size, right_side_count = (
        ctypes.byref(ctypes.c_int(n)) for n in (gram.shape[-1], rows.shape[1])
    )
    status = ctypes.c_int()
    for matrix, item_solutions in zip(gram.numpy(), solution.numpy(), strict=True):
        original = np.asfortranarray(matrix)
        workspace = np.empty_like(original)
        diagonal = workspace.T.reshape(-1)[:: len(workspace) + 1]
        for penalty, right_side in zip(penalties.tolist(), item_solutions, strict=True):
            workspace[:] = original
            diagonal += penalty
            a, b = workspace.ctypes.data, right_side.ctypes.data
            posv(b"L", size, right_side_count, a, size, b, size, ctypes.byref(status))
            if status.value:
                return solution, True
    return solution, False


def _load_lapack_routine(name: str) -> Callable[..., None] | None:
    """Load a routine from SciPy's C interface, because its Python wrappers hold the GIL."""
    capsule, api = cython_lapack.__pyx_capi__[name], ctypes.pythonapi
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    get_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = get_name(("PyCapsule_GetName", api))(capsule)
    if not signature.startswith(b"void (char *, int *, int *,"):  # a build with 64-bit sizes
        return None
    address = get_address(("PyCapsule_GetPointer", api))(capsule, signature)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)


_POSV = {torch.float32: _load_lapack_routine("sposv"), torch.float64: _load_lapack_routine("dposv")}
