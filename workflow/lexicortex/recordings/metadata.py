"""The layout and metadata of a participant's recordings, from headers, masks and sheets alone."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lexicortex.arrays import Bools, Floats
from lexicortex.errors import InputError, format_list
from lexicortex.recordings.channels import (
    Channels,
    group_by_surface,
    intersect_channels,
    join_channels,
)
from lexicortex.recordings.duplicates import DataFile
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.rows import open_row, read_sheet_trials
from lexicortex.recordings.source import Source, wrap_read_errors
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.trials import Trial

Slot = tuple[str, int]
"""A trial's position in a store: its stimulus id and its repeat index."""


def assign_slots(files: list[tuple[Path, list[Trial | None]]]) -> list[list[Slot | None]]:
    """Return the slot of each trial in `files`, or None for a skipped trial.

    Repeats are ordered by their labels if the trials have them, and otherwise by occurrence.
    """
    used_trials = [(path, trial) for path, trials in files for trial in trials if trial]
    if not used_trials:
        raise InputError(f"{files[0][0]}: every trial is skipped.")
    repeat_indices = (
        _index_repeat_labels(used_trials) if any(trial.repeat for _, trial in used_trials) else {}
    )
    trial_counts: Counter[str] = Counter()

    def assign_slot(trial: Trial) -> Slot:
        trial_counts[trial.stimulus] += 1
        return trial.stimulus, repeat_indices.get(trial.repeat, trial_counts[trial.stimulus] - 1)

    return [[assign_slot(trial) if trial else None for trial in trials] for _, trials in files]


def _index_repeat_labels(used_trials: list[tuple[Path, Trial]]) -> dict[str, int]:
    """Return the repeat index of each repeat label in `used_trials`."""
    path_by_trial: dict[Trial, Path] = {}
    for path, trial in used_trials:
        if not trial.repeat:
            raise InputError(
                f"{path}: stimulus {trial.stimulus!r} has no 'repeat', but other trials of this "
                "participant have. Give it everywhere or nowhere."
            )
        if trial in path_by_trial:
            other_file = (
                "" if path_by_trial[trial] == path else f" (first in {path_by_trial[trial]})"
            )
            raise InputError(
                f"{path}: repeat {trial.repeat} of stimulus {trial.stimulus!r} occurs "
                f"twice{other_file}. Number the repeats across all of a participant's files, or "
                "omit 'repeat'."
            )
        path_by_trial[trial] = path
    labels = sorted({trial.repeat for trial in path_by_trial}, key=get_natural_sort_key)
    max_repeat_count = max(Counter(trial.stimulus for trial in path_by_trial).values())
    if len(labels) > 4 * max_repeat_count:
        raise InputError(
            f"{used_trials[0][0]}: 'repeat' has {len(labels)} different values, but no stimulus "
            f"occurs more than {max_repeat_count} time(s). Number the repeats of each stimulus "
            "separately, or omit 'repeat'."
        )
    return {label: index for index, label in enumerate(labels)}


MAX_UNMASKED_VALUE_COUNT = 4 * 10**9
"""The maximum number of values that are stored from images without a mask: 16 GB."""

OpenedRow = tuple[Recording, Source, list[Trial | None]]


@dataclass(frozen=True)
class FileGroup:
    """Files with the same channels. There is one group, or one for each hemisphere."""

    channels: Channels
    slots: list[list[Slot | None]]
    rows: list[Recording]

    @property
    def occupied_slots(self) -> set[Slot]:
        return {slot for slots in self.slots for slot in slots if slot}

    def iter_trials(self) -> Iterator[tuple[Source, Slot, Floats]]:
        """Yield each trial's source, slot and values, shape (channel_count,), file by file."""
        for source, slots in zip(self.channels.sources, self.slots, strict=True):
            with wrap_read_errors(source.path):
                patterns = source.read(source.get_columns(self.channels.grid_indices))
                for slot, values in zip(slots, patterns, strict=True):
                    if slot:
                        yield source, slot, values


@dataclass(frozen=True)
class RecordingLayout:
    """The opened files of one participant, and the layout of their store."""

    groups: list[FileGroup]
    stimuli: list[str]
    present: Bools
    geometry: Geometry
    dtype: type[np.floating]
    simulated: bool
    notes: list[str]
    data_files: list[DataFile]


def read_recording_layout(rows: list[Recording]) -> RecordingLayout:
    """Open the files of one participant's `rows`, without reading their values."""
    opened_rows = [(row, *open_row(row)) for row in rows]
    _check_distinct(opened_rows)
    sources = [source for _, source, _ in opened_rows]
    groups = [
        _build_file_group([opened_rows[i] for i in indices])
        for indices in group_by_surface(sources)
    ]
    slots = groups[0].occupied_slots
    for group in groups[1:]:
        if unmatched_ids := sorted(
            {name for name, _ in slots ^ group.occupied_slots}, key=get_natural_sort_key
        ):
            raise InputError(
                f"{groups[0].channels.sources[0].path} and {group.channels.sources[0].path} are "
                "different surfaces, so each needs every trial. They differ in "
                f"{format_list(unmatched_ids)}."
            )
    stimuli, present = build_presence_mask(slots)
    geometry = join_channels([group.channels for group in groups])
    is_unmasked = len(geometry.shape) == 3 and not any(row.mask for row in rows)
    if is_unmasked and present.size * len(geometry.index) > MAX_UNMASKED_VALUE_COUNT:
        raise InputError(
            f"{rows[0].file}: {len(slots):,} trials of all {len(geometry.index):,} voxels would "
            "take over 16 GB. Give a brain 'mask' in the recordings sheet."
        )
    needs_float64 = any(np.result_type(source.dtype, np.float32).itemsize > 4 for source in sources)
    dtype = np.float64 if needs_float64 else np.float32
    simulated = any(source.simulated for source in sources)
    data_files = [
        DataFile(source, row.variable, [trial is not None for trial in trials])
        for row, source, trials in opened_rows
    ]
    notes = _collect_notes(opened_rows, groups)
    return RecordingLayout(groups, stimuli, present, geometry, dtype, simulated, notes, data_files)


def build_presence_mask(slots: set[Slot]) -> tuple[list[str], Bools]:
    """Return the stimulus ids in natural order, and the mask of the occupied `slots`.

    The mask has shape (stimulus_count, repeat_count).
    """
    stimuli = sorted({stimulus_id for stimulus_id, _ in slots}, key=get_natural_sort_key)
    stimulus_indices = {stimulus_id: index for index, stimulus_id in enumerate(stimuli)}
    present = np.zeros((len(stimuli), 1 + max(repeat for _, repeat in slots)), bool)
    for stimulus_id, repeat in slots:
        present[stimulus_indices[stimulus_id], repeat] = True
    return stimuli, present


def _check_distinct(opened_rows: list[OpenedRow]) -> None:
    """Reject a volume that is listed twice, which would give two identical repeats."""
    volumes_by_file: dict[object, set[int]] = {}
    for row, source, trials in opened_rows:
        volumes = {index for index, trial in enumerate(trials) if trial}
        previous_volumes = volumes_by_file.setdefault((source.path.resolve(), row.variable), set())
        if previous_volumes & volumes:
            raise InputError(
                f"{row.file} is listed twice for one participant in the recordings sheet. "
                "List each file once, and only one file of a header and data pair."
            )
        previous_volumes |= volumes


def _build_file_group(files: list[OpenedRow]) -> FileGroup:
    return FileGroup(
        intersect_channels([source for _, source, _ in files], [row for row, _, _ in files]),
        assign_slots([(row.trials or row.file, trials) for row, _, trials in files]),
        [row for row, _, _ in files],
    )


def _collect_notes(opened_rows: list[OpenedRow], groups: list[FileGroup]) -> list[str]:
    notes = [note for _, source, _ in opened_rows for note in source.notes]
    notes += [note for group in groups for note in group.channels.notes]
    if skipped_count := sum(slots.count(None) for slots in groups[0].slots):
        notes.append(
            f"Left out {skipped_count:,} volume(s): statistics, contrasts, baselines or "
            "marked 'skip'."
        )
    if not groups[0].channels.grid.oriented:
        notes.append(
            "The images' headers give no orientation. Their first axis was taken to run from right "
            "to left, as in SPM; check the picture of any regions."
        )
    return list(dict.fromkeys(notes))


@dataclass(frozen=True)
class RecordingMetadata:
    """The stimuli, size and geometry of one participant's recordings."""

    stimuli: list[str]
    max_repeat_count: int
    """The maximum number of trials of one stimulus."""
    channels: int
    geometry: Geometry
    files: list[tuple[Recording, list[str]]] = field(default_factory=list)
    """For ready-made betas: each file of the first hemisphere, with its trials' stimulus ids."""
    data_files: list[DataFile] = field(default_factory=list)
    """For ready-made betas: one for each row of the sheet."""


def read_recording_metadata(rows: list[Recording]) -> RecordingMetadata:
    """Describe the store of one participant's `rows`, and raise the errors that headers reveal."""
    layout = read_recording_layout(rows)
    max_repeat_count = int(layout.present.sum(axis=1).max())
    files = [
        (row, [slot[0] for slot in slots if slot])
        for row, slots in zip(layout.groups[0].rows, layout.groups[0].slots, strict=True)
    ]
    return RecordingMetadata(
        layout.stimuli,
        max_repeat_count,
        len(layout.geometry.index),
        layout.geometry,
        files,
        layout.data_files,
    )


def list_presented_stimuli(rows: list[Recording]) -> list[str]:
    """Return the stimulus ids in `rows`. A file is opened only if no sheet lists its trials."""
    trials = (trial for row in rows for trial in read_sheet_trials(row) or open_row(row)[1])
    return sorted({trial.stimulus for trial in trials if trial}, key=get_natural_sort_key)
