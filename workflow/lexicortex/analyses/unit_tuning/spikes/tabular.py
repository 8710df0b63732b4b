"""Spikes and trials from sheets, or from in-memory tables with the same columns."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.spikes.assembly import assemble_spikes
from lexicortex.analyses.unit_tuning.spikes.data import TIME_COLUMNS, Spikes
from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError, format_list
from lexicortex.sheets.cells import normalize_column_name, normalize_id
from lexicortex.sheets.numbers import NumberParser
from lexicortex.sheets.sheet import Sheet, find_header, read_sheet, reject_misspelt_columns

CHUNK_ROW_COUNT = 2000
"""A sheet with millions of spikes is parsed in chunks, so that its text is never all in memory."""


def read_spike_sheets(spikes: Path, trials: Path, missing: str) -> Spikes:
    """Read the sheets `spikes` and `trials`. `missing` is as for `assemble_spikes`."""
    table = _read_trials(trials)
    return assemble_spikes(*_read_units(spikes), table, missing)


def _read_trials(path: Path) -> pd.DataFrame:
    sheet = read_sheet(path, ["session", "condition", "cue", "onset"], ["condition", "onset"])
    reject_misspelt_columns(
        sheet, ["start", "stop", "control"], numeric=["start", "stop", "control"]
    )
    empty, numbers = [""] * len(sheet.rows), NumberParser(path)
    table = pd.DataFrame(
        {name: sheet.columns.get(name, empty) for name in ("session", "condition", "control")}
    )
    for name in TIME_COLUMNS:
        table[name] = _parse_number_column(
            numbers, sheet.rows, sheet.columns.get(name, empty), name
        )
    numbers.check_decimal_commas()
    return table.assign(place=[f"{path}, row {row}" for row in sheet.rows])


def _read_units(path: Path) -> tuple[pd.DataFrame, list[Floats]]:
    """Return the units and their spike times. A unit without spikes has one row with no time."""
    header, body = find_header(path, ["session", "unit", "time"])
    names = [normalize_column_name(cell) for cell in header]
    numbers = NumberParser(path)
    codes: dict[tuple[str, ...], int] = {}
    first_rows: list[int] = []
    unit_indices, times = array("i"), array("d")
    while chunk := list(islice(body, CHUNK_ROW_COUNT)):
        rows, cells = zip(*chunk, strict=True)
        columns = dict(zip(names, zip(*cells, strict=True), strict=True))
        if not codes:
            _check_header(Sheet(path, list(rows), {n: list(c) for n, c in columns.items()}), names)
        areas = columns.get("area", [""] * len(rows))
        for row, *key in zip(rows, columns["session"], columns["unit"], areas, strict=True):
            unit_indices.append(code := codes.setdefault(tuple(key), len(codes)))
            if code == len(first_rows):
                first_rows.append(row)
        times.frombytes(_parse_number_column(numbers, rows, columns["time"], "time").tobytes())
    if not codes:
        raise InputError(f"{path}: there are no rows below the header.")
    numbers.check_decimal_commas()
    units = pd.DataFrame(list(codes), columns=["session", "unit", "area"]).map(normalize_id)
    # Names that differ only in how their accents are stored are the same.
    merged_indices = units.groupby(list(units), sort=False).ngroup().to_numpy()
    units = units.drop_duplicates()
    sheet = Sheet(path, [first_rows[code] for code in units.index], units.to_dict("list"))
    sheet.require_column("session"), sheet.require_column("unit")
    if (is_duplicate := units.duplicated(["session", "unit"])).any():
        raise sheet.error(is_duplicate.argmax(), "an earlier row gives this unit another 'area'.")
    locations = [
        f"{path}, unit {unit!r} from row {row}"
        for unit, row in zip(units["unit"], sheet.rows, strict=True)
    ]
    return units.assign(place=locations), _split_times_by_unit(
        merged_indices[np.asarray(unit_indices)], np.asarray(times)
    )


def _split_times_by_unit(unit_indices: Ints, times: Floats) -> list[Floats]:
    """Group `times` by `unit_indices`. A single NaN denotes a unit without spikes."""
    trains = np.split(
        times[np.argsort(unit_indices, kind="stable")], np.bincount(unit_indices).cumsum()[:-1]
    )
    return [train[:0] if len(train) == 1 and np.isnan(train[0]) else train for train in trains]


def _check_header(first_chunk: Sheet, names: list[str]) -> None:
    for name in "session", "unit", "time", "area":
        if names.count(name) > 1:
            raise InputError(f"{first_chunk.path}: the header names {name!r} more than once.")
    named_columns = {name: cells for name, cells in first_chunk.columns.items() if name}
    reject_misspelt_columns(
        Sheet(first_chunk.path, first_chunk.rows, named_columns), ["area"], numeric=["area"]
    )


def _parse_number_column(
    numbers: NumberParser, rows: Sequence[int], cells: Sequence[str], name: str
) -> Floats:
    """Parse `cells` at once, or individually if an error message may need the row number."""
    if "," not in "".join(cells):
        with suppress(InputError):
            return numbers.row(rows[0], cells, [name] * len(cells))
    return np.concatenate(
        [numbers.row(row, [cell], [name]) for row, cell in zip(rows, cells, strict=True)]
    )


type Columns = pd.DataFrame | Mapping[str, Any]


def format_cells(values: Iterable[Any]) -> list[str]:
    """Format `values` as sheet cells: 1.0 becomes "1", and NaN becomes ""."""

    def format_cell(value: Any) -> str:
        if isinstance(value, bytes):
            return value.decode()
        if pd.isna(value):
            return ""
        return (
            str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
        )

    return [normalize_id(format_cell(value).strip()) for value in values]


def build_spikes_from_columns(spikes: Columns, trials: Columns, missing: str = "error") -> Spikes:
    """Return `assemble_spikes` of two tables that have the sheets' columns."""
    spike_table = _select_columns(spikes, "spikes", ["session", "unit", "time"], ["area"])
    keys = ["session", "unit", "area"]
    unit_indices = spike_table.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    first_rows = np.unique(unit_indices, return_index=True)[1]
    units = pd.DataFrame({key: format_cells(spike_table[key].iloc[first_rows]) for key in keys})
    units["place"] = [f"spikes, unit {unit!r}" for unit in units["unit"]]

    trial_table = _select_columns(
        trials, "trials", ["session", "condition", "cue", "onset"], ["start", "stop", "control"]
    )
    table = pd.DataFrame(
        {key: format_cells(trial_table[key]) for key in ("session", "condition", "control")}
    )
    table[list(TIME_COLUMNS)] = trial_table[list(TIME_COLUMNS)].to_numpy(float)
    table["place"] = [f"trials, row {row}" for row in range(len(table))]
    return assemble_spikes(
        units,
        _split_times_by_unit(unit_indices, spike_table["time"].to_numpy(float)),
        table,
        missing,
    )


def _select_columns(
    columns: Columns, name: str, required: Sequence[str], optional: Sequence[str]
) -> pd.DataFrame:
    frame = pd.DataFrame(columns)
    if frame.empty or not set(required) <= set(frame):
        raise InputError(f"{name}: expected rows with the columns {format_list(required)}.")
    return frame.reindex(columns=[*required, *optional])
