"""Standardize participants' betas or time series, and store them for fitting."""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
from pydantic import BaseModel

from lexicortex.analyses.voxelwise.storage import Participant
from lexicortex.analyses.voxelwise.story import StoryRun
from lexicortex.analyses.voxelwise.targets import BLOCK_SIZE, standardize_responses
from lexicortex.arrays import Bools, make_batches
from lexicortex.cross_validation.design import match_stimuli
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.io import hdf5
from lexicortex.recordings.regions import find_regions_or_channels
from lexicortex.recordings.runs import open_runs
from lexicortex.recordings.store import open_store
from lexicortex.sheets.runs import Run
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.first_level import Drift
from lexicortex.study.regions import RegionSet

MAX_CHANNEL_REGION_COUNT = 1000
"""Up to this many channels, each channel of a table is a region."""


class ResponseSource(BaseModel):
    """One participant's `store` of betas or `runs`, and their sets of regions."""

    name: str
    store: Path | None = None
    runs: list[Run] = []
    regions: dict[str, RegionSet]


def write_responses(
    path: Path,
    sources: list[ResponseSource],
    stimuli: Stimuli | None,
    allow_missing: bool,
    drift: Drift,
) -> list[tuple[int, int]]:
    """Write the participants' z-scored responses, and return each one's row and channel counts.

    Args:
        path: The HDF5 file to create, which `load_participants` reads.
        sources: The participants.
        stimuli: The sheet that betas must match, or None for runs.
        allow_missing: Whether stimuli without a response are allowed.
        drift: The drift terms to remove from each run.
    """
    shapes = []
    with hdf5.create_file(path) as file:
        for source in log_progress(sources, len(sources), "participants"):
            group = file.create_group(str(len(file)))
            values = group.create_group("values")
            participant, is_usable = (
                _store_betas(source, values) if source.store else _store_runs(source, values, drift)
            )
            if stimuli:
                label = f"Participant {source.name!r}"
                match_stimuli(stimuli, participant.stimulus_ids, label, allow_missing)
            _select_usable_channels(participant, is_usable, source.regions).save(group)
            shapes.append((participant.row_count, len(is_usable)))
    return shapes


def _store_betas(source: ResponseSource, values: h5py.Group) -> tuple[Participant, Bools]:
    assert source.store
    with open_store(source.store) as store:
        is_usable = store.finite.copy()
        dataset = values.create_dataset("0", (len(is_usable), len(store.stimuli)), np.float32)
        for block in make_batches(len(is_usable), BLOCK_SIZE):
            trials = store.responses[:, :, block]
            with np.errstate(invalid="ignore"):
                means = trials.mean(axis=1, dtype=float, where=store.present[:, :, None])
            dataset[block], has_variance = standardize_responses(means)
            is_usable[block] &= has_variance
    no_channels, stimulus_ids = np.empty(0, int), tuple(store.stimuli)
    participant = Participant(
        source.name, store.geometry, no_channels, {}, stimulus_ids, (), store.simulated, store.notes
    )
    return participant, is_usable


def _store_runs(
    source: ResponseSource, values: h5py.Group, drift: Drift
) -> tuple[Participant, Bools]:
    """Runs are sorted by their words, so that the presentation order does not split a cohort."""
    # nilearn is slow to import, and betas do without it.
    from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out

    run_set = open_runs(source.runs)
    story_runs = [
        (StoryRun.from_events(scan.events, scan.times, scan.run.tr), scan) for scan in run_set.scans
    ]
    story_runs.sort(key=lambda pair: pair[0])
    is_usable = np.ones(len(run_set.geometry.index), bool)
    for run_index, (_, scan) in enumerate(story_runs):
        series, _ = scan.read()
        project_out(
            build_nuisance_basis(build_drift_terms(scan.times, drift), scan.confounds), series
        )
        dataset = values.create_dataset(str(run_index), series.shape[::-1], np.float32)
        for block in make_batches(len(is_usable), BLOCK_SIZE):
            dataset[block], has_variance = standardize_responses(series[:, block])
            is_usable[block] &= has_variance
        del series
    no_channels, runs = np.empty(0, int), tuple(run for run, _ in story_runs)
    participant = Participant(
        source.name, run_set.geometry, no_channels, {}, (), runs, run_set.simulated, run_set.notes
    )
    return participant, is_usable


def _select_usable_channels(
    participant: Participant, is_usable: Bools, region_sets: dict[str, RegionSet]
) -> Participant:
    """Keep the usable channels, and find the regions among them."""
    if not is_usable.any():
        raise InputError(
            f"Participant {participant.name!r}: no channel is finite and varies throughout."
        )
    regions, notes = find_regions_or_channels(
        region_sets, participant.geometry, MAX_CHANNEL_REGION_COUNT
    )
    if excluded_count := (~is_usable).sum():
        notes.append(
            f"Excluded {excluded_count:,} voxel(s) or channel(s) as constant or not finite."
        )
    position = np.cumsum(is_usable) - 1
    return replace(
        participant,
        geometry=replace(participant.geometry, index=participant.geometry.index[is_usable]),
        channel_indices=np.flatnonzero(is_usable),
        regions={name: position[members[is_usable[members]]] for name, members in regions.items()},
        notes=[*participant.notes, *notes],
    )
