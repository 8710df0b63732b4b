"""Write NIfTI images whose header marks them as simulated."""

from collections.abc import Iterable
from pathlib import Path

import nibabel as nib
import numpy as np
from numpy.typing import DTypeLike

from lexicortex.arrays import Floats, Ints
from lexicortex.io.files import write_atomically
from lexicortex.recordings.formats.volumes import SIMULATED_DESCRIPTION

INT16_MAX = np.iinfo(np.int16).max


def _build_header(shape: tuple[int, ...], affine: Floats, dtype: DTypeLike) -> nib.Nifti1Header:
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(dtype)
    header.set_qform(affine, "mni")
    header.set_sform(affine, "mni")
    header.set_xyzt_units("mm")
    header["descrip"] = SIMULATED_DESCRIPTION
    return header


def write_labels(path: Path, values: Ints, affine: Floats) -> None:
    """Write a mask or an atlas from `values` of shape (x, y, z)."""
    header = _build_header(values.shape, affine, np.uint8)
    with write_atomically(path) as temporary_path:
        nib.save(nib.Nifti1Image(values.astype(np.uint8), affine, header), temporary_path)


def write_volumes(
    path: Path,
    blocks: Iterable[Floats],
    shape: tuple[int, ...],
    affine: Floats,
    max_amplitude: float,
    tr: float | None = None,
) -> None:
    """Stream a 4-D image to `path` as scaled int16.

    Args:
        path: The output file.
        blocks: Consecutive volumes, each block as (block_size, z, y, x) or flattened.
        shape: (x, y, z, volume_count).
        affine: The voxel-to-MNI transform.
        max_amplitude: The absolute value that maps to the largest int16.
        tr: The seconds between volumes, for a time series.
    """
    header = _build_header(shape, affine, np.int16)
    if tr:
        header.set_xyzt_units("mm", "sec")
        header.set_zooms((*header.get_zooms()[:3], tr))
    header.set_slope_inter(max_amplitude / INT16_MAX, 0)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        header.write_to(file)
        for block in blocks:
            scaled = block * np.float32(INT16_MAX / max_amplitude)
            np.rint(scaled, out=scaled).clip(-INT16_MAX, INT16_MAX, out=scaled)
            file.write(scaled.astype(np.int16).tobytes())
