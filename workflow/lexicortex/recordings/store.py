"""The store: one participant's masked responses in one HDF5 file, for any input format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import h5py
import numpy as np

from lexicortex.arrays import Bools
from lexicortex.errors import InputError, format_list
from lexicortex.execution.progress import log_progress, logger
from lexicortex.io import hdf5
from lexicortex.recordings.formats.images import IMAGE_SUFFIX
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.metadata import RecordingLayout, read_recording_layout
from lexicortex.recordings.source import Source
from lexicortex.sheets.recordings import Recording

MIN_ZERO_TRIAL_COUNT = 5
"""A voxel that is 0 in all of a file's trials, if there are at least this many, is masked out."""


@dataclass(frozen=True)
class Store:
    """An open store, whose `responses` are read on demand."""

    stimuli: list[str]
    """The ids of the presented stimuli, in natural order."""
    present: Bools
    """Shape (stimulus_count, repeat_count): the mask of the trials that exist."""
    responses: h5py.Dataset
    """Shape (stimulus_count, repeat_count, channel_count), with NaN for an absent trial."""
    finite: Bools
    """Shape (channel_count,): the mask of the channels that are finite in every trial."""
    geometry: Geometry
    simulated: bool
    notes: list[str]


@contextmanager
def open_store(path: Path) -> Iterator[Store]:
    """Yield the store at `path`. Its `responses` are readable until the context exits."""
    with hdf5.open_file(path) as file:
        stimuli, simulated, notes = hdf5.load_json(file, "about")
        present, finite = file["present"][()], file["finite"][()]
        geometry = Geometry.load(file["geometry"])
        yield Store(stimuli, present, file["responses"], finite, geometry, simulated, notes)


def write_store(path: Path, rows: list[Recording]) -> None:
    """Write the store of one participant's sheet `rows` to `path`, one trial at a time."""
    layout = read_recording_layout(rows)
    with hdf5.create_file(path) as file:
        shape = (*layout.present.shape, len(layout.geometry.index))
        responses = file.create_dataset("responses", shape, layout.dtype)
        present, finite, partly_zero = _copy_trials(layout, responses)
        finite &= ~partly_zero
        if not finite.any():
            raise InputError(
                f"{rows[0].file}: no channel is finite in every trial of this participant. "
                "Remove or skip the trials that hold NaN, and check that the files overlap."
            )
        notes = list(layout.notes)
        if blank_count := (layout.present & ~present).sum():
            notes.append(f"Left out {blank_count:,} blank trial(s), with no value in any channel.")
        if partly_zero.any():
            notes.append(
                f"{partly_zero.sum():,} voxel(s) are 0 throughout some files but not in "
                "others, as outside a run's own mask. They count as not finite."
            )
        metadata = layout.geometry, layout.simulated, notes
        finish_store(file, Store(layout.stimuli, present, responses, finite, *metadata))


def finish_store(file: h5py.File, store: Store) -> None:
    """Write the metadata of `store` and NaN for its absent trials to `file`, and log its notes."""
    for stimulus, repeat in np.argwhere(~store.present):
        store.responses[stimulus, repeat] = np.full_like(
            store.finite, np.nan, store.responses.dtype
        )
    file["present"], file["finite"] = store.present, store.finite
    store.geometry.save(file.create_group("geometry"))
    hdf5.store_json(file, "about", [store.stimuli, store.simulated, store.notes])
    for note in store.notes:
        logger.info(note)


def _copy_trials(layout: RecordingLayout, responses: h5py.Dataset) -> tuple[Bools, Bools, Bools]:
    """Copy the trials of `layout` into `responses`.

    Returns:
        The mask of non-blank trials, shape (stimulus_count, repeat_count); and two masks of shape
            (channel_count,): the channels that are finite in all those trials, and the channels
            that are zero throughout some images but not in others.
    """
    stimulus_indices = {stimulus_id: index for index, stimulus_id in enumerate(layout.stimuli)}
    present = layout.present.copy()
    finite = np.ones(responses.shape[2], bool)
    nonzero_in_any_file, zero_in_any_file = np.zeros((2, len(finite)), bool)
    blank_paths = {}
    start = 0
    for group in layout.groups:
        channels = slice(start, start := start + len(group.channels.grid_indices))
        trials = log_progress(group.iter_trials(), len(group.occupied_slots), "trials")
        for _, file_trials in groupby(trials, lambda trial: id(trial[0])):
            trial_count, nonzero = 0, np.zeros(len(group.channels.grid_indices), bool)
            for source, (stimulus_id, repeat), values in file_trials:
                is_finite = np.isfinite(values)
                # SPM writes NaN for what it could not estimate, and AFNI and FSL write zeros.
                if not is_finite.any() or (_is_image(source) and not values[is_finite].any()):
                    present[stimulus_indices[stimulus_id], repeat] = False
                    blank_paths[stimulus_id] = source.path
                    continue
                finite[channels] &= is_finite
                responses[stimulus_indices[stimulus_id], repeat, channels] = values.astype(
                    layout.dtype
                )
                trial_count += 1
                nonzero |= values != 0
            nonzero_in_any_file[channels] |= nonzero
            if _is_image(source) and trial_count >= MIN_ZERO_TRIAL_COUNT:
                zero_in_any_file[channels] |= ~nonzero
    if blank_ids := [
        stimulus_id
        for stimulus_id in blank_paths
        if not present[stimulus_indices[stimulus_id]].any()
    ]:
        raise InputError(
            f"{blank_paths[blank_ids[0]]}: every trial of {format_list(blank_ids)} is blank "
            "(NaN or 0 throughout the mask). Check the mask, or remove these trials or mark them "
            "'skip' in the trials sheet."
        )
    return present, finite, finite & nonzero_in_any_file & zero_in_any_file


def _is_image(source: Source) -> bool:
    """Return whether zeros mean missing data. In a table or an array, they may be counts."""
    return source.grid.affine is not None or bool(IMAGE_SUFFIX.search(source.path.name))
