"""Read the units and trials tables of NWB files, with one file for each session."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from hdmf.common import VectorIndex
from pynwb import NWBHDF5IO

from lexicortex.analyses.unit_tuning.settings import Extent, NwbColumns, UnitMethod
from lexicortex.analyses.unit_tuning.spikes.assembly import assemble_spikes, reject_rows
from lexicortex.analyses.unit_tuning.spikes.data import (
    TIME_COLUMNS,
    TIME_TOLERANCE,
    Spikes,
    get_response_events,
)
from lexicortex.analyses.unit_tuning.spikes.tabular import format_cells
from lexicortex.arrays import Bools, Floats
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.io.hdf5 import open_file


class SessionFile(NamedTuple):
    session_id: str
    units: pd.DataFrame
    times: list[Floats]
    trials: pd.DataFrame
    notes: list[str]


def read_nwb(
    paths: Sequence[Path], columns: NwbColumns, missing: str, extent: Extent | None = None
) -> Spikes:
    """Read the sessions in `paths`, named by `session_id` if that is unique and else by file name.

    Args:
        paths: One NWB file for each session.
        columns: The names of the tables' columns.
        missing: "allow" omits incomplete and unobserved trials, and "error" rejects them.
        extent: The span of the analysis windows, by default that of the default settings. A trial
            is omitted if this span, or its start to its stop, overlaps `invalid_times`.
    """
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"'nwb' lists a file more than once: {format_list(paths)}.")
    extent = extent or UnitMethod.model_validate({}).get_extent()
    files = [_read_file(path, columns, missing, extent) for path in paths]
    _check_distinct(paths, files)
    candidate_names = (
        [f.session_id for f in files],
        [p.stem for p in paths],
        [str(p) for p in paths],
    )
    names = next(names for names in candidate_names if all(names) and len(set(names)) == len(names))
    named_files = list(zip(files, names, strict=True))
    spikes = assemble_spikes(
        pd.concat(
            [file.units.assign(session=name) for file, name in named_files], ignore_index=True
        ),
        [times for file in files for times in file.times],
        pd.concat(
            [file.trials.assign(session=name) for file, name in named_files], ignore_index=True
        ),
        missing,
    )
    return replace(spikes, notes=[*(note for file in files for note in file.notes), *spikes.notes])


def _check_distinct(paths: Sequence[Path], files: Sequence[SessionFile]) -> None:
    for (path, file), (other_path, other) in combinations(zip(paths, files, strict=True), 2):
        has_same_trials = np.array_equal(file.trials["cue"], other.trials["cue"])
        if has_same_trials and np.array_equal(
            np.concatenate(file.times), np.concatenate(other.times)
        ):
            raise InputError(
                f"{path} and {other_path} hold the same spikes and trials. List only one in 'nwb'."
            )


def _read_file(path: Path, columns: NwbColumns, missing: str, extent: Extent) -> SessionFile:
    try:
        with warnings.catch_warnings(), open_file(path) as file:
            warnings.simplefilter("ignore")  # about other parts of the file, and schema versions
            with NWBHDF5IO(file=file, mode="r") as io:
                return _extract_session(path, io.read(), columns, missing, extent)
    except InputError:
        raise
    except Exception as error:  # pynwb and hdmf raise many kinds
        raise InputError(f"{path}: this is not a readable NWB file ({str(error)[:200]}).") from None


def _extract_session(
    path: Path, nwb: Any, columns: NwbColumns, missing: str, extent: Extent
) -> SessionFile:
    if nwb.units is None or "spike_times" not in nwb.units.colnames or not len(nwb.units):
        raise InputError(
            f"{path}: there is no units table with spike times. Sort the spikes first."
        )
    if nwb.trials is None or not len(nwb.trials):
        raise InputError(
            f"{path}: there is no trials table. Add one, with each trial's condition, cue and "
            "onset, or give the sheets 'spikes' and 'trials' instead of 'nwb'."
        )
    ids = nwb.units.id[:]
    names = _read_column(path, nwb.units, "unit", columns.unit, ["unit", "unit_name"])
    areas = _read_column(path, nwb.units, "area", columns.area, ["area", "location"])
    units = pd.DataFrame(
        {
            "unit": format_cells(ids if names is None else names),
            "area": format_cells(_read_unit_locations(nwb.units) if areas is None else areas),
            "place": [f"{path}, unit {row_id}" for row_id in ids],
        }
    )
    trials = _extract_trials(path, nwb.trials, columns)
    is_invalid = _find_invalid_trials(trials, nwb.invalid_times, extent)
    is_unobserved = np.zeros(len(trials), bool)
    if "obs_intervals" in nwb.units.colnames:
        for unit, observed in zip(
            units["unit"], _read_ragged_column(nwb.units["obs_intervals"]), strict=True
        ):
            is_unobserved |= _clip_to_intervals(trials, observed) & ~is_invalid
            reject_rows(
                trials,
                is_unobserved & (missing != "allow"),
                f"the trial is outside the 'obs_intervals' of unit {unit!r}. Set 'missing: allow' "
                "to leave such trials out for all of the session's units, or remove the unit.",
            )
    exclusions = {
        "overlap 'invalid_times'": is_invalid,
        "lie outside a unit's 'obs_intervals'": is_unobserved,
    }
    notes = [
        f"{path.name}: {mask.sum()} of {len(trials)} trials {reason}, and are left out."
        for reason, mask in exclusions.items()
        if mask.any()
    ]
    trials = trials[~(is_invalid | is_unobserved)]
    if trials.empty:
        raise InputError(f"{' '.join(notes)} No trial remains, so remove the file from 'nwb'.")
    return SessionFile(
        nwb.session_id or "", units, _read_ragged_column(nwb.units["spike_times"]), trials, notes
    )


def _find_invalid_trials(trials: pd.DataFrame, invalid_times: Any, extent: Extent) -> Bools:
    """Return which trials overlap an interval of the file's `invalid_times` table."""
    if invalid_times is None:
        return np.zeros(len(trials), bool)
    cues, onsets = trials["cue"], get_response_events(trials)
    (cue_start, cue_stop), (onset_start, onset_stop) = extent
    starts = np.fmin.reduce([trials["start"], cues + cue_start, onsets + onset_start])
    stops = np.fmax.reduce([trials["stop"], cues + cue_stop, onsets + onset_stop])
    invalid_starts = np.asarray(invalid_times["start_time"].data[:], float)
    invalid_stops = np.asarray(invalid_times["stop_time"].data[:], float)
    # Testing for disjointness makes an interval with a NaN bound open-ended.
    is_before = stops[:, None] <= invalid_starts + TIME_TOLERANCE
    is_after = starts[:, None] >= invalid_stops - TIME_TOLERANCE
    return np.asarray(~(is_before | is_after).all(axis=1) & np.isfinite(starts))


def _extract_trials(path: Path, table: Any, columns: NwbColumns) -> pd.DataFrame:
    trials = pd.DataFrame({"place": [f"{path}, trial {row_id}" for row_id in table.id[:]]})
    trials["condition"] = format_cells(_read_column(path, table, "condition", columns.condition))
    control = _read_column(path, table, "control", columns.control, ["control"])
    trials["control"] = "" if control is None else format_cells(control)
    for key in TIME_COLUMNS:
        values = _read_column(path, table, key, name := getattr(columns, key))
        if values is not None and values.dtype.kind not in "fiu":
            raise InputError(f"{path}: the trials' column {name!r} holds no times.")
        trials[key] = np.nan if values is None else values.astype(float)
    return trials


def _read_column(
    path: Path, table: Any, key: str, name: str | None, default_names: Sequence[str] = ()
) -> Any:
    """Return the column `name`, or else the first of `default_names` that exists, or None."""
    if not (
        name := name
        or next((candidate for candidate in default_names if candidate in table.colnames), None)
    ):
        return None
    if name not in table.colnames:
        raise InputError(
            f"{path}: the {table.name} table has no column {name!r}. "
            f"{format_suggestion(name, table.colnames)} Name it in 'columns: {{{key}: …}}'."
        )
    values = np.asarray(table[name].data[:])
    if isinstance(table[name], VectorIndex) or values.ndim != 1:
        raise InputError(f"{path}: the column {name!r} must hold one value in each row.")
    return values


def _read_unit_locations(units: Any) -> list[str]:
    if "electrodes" in units.colnames:
        column = units["electrodes"]
        is_ragged = isinstance(column, VectorIndex)
        electrode_locations = np.asarray(
            (column.target if is_ragged else column).table["location"].data[:]
        )
        rows = (
            _read_ragged_column(column, int) if is_ragged else np.asarray(column.data[:])[:, None]
        )
        locations = [electrode_locations[indices[0]] if len(indices) else "" for indices in rows]
    elif "electrode_group" in units.colnames:
        locations = [group.location for group in units["electrode_group"][:]]
    else:
        locations = [""] * len(units)
    return ["" if location == "unknown" else location for location in locations]


def _read_ragged_column(index: Any, dtype: type = float) -> list[Any]:
    return np.split(np.asarray(index.target.data[:], dtype), index.data[:-1].astype(int))


def _clip_to_intervals(trials: pd.DataFrame, observed: Floats) -> Bools:
    """Clip each trial's `start` and `stop` to a unit's `observed` intervals, of shape (n, 2).

    Return which trials have their cue outside all the intervals.
    """
    if not len(observed):
        return np.zeros(len(trials), bool)
    starts, stops = observed[np.argsort(observed[:, 0])].T
    stops = np.maximum.accumulate(stops)
    has_gap = starts[1:] > stops[:-1] + TIME_TOLERANCE
    starts, stops = starts[np.r_[True, has_gap]], stops[np.r_[has_gap, True]]
    indices = starts.searchsorted(trials["cue"] + TIME_TOLERANCE) - 1
    trials["start"] = np.fmax(trials["start"], starts[indices])
    trials["stop"] = np.fmin(trials["stop"], stops[indices])
    return np.asarray((indices < 0) | (trials["cue"] > stops[indices]))
