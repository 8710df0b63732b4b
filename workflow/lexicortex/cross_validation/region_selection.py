"""Build a participant's `Selection` from their stored responses and the study's regions."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lexicortex.arrays import Bools, Ints
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import MIN_VOXEL_COUNT, select_voxels
from lexicortex.errors import InputError
from lexicortex.recordings.regions import find_regions
from lexicortex.recordings.selection import RegionVoxels, Selection
from lexicortex.recordings.store import Store
from lexicortex.study.regions import RegionSet


def build_selection(
    participant_id: str,
    store: Store,
    region_sets: dict[str, RegionSet],
    folds: Sequence[Fold],
    voxel_limit: int | None,
) -> Selection:
    """Select each region's voxels in each fold, with notes on those that are excluded.

    Args:
        participant_id: The participant whose responses `store` holds.
        store: The open store.
        region_sets: The analysis's sets of regions. If empty, one region `all` has every voxel.
        folds: The folds of `store.stimuli`.
        voxel_limit: How many of a region's most stable voxels a fold selects, or None for all.
    """
    region_channels: dict[str, Ints] = {"all": np.arange(len(store.finite))}
    notes = list(store.notes)
    if region_sets:
        located_regions = find_regions(region_sets, store.geometry)
        region_channels, notes = located_regions.channels, notes + located_regions.notes
    finite_channels = {
        name: channels[store.finite[channels]] for name, channels in region_channels.items()
    }
    try:
        selected_regions, is_constant = select_voxels(
            store.responses, store.present, finite_channels, folds, voxel_limit
        )
    except InputError as error:
        raise InputError(f"Participant {participant_id!r}: {error}") from None
    regions = {
        name: RegionVoxels(region_channels[name], *region)
        for name, region in selected_regions.items()
    }
    all_channels = np.unique(np.concatenate([np.empty(0, int), *region_channels.values()]))
    notes += _describe_excluded_voxels(store.finite[all_channels], is_constant)
    notes += _describe_small_regions(regions, voxel_limit)
    return Selection(participant_id, store.stimuli, store.geometry, regions, notes, store.simulated)


def _describe_excluded_voxels(is_finite: Bools, is_constant: Bools) -> Iterator[str]:
    """`is_constant` has shape (fold_count, voxel_count)."""
    is_always_constant = is_constant.all(axis=0)
    voxel_counts = {
        "not finite in every trial": (~is_finite).sum(),
        "constant, in every fold": is_always_constant.sum(),
        "constant in the training stimuli of some folds, in those folds": (
            is_constant.any(axis=0) & ~is_always_constant
        ).sum(),
    }
    for reason, voxel_count in voxel_counts.items():
        if voxel_count:
            yield f"Excluded {voxel_count} voxel(s) as {reason}."


def _describe_small_regions(
    regions: Mapping[str, RegionVoxels], voxel_limit: int | None
) -> Iterator[str]:
    for name, region in regions.items():
        if not len(region.used):
            yield f"Region {name!r} cannot be scored: it has under {MIN_VOXEL_COUNT} usable voxels."
        elif voxel_limit and (voxel_count := region.chosen.sum(axis=1).min()) < voxel_limit:
            yield (
                f"Region {name!r} has {voxel_count} usable voxels, not {voxel_limit}; all are used."
            )
