"""Detection of files that hold the same data under different names.

A copy would count as an independent run, repeat or participant, and inflate every test.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.recordings.source import Source, wrap_read_errors

MAX_LOADED_BYTES = 2**22
"""A larger file that cannot be streamed is first compared by a sample of its bytes."""
SAMPLE_BYTES = 2**16
MAX_COMPARED_CHANNELS = 50_000
MIN_DISTINCT_VALUES = 10
"""Files with fewer distinct values, such as blank trials, may be equal by coincidence."""


@dataclass(frozen=True)
class DataFile:
    """The data that one row of a recordings or runs sheet refers to."""

    source: Source
    variable: str | None = None
    volume_mask: Sequence[bool] | None = None
    """Which of the patterns that `source.read` yields are used. None means all."""

    def compute_sample_hash(self) -> object:
        """Return a value that is equal for copies and cheap to compute, but may collide."""
        path = self.source.path
        byte_count = path.stat().st_size
        is_cheap = self.source.is_streamed or byte_count <= MAX_LOADED_BYTES
        # With one file for each trial, reading every first volume would read all the data.
        if is_cheap and self.source.volume_count > 1:
            with wrap_read_errors(path):
                return hashlib.sha256(next(self._read_patterns()).data).digest()
        with path.open("rb") as file:
            is_gzip = file.read(2) == b"\x1f\x8b"
            # A gzip file ends with the CRC and the size of its content.
            file.seek(byte_count - 8 if is_gzip else byte_count // 2)
            return self.variable, hashlib.sha256(file.read(SAMPLE_BYTES)).digest()

    @cached_property
    def content_hash(self) -> bytes | None:
        """The hash of the used patterns, or None if they have too few distinct values."""
        digest, distinct_values = hashlib.sha256(), set[float]()
        with wrap_read_errors(self.source.path):
            for index, pattern in enumerate(self._read_patterns()):
                if self.volume_mask is None or self.volume_mask[index]:
                    digest.update(pattern.data)
                    if len(distinct_values) < MIN_DISTINCT_VALUES:
                        distinct_values.update(np.unique(pattern[np.isfinite(pattern)]).tolist())
        return digest.digest() if len(distinct_values) >= MIN_DISTINCT_VALUES else None

    def _read_patterns(self) -> Iterator[Floats]:
        """Yield each volume's float32 values in a fixed sample of the columns."""
        source = self.source
        column_count = source.grid.size if source.grid_indices is None else len(source.grid_indices)
        sample_size = min(column_count, MAX_COMPARED_CHANNELS)
        columns = np.linspace(0, column_count - 1, sample_size).round().astype(np.int64)
        for pattern in source.read(columns):
            yield np.ascontiguousarray(pattern, np.float32)


class DuplicateDetector:
    """Compares the files of one sheet. Only files whose samples collide are read in full."""

    def __init__(self) -> None:
        self._files_by_hash: dict[object, list[tuple[str, DataFile]]] = {}

    def add_files(self, participant: str, files: Iterable[DataFile]) -> None:
        """Register `files`, and raise `InputError` if one duplicates an earlier file."""
        for file in files:
            candidates = self._files_by_hash.setdefault(file.compute_sample_hash(), [])
            for other_participant, other in candidates:
                if file.content_hash and file.content_hash == other.content_hash:
                    raise InputError(
                        f"{file.source.path} holds the same data as {other.source.path} of "
                        f"participant {other_participant!r}. A copy would count as an independent "
                        "measurement. Remove one of the two rows, or correct its 'file'."
                    )
            candidates.append((participant, file))
