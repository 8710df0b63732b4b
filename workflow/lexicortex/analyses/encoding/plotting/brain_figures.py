"""Write the maps and brain figures of an analysis's regions and selected voxels."""

from collections.abc import Sequence
from pathlib import Path

from lexicortex.analyses.encoding.plotting import maps
from lexicortex.analyses.encoding.plotting.maps import (
    RegionInsets,
    compute_group_mean,
    compute_selection_frequency,
)
from lexicortex.execution.progress import log_progress
from lexicortex.plotting.brain import (
    MAXIMUM_PROJECTION_CAPTION,
    PROJECTION_CAPTION,
    VolumeProjector,
)
from lexicortex.plotting.map_files import write_map
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.writer import FigureWriter
from lexicortex.recordings.selection import Selection

FREQUENCY_CAPTION = "How often each voxel was selected"


def write_brain_figures(
    selection_paths: Sequence[Path],
    map_directory: Path,
    figure_directory: Path,
    *,
    is_simulated: bool,
    has_voxel_limit: bool,
    has_regions: bool,
) -> None:
    """Map how often each voxel was selected, and draw that and the regions.

    Args:
        selection_paths: Each participant's selection, whose file name also names their map.
        map_directory: The directory for the NIfTI maps.
        figure_directory: The directory for the figures, and for the insets of the score figures.
        is_simulated: Whether the study is simulated.
        has_voxel_limit: Whether folds select only some of a region's voxels.
        has_regions: Whether the analysis names its regions, which then get insets.
    """
    for directory in map_directory, figure_directory:
        directory.mkdir(parents=True, exist_ok=True)
    region_names: list[str] = []
    inset_files: dict[str, str] = {}
    region_views, frequency_views, frequency_maps, inset_participants = {}, {}, [], []
    for path in log_progress(selection_paths, len(selection_paths), "participants"):
        selection = Selection.load(path)
        participant_id, geometry = selection.participant, selection.geometry
        is_simulated |= selection.simulated
        region_names = list(dict.fromkeys([*region_names, *selection.regions]))
        frequencies = compute_selection_frequency(selection)
        frequency_maps.append((geometry, frequencies))
        if geometry.affine is None:
            continue
        write_map(map_directory / f"selected_{path.stem}.nii.gz", geometry, frequencies)
        brain = VolumeProjector(geometry)
        region_views[participant_id] = maps.project_regions(brain, selection, region_names)
        frequency_views[participant_id] = brain.project_values(frequencies)
        for name, region in selection.regions.items():
            if has_regions and len(region.channels) and name not in inset_files:
                inset_files[name] = f"place{len(inset_files)}.png"
                inset_participants.append(participant_id)
                maps.write_region_inset(
                    figure_directory / inset_files[name], brain, selection, name
                )

    writer = FigureWriter(figure_directory, format_stamp(is_simulated, {}))
    if group_map := compute_group_mean(frequency_maps):
        geometry, mean = group_map
        write_map(map_directory / "selected.nii.gz", geometry, mean)
        if has_voxel_limit and mean.any():
            title, maximum = f"Mean of {len(frequency_maps)} participants", float(mean.max())
            pages = maps.plot_selection_frequency(
                {title: VolumeProjector(geometry).project_values(mean / maximum)}, maximum
            )
            caption = (
                f"{FREQUENCY_CAPTION}, averaged over participants. {MAXIMUM_PROJECTION_CAPTION}"
            )
            writer.add("selected-mean", pages, caption)
    if has_voxel_limit:
        caption = f"{FREQUENCY_CAPTION}. {MAXIMUM_PROJECTION_CAPTION}"
        if len(frequency_maps) > 1 and not group_map:
            caption += (
                " There is no mean map, as the participants share no template space and grid."
            )
        writer.add("selected", maps.plot_selection_frequency(frequency_views), caption)
    caption = (
        f"The regions over each participant's mask, smaller ones in front. {PROJECTION_CAPTION}"
    )
    writer.add("masks", maps.plot_regions(region_views, region_names), caption)
    writer.close()
    insets = RegionInsets(inset_files, list(dict.fromkeys(inset_participants)), is_simulated)
    insets.save(figure_directory)
