"""The ground truth of a simulation: each effect's voxels, and the table that lists them."""

from collections.abc import Sequence
from pathlib import Path

import nibabel as nib
import numpy as np

from lexicortex.arrays import Bools
from lexicortex.errors import InputError, format_suggestion
from lexicortex.io.files import write_atomically
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.regions import read_atlas
from lexicortex.sheets.cells import normalize_id
from lexicortex.sheets.writing import write_sheet
from lexicortex.study.signal import SignalLocation
from lexicortex.study.simulated_runs import RunSignal
from lexicortex.study.simulation import Signal


def write_truth(path: Path, signal: Sequence[Signal | RunSignal], mask: Path) -> list[Bools]:
    """Write a row for each effect in `signal` and each of its regions to the sheet `path`.

    Return each effect's voxels as a boolean array on the grid of the image `mask`.
    """
    image = nib.Nifti1Image.from_filename(mask)
    rows, effect_masks = [], []
    for effect in signal:
        regions = _build_region_masks(effect, image)
        source_name = (
            effect.response if isinstance(effect, RunSignal) and not effect.model else effect.model
        )
        rows += [
            [source_name, name, effect.strength, voxels.sum()] for name, voxels in regions.items()
        ]
        effect_masks.append(np.logical_or.reduce(list(regions.values())))
    write_sheet(path, ["model", "region", "strength", "voxels"], rows)
    return effect_masks


def save_effect_masks(path: Path, effect_masks: Sequence[Bools]) -> None:
    """Save the masks as one NumPy array of shape (effect_count, x, y, z)."""
    with write_atomically(path) as temporary_path:
        np.save(temporary_path, np.array(effect_masks, bool))


def _build_region_masks(effect: SignalLocation, mask: nib.Nifti1Image) -> dict[str, Bools]:
    brain_mask = mask.get_fdata() > 0
    if not (effect.atlas and effect.regions):
        return {"all": brain_mask}
    geometry = Geometry(brain_mask.shape, np.flatnonzero(brain_mask), mask.affine, "MNI")
    atlas = read_atlas(effect.atlas, effect.labels, geometry, space=None)
    names = list(atlas.numbers)
    labels = np.full(brain_mask.shape, -1)
    labels[brain_mask] = atlas.label_of_channel
    regions = {}
    for name in map(normalize_id, effect.regions):
        if name not in names:
            raise InputError(
                f"simulate.signal: {effect.atlas} has no label {name!r}. "
                f"{format_suggestion(name, names)}"
            )
        regions[name] = labels == names.index(name)
        if not regions[name].any():
            raise InputError(
                f"simulate.signal: {name!r} has no voxel in the simulated mask. "
                "Choose another region, or a smaller voxel_size."
            )
    return regions
