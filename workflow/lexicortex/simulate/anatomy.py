"""A grey-matter mask on the MNI template, with two schematic atlases."""

from pathlib import Path

import numpy as np
from nibabel.affines import apply_affine, from_matvec
from nilearn.datasets import load_mni152_gm_template

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.images import write_labels
from lexicortex.study.simulated_files import BRAIN

# Left-hemisphere centers (MNI, mm), mirrored for the right. A voxel is assigned to the nearest.
PARCELS = {
    "AntTemp": (-52, 4, -24),
    "MidTemp": (-58, -24, -8),
    "PosTemp": (-54, -54, 4),
    "AngG": (-44, -68, 32),
    "SupMarg": (-54, -34, 36),
    "IFGorb": (-42, 34, -10),
    "IFG": (-48, 20, 18),
    "MFG": (-40, 2, 48),
}
PARCEL_RADIUS_MM = 20
LOBES = {
    "frontal": (-28, 30, 18),
    "central": (-34, -16, 46),
    "parietal": (-32, -58, 40),
    "temporal": (-48, -22, -10),
    "occipital": (-20, -84, 6),
    "cerebellum": (-24, -60, -38),
}


def make_mask(voxel_size: int, voxel_count: int | None) -> tuple[Bools, Floats]:
    """Return a mask of shape (x, y, z), cropped to its bounding box, and its affine.

    It has the `voxel_count` voxels of `voxel_size` mm with the most grey matter or, if
    `voxel_count` is None, all that are mostly grey matter.
    """
    template = load_mni152_gm_template()
    x, y, z = (size // voxel_size for size in template.shape)
    template_values = template.get_fdata()[: x * voxel_size, : y * voxel_size, : z * voxel_size]
    grey_matter = template_values.reshape(x, voxel_size, y, voxel_size, z, voxel_size).mean(
        axis=(1, 3, 5)
    )
    if voxel_count is None:
        voxel_count = int((grey_matter > 0.5).sum())
    if voxel_count > (max_count := (grey_matter > 0.1).sum()):
        raise InputError(
            f"simulate.voxels: the brain has only {max_count} voxels of {voxel_size} mm, not "
            f"{voxel_count}. Ask for fewer, or for a smaller voxel_size."
        )
    indices = np.stack(
        np.unravel_index(np.argsort(-grey_matter, None, "stable")[:voxel_count], grey_matter.shape),
        1,
    )
    corner = indices.min(axis=0)
    mask = np.zeros(indices.max(axis=0) - corner + 1, bool)
    mask[tuple((indices - corner).T)] = True
    to_template = from_matvec(np.eye(3) * voxel_size, corner * voxel_size + (voxel_size - 1) / 2)
    return mask, template.affine @ to_template


def make_atlas(
    mask: Bools, affine: Floats, region_centers: dict[str, tuple[int, int, int]], radius: float
) -> tuple[Ints, list[str]]:
    """Label each voxel of `mask` by the nearest of `region_centers` within `radius` mm.

    Return the labels in the shape of `mask`, with 0 for no region, and the names of labels 1, 2, ….
    """
    left_centers = np.array(list(region_centers.values()))
    centres = np.vstack([left_centers, left_centers * [-1, 1, 1]])
    distances = np.linalg.norm(apply_affine(affine, np.argwhere(mask))[:, None] - centres, axis=2)
    atlas = np.zeros(mask.shape, int)
    atlas[mask] = np.where(distances.min(axis=1) <= radius, distances.argmin(axis=1) + 1, 0)
    return atlas, [f"{side}_{name}" for side in "LR" for name in region_centers]


def write_brain(output_directory: Path, voxel_size: int, voxel_count: int | None) -> None:
    """Write the mask, both atlases and their label sheets. The sizes are as for `make_mask`."""
    mask_file, atlas_file, atlas_sheet, anatomy_file, anatomy_sheet = (
        output_directory / name for name in BRAIN
    )
    mask, affine = make_mask(voxel_size, voxel_count)
    write_labels(mask_file, mask.astype(int), affine)
    for image, sheet, region_centers, radius in (
        (atlas_file, atlas_sheet, PARCELS, PARCEL_RADIUS_MM),
        (anatomy_file, anatomy_sheet, LOBES, np.inf),
    ):
        atlas, names = make_atlas(mask, affine, region_centers, radius)
        write_labels(image, atlas, affine)
        write_sheet(sheet, ["label", "name"], enumerate(names, 1))
