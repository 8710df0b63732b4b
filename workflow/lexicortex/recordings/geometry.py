"""Grids of voxels, vertices or named channels, their anatomical spaces, and subsets of them."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.io import hdf5

UNNAMED_SURFACE = "surface"
"""The name of a surface whose file does not identify its structure."""


@dataclass(frozen=True)
class Grid:
    """All the voxels, vertices or named channels for which a file can have values."""

    shape: tuple[int, ...]
    affine: Floats | None = None
    space: str | None = None
    parts: dict[str, int] = field(default_factory=dict)
    """For surfaces: the size of each structure. They are concatenated along `shape`."""
    names: list[str] | None = None
    """For tables: the channels' names."""
    oriented: bool = True
    """False if the header gives no orientation, so that `affine` is a default."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def starts(self) -> dict[str, int]:
        """The first grid index of each part."""
        sizes = list(self.parts.values())
        return {name: sum(sizes[:i]) for i, name in enumerate(self.parts)}

    def matches(self, other: Grid) -> bool:
        """Return whether equal indices in `other` are the same point, within 0.01 voxels."""
        if (self.shape, self.parts, self.names) != (other.shape, other.parts, other.names):
            return False
        if self.affine is None or other.affine is None:
            return self.affine is other.affine
        shift = np.abs(self.affine - other.affine)[:3] @ [*self.shape, 1]
        return bool(shift.max() < 0.01 * compute_voxel_sizes(self.affine).min())

    def __str__(self) -> str:
        if self.parts:
            return ", ".join(f"{name} ({size})" for name, size in self.parts.items())
        if self.affine is None:
            return f"{format_shape(self.shape)} channels"
        affine = (self.affine[:3].round(3) + 0).tolist()
        return f"{format_shape(self.shape)} voxels with the affine {affine}"


def compute_voxel_sizes(affine: Floats) -> Floats:
    """Return the voxel's edge lengths, shape (3,), from `affine`, shape (4, 4)."""
    return np.linalg.norm(affine[:3, :3], axis=0)


def format_shape(shape: tuple[int, ...]) -> str:
    """Return `shape` as text, such as `6 × 5 × 4`."""
    return " × ".join(map(str, shape))


SPACE_PATTERNS = {
    "MNI": r"(mni|icbm).*",
    "Talairach": r"tal|talairach.*|tlrc|tt_.*",
    "native": r"native|scanner|orig|anat|t1w|func|individual|subject|fsnative",
}
TEMPLATE_SPACES = {"MNI": "mni", "Talairach": "talairach"}
"""The spaces in which participants' brains are aligned, with their NIfTI codes."""
MNI_BOUNDING_BOXES = (
    ((-90, -126, -72), (90, 90, 108)),  # MNI152NLin6Asym, as in FSL
    ((-96, -132, -78), (96, 96, 114)),  # MNI152NLin2009c
    ((-98, -134, -72), (98, 98, 116)),  # MNI152NLin2009a
    ((-78, -112, -70), (78, 76, 85)),  # SPM12's default
)
"""The minimum and maximum coordinates of the voxel centres, in mm."""


def normalize_space_name(space: str | None) -> str | None:
    """Return the canonical name of the family of `space`, or None if `space` is unspecified."""
    name = (space or "").strip().casefold()
    if name in ("", "unknown", "aligned", "template", "n/a"):
        return None
    return next((key for key, names in SPACE_PATTERNS.items() if re.fullmatch(names, name)), name)


def infer_atlas_space(atlas_grid: Grid, recording_grid: Grid) -> str | None:
    """Return the space in an atlas's header or, failing that, "MNI" if it has a template's extent.

    The extent is no evidence if the recordings have the same grid: both may be resampled to it.
    """
    if atlas_grid.space or atlas_grid.affine is None or atlas_grid.matches(recording_grid):
        return atlas_grid.space
    corners = atlas_grid.affine[:3] @ np.array(
        [[0, size - 1] for size in atlas_grid.shape] + [[1, 1]]
    )
    errors = np.abs(np.sort(corners).T - MNI_BOUNDING_BOXES).max(axis=(1, 2))
    tolerance = min(float(compute_voxel_sizes(atlas_grid.affine).max()), 3) + 1e-3
    return "MNI" if errors.min() <= tolerance else None


def check_space(path: Path, space: str | None, recording_space: str | None) -> None:
    """Raise `InputError` if the image `path`, in `space`, is not in `recording_space`."""
    if space and recording_space and space != recording_space:
        raise InputError(
            f"{path} is in {space} space, but the recordings are in {recording_space} space, so "
            "it would select the wrong voxels. Warp one to the other. If a header is wrong, state "
            "the true 'space' in the recordings or runs sheet, or in the study's regions."
        )


@dataclass(frozen=True)
class Geometry:
    """A `Grid`, and the indices of the channels that are stored."""

    shape: tuple[int, ...]
    """The voxel grid, or the number of channels or vertices. `affine` gives its coordinates."""
    index: Ints
    """Shape (channel_count,): each stored channel's flat C-order index into `shape`, ascending."""
    affine: Floats | None = None
    space: str | None = None
    parts: dict[str, int] = field(default_factory=dict)
    names: list[str] | None = None

    @property
    def grid(self) -> Grid:
        return Grid(self.shape, self.affine, self.space, self.parts, self.names)

    def save(self, group: h5py.Group) -> None:
        """Write the geometry to the empty HDF5 `group`."""
        group["index"] = self.index
        hdf5.store_json(group, "about", [self.shape, self.space, self.parts, self.names])
        if self.affine is not None:
            group["affine"] = self.affine

    @classmethod
    def load(cls, group: h5py.Group) -> Geometry:
        """Read the geometry that `save` wrote to `group`."""
        shape, space, parts, names = hdf5.load_json(group, "about")
        affine = group["affine"][()] if "affine" in group else None
        return cls(tuple(shape), group["index"][()], affine, space, parts, names)
