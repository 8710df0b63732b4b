"""Images with one volume (masks, atlases, contrasts), and their sampling on a recording's grid."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError
from lexicortex.recordings.formats.images import IMAGE_SUFFIX, open_image
from lexicortex.recordings.geometry import (
    UNNAMED_SURFACE,
    Grid,
    check_space,
    compute_voxel_sizes,
    format_shape,
)
from lexicortex.recordings.source import wrap_read_errors


@dataclass(frozen=True)
class SpatialMap:
    """An image with one value for each grid index."""

    path: Path
    grid: Grid
    values: Floats
    """Shape `grid.shape`."""
    labels: dict[int, str] = field(default_factory=dict)

    def sample(self, grid: Grid, grid_indices: Ints) -> Floats:
        """Return the nearest value to each of `grid_indices` in `grid`, or NaN outside the map."""
        if self.grid.matches(grid):
            return self.values[np.unravel_index(grid_indices, grid.shape)]
        if self.grid.affine is not None and grid.affine is not None:
            if not (self.grid.oriented and grid.oriented):
                raise InputError(
                    f"{self.path} is not on the recordings' grid, and cannot be aligned, since "
                    f"{'their' if self.grid.oriented else 'its'} header gives no orientation. "
                    "Save both on one grid."
                )
            return self._sample_voxels(
                np.linalg.inv(self.grid.affine), grid, grid.affine, grid_indices
            )
        if self.grid.parts and grid.parts:
            return self._sample_vertices(grid, grid_indices)
        if grid.names is not None:
            reason = "tables have no spatial coordinates. Give the recordings as images"
        elif grid.affine is None and not grid.parts:
            reason = "arrays have no spatial coordinates. Give them a 'reference' image"
        else:
            reason = f"it has {self.grid}, and they have {grid}. Project one onto the other"
        raise InputError(f"{self.path} cannot be aligned with the recordings: {reason}.")

    def _sample_voxels(
        self, inverse_affine: Floats, grid: Grid, affine: Floats, grid_indices: Ints
    ) -> Floats:
        # A point midway between two voxels is rounded independently of the file's axis directions.
        shifted_affine = affine.copy()
        shifted_affine[:3, 3] += 1e-3 * compute_voxel_sizes(affine).min()
        transform = (inverse_affine @ shifted_affine)[:3]
        voxels = (
            transform[:, :3] @ np.array(np.unravel_index(grid_indices, grid.shape))
            + transform[:, 3:]
        )
        voxels = np.rint(voxels).astype(np.int64)
        is_inside = ((voxels >= 0) & (np.array(self.grid.shape) > voxels.T).T).all(axis=0)
        values = np.full(len(grid_indices), np.nan)
        values[is_inside] = self.values[tuple(voxels[:, is_inside])]
        return values

    def _sample_vertices(self, grid: Grid, grid_indices: Ints) -> Floats:
        map_part_names = {name: name for name in grid.parts if name in self.grid.parts}
        if (
            len(grid.parts) == len(self.grid.parts) == 1
            and UNNAMED_SURFACE in grid.parts | self.grid.parts
        ):
            map_part_names = dict(zip(grid.parts, self.grid.parts, strict=True))
        if not map_part_names or any(
            grid.parts[name] != self.grid.parts[map_part_names[name]] for name in map_part_names
        ):
            raise InputError(
                f"{self.path} covers {self.grid}, but the recordings cover {grid}. They must "
                "share a mesh, and name the hemisphere in the file or its name (hemi-L, lh)."
            )
        values = np.full(len(grid_indices), np.nan)
        for name in map_part_names:
            vertices = grid_indices - grid.starts[name]
            is_inside = (vertices >= 0) & (vertices < grid.parts[name])
            values[is_inside] = self.values[
                self.grid.starts[map_part_names[name]] + vertices[is_inside]
            ]
        return values


def read_map(path: Path) -> SpatialMap:
    """Read an image with one volume. Grid indices that the file omits are NaN."""
    source = open_image(path)
    if source.volume_count != 1:
        raise InputError(
            f"{path}: it has {source.volume_count} volumes, but a mask, atlas or contrast must "
            "have one."
        )
    with wrap_read_errors(path):
        size = source.grid.size if source.grid_indices is None else len(source.grid_indices)
        (values,) = source.read(np.arange(size, dtype=np.min_scalar_type(size)))
    if source.grid_indices is not None:
        stored_values, values = values, np.full(source.grid.size, np.nan)
        values[source.grid_indices] = stored_values
    return SpatialMap(path, source.grid, values.reshape(source.grid.shape), source.labels)


RESAMPLING_BATCH_SIZE = 2**18
"""The number of grid indices that are resampled at a time, which bounds the memory."""


def read_mask_indices(path: Path, grid: Grid) -> tuple[Ints, list[str]]:
    """Return the sorted indices of `grid` where mask `path` is finite and nonzero, and notes."""
    mask = read_map(path) if IMAGE_SUFFIX.search(path.name) else _read_array_mask(path, grid)
    levels = np.unique(mask.values[_is_in_mask(mask.values)])
    if len(levels) > 1 and np.abs(levels - np.rint(levels)).max() > 1e-3:
        raise InputError(
            f"{path}: this is not a mask: it has {len(levels):,} values, from {levels[0]:.3g} to "
            f"{levels[-1]:.3g}. Threshold it, so that it is 1 inside and 0 outside."
        )
    notes = []
    if mask.grid.matches(grid):
        grid_indices = np.flatnonzero(_is_in_mask(mask.values))
    else:
        check_space(path, mask.grid.space, grid.space)
        starts = range(0, grid.size, RESAMPLING_BATCH_SIZE)
        batches = (
            np.arange(start, min(start + RESAMPLING_BATCH_SIZE, grid.size)) for start in starts
        )
        grid_indices = np.concatenate(
            [batch[_is_in_mask(mask.sample(grid, batch))] for batch in batches]
        )
        if grid.affine is not None:
            notes = [f"The mask {path} is on another grid, and was aligned through its affine."]
    if not len(grid_indices):
        reason = "it lies outside the recordings" if len(levels) else "it is 0 everywhere"
        raise InputError(f"{path}: the mask keeps nothing, since {reason}.")
    return grid_indices, notes


def _is_in_mask(values: Floats) -> Bools:
    return np.isfinite(values) & (values != 0)


def _read_array_mask(path: Path, grid: Grid) -> SpatialMap:
    """Read a mask from an array. It has no coordinates, so `grid` must be an array's too."""
    from lexicortex.recordings.formats.containers import ARRAY_SUFFIX, open_array

    if not ARRAY_SUFFIX.search(path.name) or grid.affine is not None or grid.names is not None:
        raise InputError(
            f"{path}: a mask must be an image, or an array for arrays that have no 'reference'."
        )
    values = open_array(path, None).read_all().squeeze()
    if values.shape != tuple(size for size in grid.shape if size > 1):
        raise InputError(
            f"{path}: the mask is {format_shape(values.shape)}, for recordings of {grid}."
        )
    return SpatialMap(path, grid, values.reshape(grid.shape))
