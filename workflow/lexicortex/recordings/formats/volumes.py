"""Voxel images: NIfTI, Analyze, MGH and AFNI."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.affines import obliquity
from nibabel.freesurfer.mghformat import MGHHeader
from nibabel.nifti1 import Nifti1Header, xform_codes
from nibabel.openers import ImageOpener

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.recordings.formats.afni import apply_sub_brick_labels
from lexicortex.recordings.geometry import Grid, format_shape, normalize_space_name
from lexicortex.recordings.source import Source

SIMULATED_DESCRIPTION = b"lexicortex simulated"
MIN_OBLIQUITY = 1e-3
"""In radians. No template's grid is rotated by this much."""


def open_volumes(image: Any) -> Source:
    """Open a nibabel `image`, whose volumes are streamed one at a time."""
    proxy, header = image.dataobj, image.header
    path = Path(image.file_map["image"].filename)
    shape = tuple(int(size) for size in (*image.shape, 1, 1)[:3])
    if sum(size > 1 for size in image.shape[3:]) > 1:
        raise InputError(
            f"{path}: it is {format_shape(image.shape)}. Save it as a series of 3-D volumes."
        )
    volume_count = math.prod(map(int, image.shape[3:]))
    if not path.is_file():
        raise InputError(f"{path}: there is no such file, although its header exists.")
    expected_bytes = proxy.offset + math.prod(shape) * volume_count * proxy.dtype.itemsize
    if (
        path.suffix.lower() not in ImageOpener.compress_ext_map
        and path.stat().st_size < expected_bytes
    ):
        raise InputError(
            f"{path}: the file is truncated: it has {path.stat().st_size:,} bytes, and its header "
            f"specifies {expected_bytes:,}. Copy it again."
        )
    if not np.isfinite(image.affine).all() or not np.linalg.det(image.affine):
        raise InputError(f"{path}: the affine in its header is not valid.")
    space, oriented = _read_header_space(image)
    grid = Grid(shape, image.affine, space, oriented=oriented)
    simulated = isinstance(header, Nifti1Header) and header["descrip"].item().startswith(
        SIMULATED_DESCRIPTION
    )
    read = partial(_iter_volumes, proxy, shape, volume_count)
    source = Source(
        path,
        grid,
        volume_count,
        proxy.dtype,
        read,
        simulated=simulated,
        tr=_read_repetition_time(header),
        is_streamed=True,
    )
    return apply_sub_brick_labels(source, header.info) if _is_afni(image) else source


def _read_repetition_time(header: Any) -> float | None:
    """Return the header's repetition time in seconds, if it has one."""
    if len(header.get_zooms()) < 4:
        return None
    if isinstance(header, MGHHeader):
        return float(header.get_zooms()[3]) / 1e3
    if not isinstance(header, Nifti1Header):
        return None
    units_per_second = {16: 1e3, 24: 1e6}.get(int(header["xyzt_units"]) & 56, 1)
    return float(header.get_zooms()[3]) / units_per_second


def _is_afni(image: Any) -> bool:
    return hasattr(image.header, "info")


def _read_header_space(image: Any) -> tuple[str | None, bool]:
    """Return the space that the header names, and whether the header has an orientation."""
    if _is_afni(image):
        return normalize_space_name(image.header.info.get("TEMPLATE_SPACE")), True
    if isinstance(image.header, Nifti1Header):
        code = int(image.header["sform_code"]) or int(image.header["qform_code"])
        # ANTs writes code 1 (scanner) in every space, and many MNI images have code 3 (Talairach).
        label = xform_codes.label[code]
        is_native = label == "scanner" and obliquity(image.affine).max() > MIN_OBLIQUITY
        return "MNI" if label == "mni" else "native" if is_native else None, code > 0
    return None, "mat" not in image.file_map or Path(image.file_map["mat"].filename).is_file()


def _iter_volumes(
    proxy: Any, shape: tuple[int, ...], volume_count: int, columns: Ints
) -> Iterator[Floats]:
    """Yield each volume's scaled values in `columns`, in one pass through the file."""
    reads_all = len(columns) == math.prod(shape)  # a transpose then needs no voxel index
    voxels = (
        None
        if reads_all
        else np.ravel_multi_index(np.unravel_index(columns, shape), shape, order="F")
    )
    volume_slopes = getattr(proxy, "scaling", None)  # AFNI scales each sub-brick
    slopes = np.broadcast_to(
        np.float64(proxy.slope) if volume_slopes is None else volume_slopes, volume_count
    )
    volume = np.empty(math.prod(shape), proxy.dtype)
    with ImageOpener(proxy.file_like) as file:
        file.seek(proxy.offset)
        for volume_number, slope in enumerate(slopes, 1):
            if file.readinto(volume.view(np.uint8).data) != volume.nbytes:
                raise EOFError(f"it ends in volume {volume_number} of {volume_count}")
            values = (
                volume.reshape(shape, order="F").ravel()[columns] if reads_all else volume[voxels]
            )
            yield values if slope == 1 and not proxy.inter else values * slope + proxy.inter
        file.read(1)  # gzip verifies its checksum at the end
