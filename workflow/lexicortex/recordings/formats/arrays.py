"""Opens arrays that have no image header: resolves their axes, and aligns them to a grid."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError, format_suggestion
from lexicortex.recordings.formats.chunked_reader import read_columns_in_batches
from lexicortex.recordings.formats.containers import HDF5_SUFFIXES, open_array
from lexicortex.recordings.formats.images import IMAGE_SUFFIX, open_image, with_hemisphere
from lexicortex.recordings.geometry import Grid, format_shape
from lexicortex.recordings.maps import read_mask_indices
from lexicortex.recordings.source import Source
from lexicortex.sheets.recordings import Recording

AXIS_SPELLINGS = {
    "trial": ("trial", "trials", "stimulus", "stimuli", "volume", "volumes", "time", "t"),
    "repeat": ("repeat", "repeats"),
    "voxel": ("voxel", "voxels", "channel", "channels", "vertex", "vertices"),
    "x": ("x", "i"),
    "y": ("y", "j"),
    "z": ("z", "k"),
}
AXIS_BY_SPELLING = {
    spelling: axis for axis, spellings in AXIS_SPELLINGS.items() for spelling in spellings
}
AXES_EXAMPLES = "such as 'trial voxel', 'x y z trial' or 'stimulus repeat voxel'"


def resolve_axes(
    path: Path, shape: tuple[int, ...], axes_cell: str | None, trial_count: int | None
) -> dict[str, int | None]:
    """Return each named axis's index in `shape`, or None for a singleton that MATLAB dropped.

    Args:
        path: The array's file, for error messages.
        shape: The array's shape.
        axes_cell: The sheet's `axes` cell. If it is None, `trial_count` must determine the axes.
        trial_count: The expected length of the trial axis, if it is known.
    """
    nonsingleton_axes = [axis for axis, size in enumerate(shape) if size > 1]
    names = (
        _parse_axes(path, axes_cell)
        if axes_cell
        else _infer_axes(path, shape, nonsingleton_axes, trial_count)
    )
    if len(names) >= len(shape):
        indices: list[int | None] = [*range(len(shape)), *[None] * (len(names) - len(shape))]
    else:
        indices = list(nonsingleton_axes)
    dropped = {name for name, index in zip(names, indices, strict=False) if index is None}
    if len(names) != len(indices) or dropped - {"trial", "repeat"}:
        raise InputError(
            f"{path}: the array is {format_shape(shape)}, but 'axes' names {len(names)}: "
            f"{axes_cell!r}."
        )
    return dict(zip(names, indices, strict=True))


def _parse_axes(path: Path, axes_cell: str) -> list[str]:
    words = re.findall(r"[a-z]+", axes_cell.lower().replace("xyz", "x y z"))
    if len(words) > 2 and set(words[1::2]) == {"x"}:  # trial x voxel
        words = words[::2]
    for word in words:
        if word not in AXIS_BY_SPELLING:
            raise InputError(
                f"{path}: no axis is called {word!r}. {format_suggestion(word, AXIS_BY_SPELLING)}"
            )
    names = [AXIS_BY_SPELLING[word] for word in words]
    channels = set(names) - {"trial", "repeat"}
    if len(set(names)) < len(names) or channels not in ({"voxel"}, {"x", "y", "z"}):
        raise InputError(
            f"{path}: 'axes' is {axes_cell!r}. It must name each axis once, with 'voxel' or all "
            f"of x, y and z among them, {AXES_EXAMPLES}."
        )
    return names


def _infer_axes(
    path: Path, shape: tuple[int, ...], nonsingleton_axes: list[int], trial_count: int | None
) -> list[str]:
    sizes = [shape[axis] for axis in nonsingleton_axes]
    channels = {1: ["voxel"], 3: ["x", "y", "z"]}.get(len(sizes) - (trial_count != 1))
    if channels and trial_count == 1:
        return channels
    if channels and trial_count and sizes.count(trial_count) == 1:
        if sizes[0] == trial_count:
            return ["trial", *channels]
        if sizes[-1] == trial_count:
            return [*channels, "trial"]
    count_clause = f", for {trial_count} trials" if trial_count else ""
    raise InputError(
        f"{path}: the array is {format_shape(shape)}{count_clause}. Say what its axes are in "
        f"the 'axes' column of its row, {AXES_EXAMPLES}."
    )


VOXEL_ORDERS = {"numpy": "NumPy's order (z fastest)", "matlab": "MATLAB's order (x fastest)"}


def align_to_reference(source: Source, row: Recording) -> Source:
    """Return `source` on the grid of the `reference` of `row` or, for a voxel list, its `mask`."""
    is_voxel_list = source.grid.size == max(source.grid.shape)
    mask = row.mask if row.mask and IMAGE_SUFFIX.search(row.mask.name) else None
    reference = row.reference or (mask if is_voxel_list else None)
    if reference is None:
        return source
    image = open_image(reference)
    grid, voxel_count = image.grid, source.grid.size
    if source.grid.shape == grid.shape:
        return replace(source, grid=grid)
    if not is_voxel_list:
        raise InputError(
            f"{row.file}: its grid is {format_shape(source.grid.shape)}, but that of the "
            f"reference {reference} is {format_shape(grid.shape)}. Check the order of 'axes'."
        )
    if image.grid_indices is not None and voxel_count == len(image.grid_indices):
        return replace(source, grid=grid, grid_indices=image.grid_indices)
    grid_indices = (
        np.arange(voxel_count)
        if voxel_count == grid.size
        else read_mask_indices(mask or reference, grid)[0]
    )
    if len(grid_indices) != voxel_count:
        raise InputError(
            f"{row.file}: it has {voxel_count:,} voxels, but {mask or reference} keeps "
            f"{len(grid_indices):,} of {grid.size:,}. Give the mask with which the array was "
            "made, and check 'axes'."
        )
    if len(grid.shape) == 1:
        return replace(source, grid=grid, grid_indices=grid_indices)
    return _apply_voxel_order(source, row, grid, grid_indices)


def _apply_voxel_order(source: Source, row: Recording, grid: Grid, grid_indices: Ints) -> Source:
    """Apply NumPy's or MATLAB's order of a mask's voxels. The file suffix gives the default."""
    fortran_indices = np.ravel_multi_index(
        np.unravel_index(grid_indices, grid.shape), grid.shape, order="F"
    )
    indices_by_order = {"numpy": grid_indices, "matlab": grid_indices[np.argsort(fortran_indices)]}
    order = row.voxel_order or ("matlab" if row.file.suffix.lower() == ".mat" else "numpy")
    (other,) = indices_by_order.keys() - {order}

    def read(columns: Ints) -> Iterator[Floats]:
        for index, values in enumerate(source.read(columns)):
            if index == 0 and _is_smoother(
                values, grid, indices_by_order[other][columns], indices_by_order[order][columns]
            ):
                raise InputError(
                    f"{row.file}: its voxels form a smoother image in {VOXEL_ORDERS[other]} "
                    f"than in {VOXEL_ORDERS[order]}. State the order in the 'voxel_order' column "
                    f"of its row: probably '{other}'."
                )
            yield values

    notes = [f"The arrays' voxels were placed on the grid in {VOXEL_ORDERS[order]}."]
    reader = source.read if row.voxel_order else read
    return replace(
        source, grid=grid, grid_indices=indices_by_order[order], read=reader, notes=notes
    )


def _is_smoother(values: Floats, grid: Grid, indices: Ints, other_indices: Ints) -> bool:
    """Return whether `values` are significantly smoother at `indices` than at `other_indices`."""
    ranks = np.where(np.isfinite(values), np.unique(values, return_inverse=True)[1], np.nan)

    def compute_roughness(grid_indices: Ints) -> float:
        volume = np.full(grid.shape, np.nan, np.float32)
        volume.flat[grid_indices] = ranks
        differences = np.abs(
            np.concatenate([np.diff(volume, axis=axis).ravel() for axis in range(3)])
        )
        differences = differences[np.isfinite(differences)]
        return float(differences.mean()) if len(differences) > 100 else np.nan

    return compute_roughness(indices) < min(0.97, 1 - 4 / len(values) ** 0.5) * compute_roughness(
        other_indices
    )


def open_array_source(row: Recording, trial_count: int | None) -> Source:
    """Open the array of `row`. If it has no `axes`, they are inferred from `trial_count`."""
    array = open_array(row.file, row.variable)
    axis_indices = resolve_axes(row.file, array.shape, row.axes, trial_count)
    axes = {name: index for name, index in axis_indices.items() if index is not None}
    sizes = {name: array.shape[index] for name, index in axes.items()}
    # Plain HDF5 does not record whether MATLAB wrote it, and the MNI grid fits both axis orders.
    has_unknown_order = row.file.suffix.lower() in HDF5_SUFFIXES and not array.transposed
    is_reversible = "x" in sizes and sizes["x"] == sizes["z"] and not axes.get("trial")
    if row.reference and not row.axes and has_unknown_order and is_reversible:
        raise InputError(
            f"{row.file}: the array is {format_shape(array.shape)}, so x and z cannot be told "
            "apart. In the 'axes' column of its row, write 'trial x y z', or 'trial z y x' if "
            "MATLAB's h5write saved it."
        )
    last_axis = len(array.shape) - 1
    stored_axes = {
        name: last_axis - index if array.transposed else index for name, index in axes.items()
    }
    channel_axis_names = [name for name in ("voxel", "x", "y", "z") if name in axes]
    channel_axes = [stored_axes[name] for name in channel_axis_names]
    trial_axes = [stored_axes[name] for name in ("trial", "repeat") if name in axes]
    trial_axes += [
        axis for axis in range(last_axis + 1) if axis not in stored_axes.values()
    ]  # of length 1

    def read(columns: Ints) -> Floats:
        with array.open_values() as values:
            chunk_size = (getattr(values, "chunks", None) or [1])[0]
            return read_columns_in_batches(
                lambda start, stop: np.asarray(values[start:stop]),
                values.shape,
                trial_axes,
                channel_axes,
                columns,
                chunk_size,
            )

    grid = Grid(tuple(sizes[name] for name in channel_axis_names))
    source = Source(row.file, grid, sizes.get("trial", 1), array.dtype, read)
    source = align_to_reference(replace(source, repeat_count=sizes.get("repeat", 1)), row)
    if source.grid.affine is None:
        return with_hemisphere(source, row.stimulus, row.variable)
    return source
