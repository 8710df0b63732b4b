"""Opens any image that nibabel reads, and detects the hemisphere of a surface."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lexicortex.errors import InputError, check_exists
from lexicortex.recordings.geometry import UNNAMED_SURFACE, Grid
from lexicortex.recordings.source import Source, wrap_read_errors
from lexicortex.sheets.bids import HEMISPHERES, WORD_BOUNDARY, find_hemisphere_words

IMAGE_SUFFIX = re.compile(r"\.(nii|hdr|img|head|brik|gii|mgh|mgz)(\.gz|\.bz2)?$", re.IGNORECASE)
HEMISPHERE_DIRECTORY = re.compile(r"[._]([lr]h)$|^([lr]h)[._]|hemi-([LR])(?![A-Za-z])")
"""Matches directory names such as FS-FAST's `analysis.lh`."""


def open_image(path: Path, stimulus: str | None = None) -> Source:
    """Open the image `path`. For `stimulus`, see `with_hemisphere`."""
    import nibabel

    from lexicortex.recordings.formats.surfaces import open_cifti, open_gifti
    from lexicortex.recordings.formats.volumes import open_volumes

    check_exists(path)
    if not IMAGE_SUFFIX.search(path.name):
        raise InputError(f"{path}: expected a NIfTI, Analyze, AFNI, MGH, GIFTI or CIFTI image.")
    with wrap_read_errors(path):
        image = nibabel.load(path)
        if isinstance(image, nibabel.Cifti2Image):
            return open_cifti(path, image)
        if isinstance(image, nibabel.GiftiImage):
            return with_hemisphere(open_gifti(path, image), stimulus)
        return with_hemisphere(open_volumes(image), stimulus)


def with_hemisphere(source: Source, stimulus: str | None, variable: str | None = None) -> Source:
    """Return a vertex list as the hemisphere that its `variable` or path names, if any.

    Otherwise the left and right files would count as repeats. The words of `stimulus` are ignored,
    since a file may be named after a stimulus such as "left".
    """
    grid = source.grid
    # FreeSurfer folds a long vertex list into (n, 1, k), with the first axis varying fastest.
    is_folded = grid.affine is not None and grid.shape[1] == 1 and grid.shape[0] > grid.shape[2] > 1
    if not (is_folded or grid.size == max(grid.shape)) or grid.parts.keys() - {UNNAMED_SURFACE}:
        return source
    names = [_split_words(name) for name in (variable or "", source.path.name)]
    names.append({source.path.parent.name.lower().removeprefix("hemi-")})
    for directory in source.path.parents[:2]:
        if match := HEMISPHERE_DIRECTORY.search(directory.name):
            names.append({group.lower() for group in match.groups() if group})
    for name_words in names:
        words = name_words - _split_words(stimulus or "")
        sides = [side for side, spellings in HEMISPHERES.items() if words & spellings]
        if len(sides) == 1:
            if is_folded:
                vertex_indices = np.arange(grid.size).reshape(grid.shape, order="F").ravel()
                source = replace(source, grid_indices=vertex_indices)
            return replace(source, grid=Grid((grid.size,), parts={sides[0]: grid.size}))
    return source


def get_hemisphere_neutral_name(path: Path) -> list[str]:
    """Return the words of a file's path that do not name a hemisphere, in order."""
    spellings = find_hemisphere_words(path)
    return [word for word in WORD_BOUNDARY.split(str(path)) if word.lower() not in spellings]


def _split_words(name: str) -> set[str]:
    """Return the lower-case words of `name`, splitting camel case such as `betasLH`."""
    return {word.lower() for word in WORD_BOUNDARY.split(name)}
