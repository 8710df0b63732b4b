"""Locates one numeric array in a NumPy, HDF5 or MATLAB file, without reading its values."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import h5py
import numpy as np
from numpy.lib import format as npy

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, check_exists, format_list, format_suggestion
from lexicortex.io import hdf5
from lexicortex.recordings.source import wrap_read_errors

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".hf5", ".he5", ".hd5")
ARRAY_SUFFIX = re.compile(
    rf"(\.npy|\.npz|\.mat|{'|'.join(map(re.escape, HDF5_SUFFIXES))})$", re.IGNORECASE
)
GLMSINGLE_VARIABLES = ("betasmd", "modelmd")
MATLAB_NUMERIC_CLASS = re.compile(r"double|single|logical|u?int\d+")


@dataclass(frozen=True)
class StoredArray:
    """An array on disk."""

    path: Path
    shape: tuple[int, ...]
    """The shape in the program that saved the array."""
    dtype: np.dtype[Any]
    open_values: Callable[[], AbstractContextManager[Any]]
    """Opens the values, to be sliced along the first axis, which varies slowest on disk."""
    transposed: bool = False
    """Whether `open_values` has the axes in reverse order."""

    def read_all(self) -> Floats:
        """Return all values, with shape `shape`."""
        with wrap_read_errors(self.path), self.open_values() as stored:
            return np.asarray(stored).T if self.transposed else np.asarray(stored)


def open_array(path: Path, variable: str | None) -> StoredArray:
    """Open the array named `variable` in `path`. `select_variable` gives the default."""
    check_exists(path)
    with wrap_read_errors(path):
        match path.suffix.lower():
            case ".npy":
                return _open_npy(path)
            case ".npz":
                return _open_npz(path, variable)
            case ".mat":
                return _open_matlab(path, variable)
        return _open_hdf5(path, variable)


def select_variable(path: Path, variable: str | None, names: Sequence[str]) -> str:
    """Return `variable`, which must be in `names`; by default the only name, or GLMsingle's."""
    if variable and variable in names:
        return variable
    if variable:
        raise InputError(
            f"{path}: it has no variable {variable!r}. {format_suggestion(variable, names)}"
        )
    if candidates := [name for name in names if name in GLMSINGLE_VARIABLES or len(names) == 1]:
        return candidates[0]
    raise InputError(
        f"{path}: it holds {format_list(names, 20) or 'nothing'}. Name the responses in the "
        "'variable' column of its row."
    )


def _read_npy_header(path: Path, file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return the shape, whether the order is Fortran's, and the dtype. Reject pickles."""
    if file.read(1) != b"\x80":  # the first byte of a pickle
        file.seek(0)
        is_version_1 = npy.read_magic(file) == (1, 0)
        header = (
            npy.read_array_header_1_0(file) if is_version_1 else npy.read_array_header_2_0(file)
        )
        if not header[2].hasobject:
            return header
    raise InputError(
        f"{path}: this is a pickle, which can run code when opened, so it is not read. If you "
        "trust it, save the array alone. For GLMsingle: np.save('betas.npy', "
        "np.load(FILE, allow_pickle=True).item()['betasmd']), or run it with wanthdf5=1."
    )


def _open_npy(path: Path) -> StoredArray:
    with path.open("rb") as file:
        shape, is_fortran_order, dtype = _read_npy_header(path, file)

    def open_values() -> AbstractContextManager[Any]:
        values = np.load(path, mmap_mode="r")
        return nullcontext(values.T if is_fortran_order else values)

    open_values()  # fails if the file is truncated
    return StoredArray(path, shape, dtype, open_values, is_fortran_order)


def _open_npz(path: Path, variable: str | None) -> StoredArray:
    with ZipFile(path) as archive:
        name = select_variable(
            path, variable, [name.removesuffix(".npy") for name in archive.namelist()]
        )
        with archive.open(f"{name}.npy") as file:
            shape, _, dtype = _read_npy_header(path, file)

    @contextmanager
    def open_values() -> Iterator[Floats]:
        with np.load(path) as archive:
            yield archive[name]

    return StoredArray(path, shape, dtype, open_values)


def _list_datasets(file: h5py.File) -> list[str]:
    names: list[str] = []
    for key, item in file.items():
        if isinstance(item, h5py.Dataset):
            names.append(key)
        elif item is not None and not key.startswith("#"):  # MATLAB's internal groups
            names += [f"{key}/{name}" for name in _list_datasets(item)]
    return names


def _open_hdf5(path: Path, variable: str | None) -> StoredArray:
    with hdf5.open_file(path) as file:
        name = select_variable(path, variable and variable.strip("/"), _list_datasets(file))
        shape, dtype, is_matlab = (
            file[name].shape,
            file[name].dtype,
            "MATLAB_class" in file[name].attrs,
        )

    @contextmanager
    def open_values() -> Iterator[h5py.Dataset]:
        with hdf5.open_file(path) as file:
            yield file[name]

    return StoredArray(path, shape[::-1] if is_matlab else shape, dtype, open_values, is_matlab)


def _open_matlab(path: Path, variable: str | None) -> StoredArray:
    from pymatreader import whosmat
    from scipy.io import loadmat

    variables = {name: (shape, matlab_class) for name, shape, matlab_class in whosmat(path)}
    root_name, *fields = (variable or "").split(".")
    root_name = select_variable(path, root_name or None, list(variables))
    shape, matlab_class = variables[root_name]
    if fields or not MATLAB_NUMERIC_CLASS.fullmatch(matlab_class):
        return _open_matlab_container(path, root_name, fields)
    if h5py.is_hdf5(path):
        return _open_hdf5(path, root_name)
    dtype = np.dtype(matlab_class.replace("logical", "uint8"))

    def open_values() -> AbstractContextManager[Any]:
        values = loadmat(path, variable_names=[root_name])[root_name]
        return nullcontext(values.astype(dtype, casting="same_kind", copy=False).T)

    return StoredArray(path, shape, dtype, open_values, True)


def _open_matlab_container(path: Path, root_name: str, fields: list[str]) -> StoredArray:
    """Load a struct's field, or a cell array, whose cells become the first axis."""
    from pymatreader import read_mat

    def load_values() -> Floats:
        value = read_mat(path, [root_name])[root_name]
        for name in fields:
            value = value[
                select_variable(path, name, list(value) if isinstance(value, dict) else [])
            ]
        name = ".".join([root_name, *fields])
        if isinstance(value, dict):
            raise InputError(
                f"{path}: {name!r} is a struct. In the 'variable' column, name one of its fields: "
                f"{format_list(f'{name}.{field}' for field in value)}."
            )
        if isinstance(value, list) and len({np.shape(cell) for cell in value}) > 1:
            raise InputError(f"{path}: the cells of {name!r} differ in size.")
        return np.asarray(value)

    values = load_values()
    return StoredArray(path, values.shape, values.dtype, lambda: nullcontext(load_values()))
