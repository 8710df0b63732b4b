"""Build a `glm` analysis's tables, group maps and figures from its participants' fits."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.glm.group_tests import (
    build_region_scores,
    compute_group_maps,
    compute_region_tests,
)
from lexicortex.analyses.glm.plotting import (
    GROUP_CAPTION,
    PARTICIPANT_CAPTION,
    build_region_caption,
    draw_map_pages,
    draw_region_pages,
)
from lexicortex.analyses.glm.storage import ParticipantFit
from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.execution.layout import encode_file_key
from lexicortex.plotting.brain import VolumeProjector
from lexicortex.plotting.map_files import write_maps
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.writer import FigureWriter
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.group import (
    describe_missing_group_map,
    find_common_geometry,
    merge_participant_notes,
)
from lexicortex.recordings.regions import find_regions_or_channels
from lexicortex.stats.table import compute_q_values
from lexicortex.study.first_level import GroupTest
from lexicortex.study.regions import RegionSet


def build_region_tables(
    fits: Mapping[str, ParticipantFit],
    regions: Mapping[str, dict[str, RegionSet]],
    group_test: GroupTest,
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the scores table, the tests table and the participants' notes.

    Args:
        fits: The fits, by participant id.
        regions: The region sets, by participant id.
        group_test: The test across participants.
    """
    tables, participant_notes, region_channels = [], {}, []
    for participant_id, fit in fits.items():
        channels, region_notes = find_regions_or_channels(regions[participant_id], fit.geometry)
        tables.append(build_region_scores(participant_id, fit.contrasts, channels))
        region_channels.append(channels)
        participant_notes[participant_id] = [*fit.notes, *region_notes]
    contrasts = [fit.contrasts for fit in fits.values()]
    tests = compute_region_tests(contrasts, region_channels, group_test)
    return (
        pd.concat(tables, ignore_index=True),
        tests,
        list(merge_participant_notes(participant_notes)),
    )


def write_maps_and_figures(
    map_directory: Path,
    figure_directory: Path,
    fits: Mapping[str, ParticipantFit],
    scores: pd.DataFrame,
    tests: pd.DataFrame,
    group_test: GroupTest,
    template_path: Path,
) -> list[str]:
    """Write each contrast's group maps and all figures, and return notes on the maps.

    Args:
        map_directory: Receives the maps, if two or more participants have a common space.
        figure_directory: Receives the figures.
        fits: The fits, by participant id.
        scores: The first table of `build_region_tables`.
        tests: Its second table.
        group_test: The test across participants.
        template_path: One of the runs, whose file format the maps take.
    """
    is_simulated = any(fit.is_simulated for fit in fits.values())
    writer = FigureWriter(figure_directory, format_stamp(is_simulated, {}))
    geometries = [fit.geometry for fit in fits.values()]
    geometry, notes = find_common_geometry(geometries), list(describe_missing_group_map(geometries))
    brains = {
        key: VolumeProjector(fit.geometry)
        for key, fit in fits.items()
        if fit.geometry.affine is not None
    }
    for name in scores.model.unique():
        subset = {key: fit for key, fit in fits.items() if name in fit.contrasts.names}
        if geometry and len(subset) > 1:
            maps = _compute_maps(subset, name, geometry, group_test)
            write_maps(map_directory / encode_file_key(name), geometry, maps, template_path)
            notes.append(_describe_maps(name, maps))
            if geometry.affine is not None:
                title = f"{name}: {len(subset)} participants"
                values = maps["t"] * (maps["q"] <= SIGNIFICANCE_LEVEL)
                pages = draw_map_pages({title: (VolumeProjector(geometry), values)}, "Group t")
                writer.add(f"group-{encode_file_key(name)}", pages, GROUP_CAPTION.format(name))
        participant_maps = {
            key: (brains[key], _threshold_t_map(fit, name))
            for key, fit in subset.items()
            if key in brains
        }
        pages = draw_map_pages(participant_maps, f"t, {name}")
        writer.add(f"participants-{encode_file_key(name)}", pages, PARTICIPANT_CAPTION.format(name))
    if set(scores.region) != {"all"} or not writer.captions:
        writer.add("regions", draw_region_pages(scores, tests), build_region_caption(tests))
    writer.close()
    return notes


def _compute_maps(
    fits: Mapping[str, ParticipantFit], name: str, geometry: Geometry, group_test: GroupTest
) -> dict[str, Floats]:
    """Return the group maps of the contrast `name` on the channels of the common `geometry`."""
    indices = (np.searchsorted(fit.geometry.index, geometry.index) for fit in fits.values())
    reducers = [partial(np.take, indices=channels, axis=-1) for channels in indices]
    return compute_group_maps([fit.contrasts for fit in fits.values()], name, reducers, group_test)


def _describe_maps(name: str, maps: Mapping[str, Floats]) -> str:
    significant_t = maps["t"][maps["q"] <= SIGNIFICANCE_LEVEL]
    return (
        f"{name}: {(significant_t > 0).sum():,} of {np.isfinite(maps['q']).sum():,} voxels are "
        f"above 0 in the group, and {(significant_t < 0).sum():,} below, at "
        f"q ≤ {SIGNIFICANCE_LEVEL}."
    )


def _threshold_t_map(fit: ParticipantFit, name: str) -> Floats:
    """Return the t of the contrast `name`, with 0 where its q is not significant."""
    index = fit.contrasts.names.index(name)
    return fit.contrasts.t[index] * (compute_q_values(fit.contrasts.p[index]) <= SIGNIFICANCE_LEVEL)
