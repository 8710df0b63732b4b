"""The interface that the readers of all formats return."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.recordings.geometry import Grid, normalize_space_name


@dataclass(frozen=True)
class Source:
    """A recording file's layout, with a function that reads its values on demand."""

    path: Path
    """The file that holds the values."""
    grid: Grid
    volume_count: int
    """The number of volumes, not counting an axis of repeats."""
    dtype: np.dtype[Any]
    read: Callable[[Ints], Iterable[Floats]]
    """Yields each volume's values in the requested columns, with its repeats consecutive."""
    grid_indices: Ints | None = None
    """Each column's index into `grid`. None if the columns are the whole grid, in C order."""
    repeat_count: int = 1
    """The length of an array's axis of repeats."""
    stimuli: Sequence[str | None] | None = None
    """Each volume's id if the file names them, with None for a volume that is not a response."""
    labels: dict[int, str] = field(default_factory=dict)
    """The names of the values, in a label file."""
    simulated: bool = False
    notes: Sequence[str] = ()
    tr: float | None = None
    """The seconds between volumes, if the header gives them."""
    volume_subsets: Sequence[Sequence[bool]] = ()
    """Masks of the volumes that a trials sheet may describe instead of all, by preference."""
    is_streamed: bool = False
    """Whether `read` yields the first volume without reading the others."""

    def __post_init__(self) -> None:
        if self.dtype.kind not in "buif":
            raise InputError(f"{self.path}: it holds {self.dtype} values, not real numbers.")
        if not (self.volume_count and self.repeat_count and self.grid.size):
            raise InputError(f"{self.path}: it holds no values.")

    def with_space(self, space: str | None) -> Source:
        """Return the source with the sheet's `space`, if any, instead of the header's."""
        return (
            replace(self, grid=replace(self.grid, space=normalize_space_name(space)))
            if space
            else self
        )

    def get_columns(self, grid_indices: Ints) -> Ints:
        """Return the columns of `grid_indices`, all of which the file must contain."""
        if self.grid_indices is None:
            return grid_indices
        order = np.argsort(self.grid_indices)
        return order[np.searchsorted(self.grid_indices, grid_indices, sorter=order)]


@contextmanager
def wrap_read_errors(path: Path) -> Iterator[None]:
    """Convert a reader's exception to an `InputError` that names `path`.

    Libraries raise many exception types for a damaged file.
    """
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"{path}: the file cannot be read ({reason}). It may be damaged or truncated, or not "
            "in the format that its name implies."
        ) from error
