"""A run's events, from a BIDS sheet or a Praat TextGrid."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.numbers import NumberParser
from lexicortex.sheets.sheet import (
    Sheet,
    create_duplicate_columns_error,
    create_missing_column_error,
    read_columns,
)
from lexicortex.sheets.textgrid import read_textgrid
from lexicortex.sheets.transcript import normalize_words

MIN_ONSET_SECONDS = -24
"""Start of the modelled period, in seconds from the first volume. It is nilearn's `min_onset`."""
TIME_COLUMNS = ("onset", "duration")
RESERVED_COLUMNS = (*TIME_COLUMNS, "stimulus", "trial", "trial_type", "word", "modulation")


@dataclass(frozen=True)
class Events:
    """Events in the order of their onsets, in seconds. A duration of 0 is an impulse."""

    onsets: Floats
    durations: Floats
    columns: dict[str, list[str]]
    """Text by lower-case name. BIDS's `n/a` is an empty cell."""
    path: Path = Path("events")
    missing_onset_count: int = 0
    """The number of rows in the file that were omitted because they have no onset."""
    duplicate_names: frozenset[str] = frozenset()
    """Column names that are not unique in the file. Reading such a column is an error."""

    def column(self, name: str) -> list[str]:
        """Return the cells of the column `name`, which must exist and be unique."""
        if normalize_column_name(name) in self.duplicate_names:
            raise create_duplicate_columns_error(self.path, [name])
        if normalize_column_name(name) not in self.columns:
            raise create_missing_column_error(self.path, name, self.columns)
        return self.columns[normalize_column_name(name)]

    def filter_nonempty(self, name: str) -> Events:
        """Return the events with a value in the column `name`. There must be at least one."""
        if not (rows := [i for i, cell in enumerate(self.column(name)) if cell]):
            raise InputError(f"{self.path}: the column {name!r} is empty or 'n/a' in every row.")
        return self.take(np.array(rows))

    def take(self, rows: Ints) -> Events:
        """Return the events at the indices `rows`."""
        columns = {name: [cells[i] for i in rows] for name, cells in self.columns.items()}
        onsets, durations = self.onsets[rows], self.durations[rows]
        return replace(self, onsets=onsets, durations=durations, columns=columns)

    def get_amplitudes(self) -> Floats:
        """Return the `modulation` column, shape (event_count,), or ones if there is none."""
        cells = self.columns.get("modulation", ["1"] * len(self.onsets))
        if "" in cells:
            raise InputError(
                f"{self.path}: the event at {self.onsets[cells.index('')]:g} s has no "
                "'modulation'. Write 1 for an event of a condition that is not modulated, and 0 "
                "for an event that has no value for a mean-centred modulator."
            )
        return np.array(cells, float)

    def get_early_mask(self, times: Floats) -> Bools:
        """Return which events end before the modelled period of a run sampled at `times`."""
        return self.onsets + self.durations < times[0] + MIN_ONSET_SECONDS

    def spans(self, name: str) -> tuple[Floats, Floats]:
        """Return the onset and duration of each event's group, both of shape (event_count,).

        A group is the events with equal cells in the column `name`, such as a trial.
        """
        _, group_indices = np.unique(self.column(name), return_inverse=True)
        starts, ends = np.full(len(group_indices), np.inf), np.full(len(group_indices), -np.inf)
        np.minimum.at(starts, group_indices, self.onsets)
        np.maximum.at(ends, group_indices, self.onsets + self.durations)
        return starts[group_indices], ends[group_indices] - starts[group_indices]

    def merged(self, name: str) -> Events:
        """Return one event for each group of `spans(name)`, with the cells of its first event."""
        first_rows = np.sort(np.unique(self.column(name), return_index=True)[1])
        return Events(*self.spans(name), self.columns, self.path).take(first_rows)


def read_events(path: Path) -> Events:
    """Read the BIDS events sheet or TextGrid `path`. Rows without an onset are omitted."""
    is_textgrid = path.suffix.lower() == ".textgrid"
    sheet = read_textgrid(path) if is_textgrid else read_columns(path, TIME_COLUMNS)
    sheet.check_unique(RESERVED_COLUMNS)
    onsets, durations = _parse_times(sheet)
    columns = {
        name: ["" if cell == "n/a" else cell for cell in cells]
        for name, cells in sheet.columns.items()
        if name not in (*TIME_COLUMNS, "modulation")
    }
    for name in columns.keys() & {"trial type", "trial-type", "trialtype"}:
        columns.setdefault("trial_type", columns[name])
    columns = normalize_words(path, columns)
    if any(modulations := _parse_modulations(sheet)):
        columns["modulation"] = modulations
    missing_onset_count = int(np.isnan(onsets).sum())
    if missing_onset_count == len(onsets):
        raise InputError(f"{path}: no row has an 'onset'. Give each event's onset in seconds.")
    events = Events(onsets, durations, columns, path, missing_onset_count, sheet.duplicate_names)
    # NaN sorts last.
    return events.take(np.argsort(onsets, kind="stable")[: len(onsets) - missing_onset_count])


def _parse_modulations(sheet: Sheet) -> list[str]:
    """Return the `modulation` cells in a form that `float` parses, with "" for a missing value."""
    parser, values = NumberParser(sheet.path), []
    for index, cell in enumerate(sheet.columns.get("modulation", [])):
        try:
            values.append(float(parser.row(sheet.rows[index], [cell], ["modulation"])[0]))
        except InputError as error:
            raise InputError(
                f"{error} As in nilearn, this column scales each event's response. If it means "
                "something else, rename it."
            ) from None
        if np.isinf(values[-1]):
            raise sheet.error(index, f"'modulation' is {cell!r}, but must be finite.")
    parser.check_decimal_commas()
    return ["" if np.isnan(value) else repr(value) for value in values]


def _parse_times(sheet: Sheet) -> tuple[Floats, Floats]:
    """Return the onsets and durations, both of shape (row_count,). A missing duration is 0."""
    names, parser = ("onset", "duration"), NumberParser(sheet.path)
    cells = zip(*(sheet.columns[name] for name in names), strict=True)
    rows = [
        parser.row(row_number, row, names)
        for row_number, row in zip(sheet.rows, cells, strict=True)
    ]
    parser.check_decimal_commas()
    onsets, durations = np.array(rows).T
    durations = np.where(np.isnan(durations), 0, durations)
    if (is_invalid := np.isinf(onsets) | np.isinf(durations) | (durations < 0)).any():
        raise sheet.error(
            int(is_invalid.argmax()), "expected an onset, and a duration of 0 or more."
        )
    return onsets, durations


def check_event_timing(events: Events, times: Floats, file: Path) -> None:
    """Raise `InputError` if `events` are not on the clock of the run `file`, sampled at `times`.

    An event may end up to one volume after the run, and may precede the run by any time.
    """
    tr = times[1] - times[0]
    end = times[-1] + tr
    run_description = (
        f"{file} starts at {times[0]:g} s and ends at {end:g} s ({len(times)} volumes of {tr:g} s)"
    )
    clock_advice = (
        "Check 'tr', and that 'start_time' is the time of the first volume, in seconds, on the "
        "events' clock. If volumes were removed from the end, remove their events."
    )
    offsets = events.onsets + events.durations
    if (is_late := (events.onsets >= end) | (offsets > end + tr)).any():
        if events.onsets[-1] >= end:
            is_milliseconds = np.ptp(events.onsets) > 10 * (end - times[0])
        else:
            is_milliseconds = events.durations.max() > 50
        advice = "The times look like milliseconds: give them in seconds."
        raise InputError(
            f"{events.path}: {is_late.sum():,} event(s) reach past the end of the run, up to "
            f"{offsets.max():g} s, but {run_description}. "
            f"{advice if is_milliseconds else clock_advice}"
        )
    is_early = events.get_early_mask(times)
    # A start_time in milliseconds skips the first events and leaves as long a gap at the end.
    is_shifted = (is_early & (events.onsets >= 0)).any() and end - offsets.max() > times[0] / 2
    if is_early.all() or is_shifted:
        raise InputError(
            f"{events.path}: {is_early.sum():,} of {len(is_early):,} event(s) end over "
            f"{-MIN_ONSET_SECONDS} s before the first volume, and the last ends at "
            f"{offsets.max():g} s, but {run_description}. Give as 'start_time' the time of the "
            "first volume on the events' clock, in seconds and not milliseconds."
        )
