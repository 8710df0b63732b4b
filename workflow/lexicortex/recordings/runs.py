"""Opens a participant's BOLD runs on one set of channels. Their values are read on demand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError, format_list
from lexicortex.recordings.channels import (
    Channels,
    group_by_surface,
    intersect_channels,
    join_channels,
)
from lexicortex.recordings.duplicates import DataFile
from lexicortex.recordings.formats.containers import ARRAY_SUFFIX, open_array
from lexicortex.recordings.formats.images import (
    IMAGE_SUFFIX,
    get_hemisphere_neutral_name,
    open_image,
)
from lexicortex.recordings.formats.table import open_series
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.rows import ARRAY_COLUMNS, reject_inapplicable_columns
from lexicortex.recordings.source import Source, wrap_read_errors
from lexicortex.sheets.events import MIN_ONSET_SECONDS, Events, check_event_timing, read_events
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.runs import Run
from lexicortex.sheets.series import read_confounds

FILE_FIELDS = {"file", "mask", *ARRAY_COLUMNS}
"""The fields of `Run` that may differ between the hemispheres of one run."""


def join_hemispheres(
    runs_by_group: Sequence[Sequence[Run]], groups: list[Channels]
) -> list[tuple[Run, Source]]:
    """Return each run's first row, and a source with the channels of all its hemispheres.

    `runs_by_group[g][i]` is the row of `groups[g].sources[i]`. Rows pair up if they agree in all
    but `FILE_FIELDS`. Where several do, their file names must agree too, except for the hemisphere.
    """
    if len(groups) == 1:
        return list(zip(runs_by_group[0], groups[0].sources, strict=True))
    keys_by_group = [_make_pairing_keys(runs) for runs in runs_by_group]
    for runs, keys in zip(runs_by_group, keys_by_group, strict=True):
        for run, key in zip(runs, keys, strict=True):
            if any(other_keys.count(key) != 1 for other_keys in keys_by_group):
                raise InputError(
                    f"{run.file} has no single matching row for the other hemisphere. Give each "
                    "run one row for each hemisphere, with equal cells except for 'file' and "
                    "'mask', and with file names that differ only in the hemisphere (hemi-L and "
                    "hemi-R, or lh and rh)."
                )
    geometry = join_channels(groups)
    joined_runs = []
    for run, key in zip(runs_by_group[0], keys_by_group[0], strict=True):
        sources = [
            group.sources[keys.index(key)]
            for group, keys in zip(groups, keys_by_group, strict=True)
        ]
        if len({source.volume_count for source in sources}) > 1:
            counts = ", but ".join(
                f"{source.path} has {source.volume_count} volumes" for source in sources
            )
            raise InputError(f"{counts}. The hemispheres of one run must have the same volumes.")
        read = partial(_read_hemispheres, sources, groups)
        joined_runs.append(
            (run, replace(sources[0], grid=geometry.grid, grid_indices=geometry.index, read=read))
        )
    return joined_runs


def _make_pairing_keys(runs: Sequence[Run]) -> list[object]:
    """Return a key for each of one hemisphere's rows, which its other hemisphere shares."""
    fields = [run.model_dump(exclude=FILE_FIELDS) for run in runs]
    return [
        (
            row_fields,
            get_hemisphere_neutral_name(run.file) if fields.count(row_fields) > 1 else None,
        )
        for run, row_fields in zip(runs, fields, strict=True)
    ]


def _read_hemispheres(
    sources: list[Source], groups: list[Channels], columns: Ints
) -> Iterator[Floats]:
    """Yield each volume's values. `columns` index the concatenated channels of `groups`."""
    readers, output_indices, start = [], [], 0
    for source, group in zip(sources, groups, strict=True):
        indices = np.flatnonzero((columns >= start) & (columns < start + len(group.grid_indices)))
        if len(indices):
            readers.append(
                source.read(source.get_columns(group.grid_indices[columns[indices] - start]))
            )
            output_indices.append(indices)
        start += len(group.grid_indices)
    order = np.argsort(np.concatenate(output_indices))
    for patterns in zip(*readers, strict=True):
        yield np.concatenate(patterns)[order]


MIN_VOLUME_COUNT = 10
MAX_VALUE_COUNT = 10**9
"""The maximum volume_count * channel_count of one run: 4 GB."""
MAX_EXCESS_SECONDS = 300
"""An array axis is taken for time only if it lasts at most twice the events' span plus this."""


@dataclass(frozen=True)
class OpenedRun:
    """One run with its events and confounds, whose values `read` loads."""

    run: Run
    times: Floats
    """Shape (volume_count,): the acquisition times, in seconds on the events' clock."""
    events: Events
    confounds: Floats
    """Shape (volume_count, confound_count), where `confound_count` may be 0."""
    source: Source
    columns: Ints
    """Shape (channel_count,): the source's column for each channel."""

    def read(self, channels: Ints | None = None) -> tuple[Floats, Bools]:
        """Read the run, and subtract each channel's mean.

        Args:
            channels: Indices into `Geometry.index`. None reads all channels.

        Returns:
            The values, shape (volume_count, channel_count), as float32 for images and float64 for
                tables; and the mask of usable channels, shape (channel_count,). A constant or
                non-finite channel is not usable: its values are 0, and it must be excluded.
        """
        columns = self.columns if channels is None else self.columns[channels]
        dtype = np.float32 if self.source.grid.names is None else np.float64
        values = np.empty((len(self.times), len(columns)), dtype)
        with wrap_read_errors(self.source.path), np.errstate(invalid="ignore", over="ignore"):
            for index, volume in enumerate(self.source.read(columns)):
                if not index:  # subtract the baseline before rounding to float32
                    baseline = volume.astype(np.result_type(volume, np.float32))
                np.subtract(volume, baseline, out=values[index])
            mean = values.mean(axis=0)
        usable = np.isfinite(mean) & values.any(axis=0)
        if channels is None and not usable.any():
            raise InputError(
                f"{self.run.file}: no channel both varies and is finite in every volume. "
                "Check the mask, and that no volume is blank (NaN)."
            )
        values[:, ~usable] = 0
        values -= np.where(usable, mean, 0)
        return values, usable


@dataclass(frozen=True)
class RunDataset:
    """One participant's opened runs, and the channels that they share."""

    scans: list[OpenedRun]
    geometry: Geometry
    simulated: bool
    notes: list[str]
    data_files: list[DataFile]
    """One for each row of the sheet."""


def open_runs(runs: Sequence[Run]) -> RunDataset:
    """Open one participant's runs, on the channels that all their files and masks share.

    Rows that hold the hemispheres of one run give one `OpenedRun`.
    """
    row_fields = {"file", "mask", "space", *ARRAY_COLUMNS}
    rows = [Recording(**run.model_dump(include=row_fields)) for run in runs]
    sources = [_open_run_source(run, row) for run, row in zip(runs, rows, strict=True)]
    group_indices = group_by_surface(sources)
    groups = [
        intersect_channels([sources[i] for i in indices], [rows[i] for i in indices])
        for indices in group_indices
    ]
    runs_by_group = [[runs[i] for i in indices] for indices in group_indices]
    geometry = join_channels(groups)
    scans, notes = [], [note for group in groups for note in group.notes]
    missing_onset_count = early_count = 0
    for run, source in join_hemispheres(runs_by_group, groups):
        if source.volume_count * len(geometry.index) > MAX_VALUE_COUNT:
            raise InputError(
                f"{run.file}: {source.volume_count:,} volumes of {len(geometry.index):,} voxels "
                "would take over 4 GB. Give a brain 'mask' in the runs sheet, or a tighter one."
            )
        times = run.start_time + run.tr * np.arange(source.volume_count)
        events = read_events(run.events)
        check_event_timing(events, times, run.file)
        missing_onset_count += events.missing_onset_count
        early_count += int(events.get_early_mask(times).sum())
        events = _drop_early_events(events, times)
        names, confounds = _read_run_confounds(run, source.volume_count)
        scans.append(
            OpenedRun(run, times, events, confounds, source, source.get_columns(geometry.index))
        )
        if source.tr and abs(source.tr - run.tr) > 1e-3 * run.tr:
            notes.append(
                f"An image's header gives a TR of {source.tr:g} s, but the runs sheet gives "
                f"{run.tr:g} s. The sheet's was used."
            )
        if continuous_names := [name for name in names if "outlier" not in name]:
            outlier_clause = (
                ", and the volumes marked as outliers" if continuous_names != names else ""
            )
            notes.append(f"Confounds: {format_list(continuous_names, 12)}{outlier_clause}.")
    if missing_onset_count:
        notes.append(f"Left out {missing_onset_count:,} row(s) of the events that have no onset.")
    if early_count:
        notes.append(
            f"{early_count:,} event(s) end over {-MIN_ONSET_SECONDS} s before their run's "
            "first volume, and are not modelled."
        )
    simulated = any(source.simulated for source in sources)
    data_files = [DataFile(source, run.variable) for source, run in zip(sources, runs, strict=True)]
    return RunDataset(scans, geometry, simulated, list(dict.fromkeys(notes)), data_files)


def check_usable_channels(usable: Bools, runs: Sequence[Run]) -> None:
    """Raise `InputError` if `usable`, shape (channel_count,), has no channel for `runs`."""
    if not usable.any():
        raise InputError(
            f"{runs[0].file}: no channel varies and is finite in every run of this participant. "
            "Check that the runs overlap."
        )


def describe_unusable_channels(usable: Bools) -> list[str]:
    """Return a note if the mask `usable`, shape (channel_count,), excludes any channel."""
    if usable.all():
        return []
    return [
        f"Left out {(~usable).sum():,} of {len(usable):,} voxels or channels, which are constant "
        "or not finite in some run."
    ]


def _open_run_source(run: Run, row: Recording) -> Source:
    if IMAGE_SUFFIX.search(run.file.name):
        reject_inapplicable_columns(row, "an image", *ARRAY_COLUMNS)
        source = open_image(run.file)
    elif ARRAY_SUFFIX.search(run.file.name):
        from lexicortex.recordings.formats.arrays import open_array_source

        source = open_array_source(row, None if run.axes else _infer_volume_count(run))
        if source.repeat_count > 1:
            raise InputError(
                f"{run.file}: the array has a 'repeat' axis, but a row of the runs sheet is one "
                "run. Save each repeat as its own array, and give it its own row."
            )
    else:
        reject_inapplicable_columns(row, "a table", *ARRAY_COLUMNS, "mask")
        source = open_series(run.file)
    if source.volume_count < MIN_VOLUME_COUNT:
        raise InputError(
            f"{run.file}: it has {source.volume_count} volume(s), and a run needs "
            f"{MIN_VOLUME_COUNT}. Give a 4-D image, or a table with a row for each volume and a "
            "column for each channel."
        )
    return source.with_space(run.space)


def _infer_volume_count(run: Run) -> int | None:
    """Return the length of an array's time axis, if only one of its outer axes fits the events."""
    sizes = [size for size in open_array(run.file, run.variable).shape if size > 1]
    span = read_events(run.events).onsets[-1] - run.start_time
    candidates = [
        size
        for size in sizes[:1] + sizes[1:][-1:]
        if size >= MIN_VOLUME_COUNT and span < size * run.tr <= 2 * span + MAX_EXCESS_SECONDS
    ]
    return candidates[0] if len(candidates) == 1 else None


def _drop_early_events(events: Events, times: Floats) -> Events:
    """Drop the events before the modelled period, but keep words: models read them as context."""
    words = events.columns.get("word", [""] * len(events.onsets))
    return events.take(np.flatnonzero(~events.get_early_mask(times) | (np.array(words) != "")))


def _read_run_confounds(run: Run, volume_count: int) -> tuple[list[str], Floats]:
    if not run.confounds:
        return [], np.empty((volume_count, 0))
    names, values = read_confounds(run.confounds, run.confound_columns)
    if len(values) != volume_count:
        raise InputError(
            f"{run.file} has {volume_count} volumes, but {run.confounds} has {len(values)} "
            "rows. The confounds need one row for each volume."
        )
    if 2 * len(names) > volume_count:
        raise InputError(
            f"{run.confounds}: {len(names)} confounds would use up most of the {volume_count} "
            "volumes. Name fewer under 'confound_columns' in the runs sheet."
        )
    return names, values
