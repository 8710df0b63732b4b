"""Surface files: GIFTI and CIFTI."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.cifti2.cifti2_axes import BrainModelAxis, LabelAxis, ParcelsAxis, SeriesAxis
from nibabel.gifti.gifti import GiftiImage
from nibabel.nifti1 import intent_codes

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.recordings.formats.chunked_reader import read_columns_in_batches
from lexicortex.recordings.geometry import UNNAMED_SURFACE, Grid
from lexicortex.recordings.source import Source

GIFTI_STRUCTURE_KEY = "AnatomicalStructurePrimary"


def open_gifti(path: Path, image: Any) -> Source:
    """Open the loaded GIFTI `image`. `read` parses `path` again, to retain no values."""
    intents = {intent_codes.label[array.intent] for array in image.darrays}
    if not image.darrays or intents & {"pointset", "triangle", "node index"}:
        raise InputError(f"{path}: expected a value for every vertex, not a mesh or a sparse file.")
    sizes = {len(array.data) for array in image.darrays}
    if len(sizes) > 1:
        raise InputError(f"{path}: its arrays differ in their number of vertices: {sorted(sizes)}.")
    size = sizes.pop()
    structure = image.meta.get(GIFTI_STRUCTURE_KEY) or image.darrays[0].meta.get(
        GIFTI_STRUCTURE_KEY
    )
    is_supported = structure in ("CortexLeft", "CortexRight", "Cerebellum")
    part = (
        _format_structure_name(BrainModelAxis.to_cifti_brain_structure_name(structure))
        if is_supported
        else UNNAMED_SURFACE
    )

    def read(columns: Ints) -> Iterator[Floats]:
        for array in GiftiImage.from_filename(path).darrays:
            yield from array.data.reshape(size, -1)[columns].T

    return Source(
        path,
        Grid((size,), parts={part: size}),
        sum(array.data.size for array in image.darrays) // size,
        np.result_type(*{array.data.dtype for array in image.darrays}),
        read,
        labels={label.key: getattr(label, "label", "") for label in image.labeltable.labels},
    )


def open_cifti(path: Path, image: Any) -> Source:
    """Open the CIFTI `image` that was loaded from `path`."""
    maps, channels = (image.header.get_axis(i) for i in (0, image.ndim - 1))
    spatial_axis_types = (BrainModelAxis, ParcelsAxis)
    if (
        image.ndim != 2
        or isinstance(maps, spatial_axis_types)
        or not isinstance(channels, spatial_axis_types)
    ):
        raise InputError(f"{path}: expected maps or a series, such as a dscalar or dtseries file.")
    if isinstance(channels, ParcelsAxis):
        grid, grid_indices = Grid((len(channels),), names=channels.name.tolist()), None
    else:
        grid, grid_indices = _build_cifti_grid(channels)
    label_table = maps.label[0] if isinstance(maps, LabelAxis) else {}
    proxy = image.dataobj

    def read(columns: Ints) -> Floats:
        # The file holds all of one channel's values before the next channel's.
        return read_columns_in_batches(
            lambda start, stop: proxy[:, start:stop].T, proxy.shape[::-1], [1], [0], columns
        )

    labels = {int(key): name for key, (name, _) in label_table.items()}
    tr = float(maps.step) if isinstance(maps, SeriesAxis) and maps.unit == "SECOND" else None
    return Source(path, grid, len(maps), proxy.dtype, read, grid_indices, labels=labels, tr=tr)


def _format_structure_name(cifti_name: str) -> str:
    return cifti_name.removeprefix("CIFTI_STRUCTURE_").lower().replace("_", " ")


def _build_cifti_grid(axis: Any) -> tuple[Grid, Ints]:
    """Return a grid of all vertices and then all voxels, and the grid index of each column.

    Files with different subsets of the columns thus share one grid.
    """
    parts = {
        _format_structure_name(name): int(size) for name, size in sorted(axis.nvertices.items())
    }
    grid_indices = axis.vertex.astype(np.int64)
    start = 0
    for name, size in sorted(axis.nvertices.items()):
        grid_indices[axis.name == name] += start
        start += size
    if (voxels := axis.volume_mask).any():
        volume = Grid(tuple(map(int, axis.volume_shape)), axis.affine)
        parts[str(volume)] = math.prod(volume.shape)
        grid_indices[voxels] = start + np.ravel_multi_index(
            tuple(axis.voxel[voxels].T), volume.shape
        )
    return Grid((sum(parts.values()),), parts=parts), grid_indices
