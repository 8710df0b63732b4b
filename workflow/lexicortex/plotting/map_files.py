"""Write a value for each channel as a map, in the file format of the recordings."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import pandas as pd
from nibabel.cifti2.cifti2_axes import ScalarAxis
from nibabel.gifti.gifti import GiftiDataArray, GiftiImage, GiftiMetaData
from nibabel.nifti1 import Nifti1Image

from lexicortex.arrays import Floats
from lexicortex.io.files import write_atomically
from lexicortex.recordings.formats.surfaces import GIFTI_STRUCTURE_KEY, open_cifti
from lexicortex.recordings.geometry import TEMPLATE_SPACES, Geometry
from lexicortex.tables import write_table


def write_map(path: Path, geometry: Geometry, values: Floats) -> None:
    """Write (channel_count,) or (channel_count, map_count) `values` as NIfTI on `geometry`."""
    volume = np.zeros((*geometry.shape, *values.shape[1:]), np.float32)
    volume[np.unravel_index(geometry.index, geometry.shape)] = values
    image = Nifti1Image(volume, geometry.affine)
    image.set_sform(geometry.affine, TEMPLATE_SPACES.get(geometry.space or "", "aligned"))
    image.header.set_xyzt_units("mm")
    with write_atomically(path) as partial_path:
        image.to_filename(partial_path)


SURFACE_STRUCTURES = {
    "cortex left": (".L", "CortexLeft"),
    "cortex right": (".R", "CortexRight"),
    "cerebellum": (".cerebellum", "Cerebellum"),
}


def write_maps(
    stem: Path, geometry: Geometry, maps: Mapping[str, Floats], template_path: Path
) -> None:
    """Write `STEM_NAME` for each map. Every volume format becomes NIfTI.

    A location with no channel holds NaN, since 0 could be read as p = 0.

    Args:
        stem: The output path, up to the map's name.
        geometry: The channels' locations.
        maps: (channel_count,) values by name.
        template_path: One of the recordings' files, whose format the maps take.
    """
    image = None
    if geometry.affine is None and template_path.name.lower().endswith((".nii", ".nii.gz")):
        image = nibabel.load(template_path)
    is_cifti = isinstance(image, nibabel.Cifti2Image)
    if geometry.names is not None and not is_cifti:
        table = pd.DataFrame({"channel": [geometry.names[i] for i in geometry.index], **maps})
        write_table(Path(f"{stem}_{'scores' if len(maps) > 1 else next(iter(maps))}.tsv"), table)
        return
    for name, values in maps.items():
        path, grid_values = f"{stem}_{name}", np.full(geometry.grid.size, np.nan, np.float32)
        grid_values[geometry.index] = values
        if is_cifti:
            _write_cifti(path, grid_values, name, template_path, image)
        elif geometry.affine is not None:
            write_map(
                Path(f"{path}.nii.gz"),
                replace(geometry, index=np.arange(len(grid_values))),
                grid_values,
            )
        elif geometry.parts:
            _write_gifti(path, grid_values, geometry)
        else:
            with write_atomically(Path(f"{path}.npy")) as partial_path:
                np.save(partial_path, grid_values.reshape(geometry.shape))


def _write_cifti(
    path: str, grid_values: Floats, name: str, template_path: Path, template: Any
) -> None:
    indices = open_cifti(template_path, template).grid_indices
    kind, values = (
        ("pscalar", grid_values) if indices is None else ("dscalar", grid_values[indices])
    )
    image = nibabel.Cifti2Image(values[None], (ScalarAxis([name]), template.header.get_axis(1)))
    image.nifti_header.set_intent("ConnParcelScalr" if indices is None else "ConnDenseScalar")
    with write_atomically(Path(f"{path}.{kind}.nii")) as partial_path:
        image.to_filename(partial_path)


def _write_gifti(path: str, grid_values: Floats, geometry: Geometry) -> None:
    for part, start in geometry.grid.starts.items():
        suffix, structure = SURFACE_STRUCTURES.get(part, ("", None))
        values = GiftiDataArray(grid_values[start : start + geometry.parts[part]])
        metadata = GiftiMetaData({GIFTI_STRUCTURE_KEY: structure} if structure else {})
        with write_atomically(Path(f"{path}{suffix}.func.gii")) as partial_path:
            GiftiImage(meta=metadata, darrays=[values]).to_filename(partial_path)
