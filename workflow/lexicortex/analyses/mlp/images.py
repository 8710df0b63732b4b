"""Map the columns of observed and predicted images to channels, and export the images."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.io.files import write_atomically
from lexicortex.plotting.map_files import write_map
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.selection import Selection


def is_volume(geometry: Geometry) -> bool:
    """Return whether the channels have three coordinates."""
    return len(geometry.shape) == 3 and min(geometry.shape[:2]) > 1


def count_slices(geometry: Geometry) -> int:
    """Return the length of the axis that is nearest to the vertical."""
    axis = 2 if geometry.affine is None else int(np.abs(geometry.affine[2, :3]).argmax())
    return geometry.shape[axis]


def scatter_to_channels(selection: Selection, image: Floats) -> Floats:
    """Return shape (channel_count,), with NaN outside the scorable regions.

    `image` concatenates those regions' voxels. Where regions overlap, the smaller takes precedence.
    """
    regions = [region.used for region in selection.scorable.values()]
    parts = np.split(image, np.cumsum([len(channels) for channels in regions[:-1]]))
    values = np.full(len(selection.geometry.index), np.nan)
    for channels, part in sorted(zip(regions, parts, strict=True), key=lambda pair: -len(pair[0])):
        values[channels] = part
    return values


def export_images(
    directory: Path,
    selection: Selection,
    layer_images: Iterable[tuple[str, Floats]],
    stimulus_ids: Sequence[str],
) -> None:
    """Write a participant's `LAYER.npz` files and, if there is an affine, `LAYER.nii.gz`.

    Args:
        directory: The participant's output directory.
        selection: The participant's stimuli, regions and geometry.
        layer_images: Each layer's name and images (stimulus_count, voxel_count).
        stimulus_ids: The stimuli of the NIfTI volumes. Those that were not presented are skipped.
    """
    geometry, regions = selection.geometry, selection.scorable
    if not regions:
        return
    channels = [region.used for region in regions.values()]
    flat_indices = geometry.index[np.concatenate(channels)]
    rows = [selection.stimuli.index(name) for name in stimulus_ids if name in selection.stimuli]
    labels = {
        "stimulus": np.array(selection.stimuli),
        "region": np.repeat(list(regions), list(map(len, channels))),
        "channel": np.array(geometry.names)[flat_indices] if geometry.names else flat_indices,
        "simulated": np.array(selection.simulated),
    }
    if is_volume(geometry):
        labels["coordinates"] = np.column_stack(np.unravel_index(flat_indices, geometry.shape))
    for layer, images in layer_images:
        with write_atomically(directory / f"{layer}.npz") as temporary_path:
            np.savez(temporary_path, allow_pickle=False, images=images, **labels)
        if rows and geometry.affine is not None:
            values = np.column_stack([scatter_to_channels(selection, images[row]) for row in rows])
            write_map(directory / f"{layer}.nii.gz", geometry, np.nan_to_num(values))
