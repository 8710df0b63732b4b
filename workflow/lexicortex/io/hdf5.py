"""Intermediate HDF5 files. Each has one writer, so locks, which fail on some clusters, are off."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from lexicortex.io.files import write_atomically


@contextmanager
def create_file(path: Path) -> Iterator[h5py.File]:
    """Yield a new HDF5 file, which replaces `path` atomically on success."""
    with (
        write_atomically(path) as partial_path,
        h5py.File(partial_path, "w", locking=False) as file,
    ):
        yield file


def open_file(path: Path) -> h5py.File:
    """Open an HDF5 file for reading, without locking."""
    access_properties = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access_properties.set_file_locking(False, False)
    access_properties.set_sieve_buf_size(
        4096
    )  # by default, each row of a chunk of voxels costs 64 KB
    return h5py.File(h5py.h5f.open(os.fsencode(path), h5py.h5f.ACC_RDONLY, access_properties))


def store_json(group: h5py.Group, name: str, value: object) -> None:
    """Store `value` as a JSON dataset, since HDF5 names cannot hold all of users' characters."""
    group[name] = json.dumps(value)


def load_json(group: h5py.Group, name: str) -> Any:
    return json.loads(group[name][()])
