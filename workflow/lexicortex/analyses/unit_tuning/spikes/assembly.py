"""Validation and sorting of units and trials from any source."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.spikes.data import (
    ALL_UNITS_REGION,
    TIME_COLUMNS,
    TIME_TOLERANCE,
    Session,
    Spikes,
)
from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.sheets.cells import get_natural_sort_key

MAX_CONDITION_COUNT = 100
MIN_DUPLICATED_TIMES = 20
BOOLEAN_VALUES = dict.fromkeys(("1", "1.0", "true", "yes"), True) | dict.fromkeys(
    ("", "0", "0.0", "false", "no", "n/a"), False
)


def assemble_spikes(
    units: pd.DataFrame, times: Sequence[Floats], trials: pd.DataFrame, missing: str
) -> Spikes:
    """Validate units and trials, and sort them so that the input's row order does not matter.

    Args:
        units: The columns of `Spikes.units`, and each row's source location as `place`.
        times: Each unit's spike times.
        trials: The columns of `Spikes.trials`, with `control` as text.
        missing: "allow" omits trials without a condition or onset, and "error" rejects them.
    """
    notes: list[str] = []
    # BIDS writes a missing value as "n/a".
    units, trials = units.replace({"area": "n/a"}, ""), trials.replace({"condition": "n/a"}, "")
    trials = _drop_incomplete_trials(_validate_trials(trials), missing, notes)
    reject_rows(
        units,
        units["area"] == ALL_UNITS_REGION,
        f"{ALL_UNITS_REGION!r} stands for all areas together. Rename the area.",
    )
    reject_rows(
        units, units.duplicated(["session", "unit"]), "the session has two units of this name."
    )
    reject_rows(
        units,
        [not np.isfinite(unit_times).all() for unit_times in times],
        "a spike time is not a number.",
    )
    task_sessions = trials["session"][~trials["control"]].unique()
    if unmatched_sessions := sorted(
        set(units["session"]) - set(task_sessions), key=get_natural_sort_key
    ):
        raise InputError(
            f"{units['place'][units['session'] == unmatched_sessions[0]].iloc[0]}: there are no "
            f"trials for the session(s) {format_list(unmatched_sessions)}. The trials, controls "
            f"aside, name {format_list(task_sessions) or 'none'}."
        )
    if empty_sessions := sorted(
        set(trials["session"]) - set(units["session"]), key=get_natural_sort_key
    ):
        notes.append(
            f"The session(s) {format_list(empty_sessions)} have trials but no units, and are left "
            "out."
        )
        trials = trials[~trials["session"].isin(empty_sessions)]

    conditions = sorted(set(trials["condition"][~trials["control"]]), key=get_natural_sort_key)
    if not 2 <= len(conditions) <= MAX_CONDITION_COUNT:
        raise InputError(
            f"The analysis takes 2 to {MAX_CONDITION_COUNT} conditions, but the trials, controls "
            f"aside, have {len(conditions)}: {format_list(conditions) or 'none'}."
        )
    unit_order = _sort_by_session(units["session"], map(get_natural_sort_key, units["unit"]))
    trial_order = _sort_by_session(trials["session"], trials["cue"])
    spikes = Spikes(
        units.iloc[unit_order][["session", "unit", "area"]].reset_index(drop=True),
        [np.sort(times[unit]) for unit in unit_order],
        trials.iloc[trial_order].reset_index(drop=True),
        conditions,
        notes,
    )
    for session in spikes.iter_sessions():
        notes += _check_time_base(session)
    is_duplicated = [_is_duplicated(values) for values in times]
    reject_rows(
        units, is_duplicated, "every spike time occurs more than once. Remove the copied rows."
    )
    if repeated_count := [
        len(unit_times) >= 2 * len(np.unique(unit_times)) for unit_times in times if len(unit_times)
    ].count(True):
        notes.append(
            f"In {repeated_count} unit(s), at least half of the spike times are repeats. If rows "
            "were copied, remove them: they inflate the rates and the tests."
        )
    return spikes


def reject_rows(rows: pd.DataFrame, is_invalid: Iterable[bool], reason: str) -> None:
    """Raise an `InputError` with `reason` for the first of `rows` that `is_invalid`, if any."""
    if len(locations := rows["place"][np.fromiter(is_invalid, bool)]):
        suffix = f" (and {len(locations) - 1} more)" if len(locations) > 1 else ""
        raise InputError(f"{locations.iloc[0]}{suffix}: {reason}")


def _sort_by_session(sessions: Iterable[str], secondary_keys: Iterable[Any]) -> list[int]:
    keys = list(zip(map(get_natural_sort_key, sessions), secondary_keys, strict=True))
    return sorted(range(len(keys)), key=keys.__getitem__)


def _validate_trials(trials: pd.DataFrame) -> pd.DataFrame:
    flags = trials["control"].str.lower()
    reject_rows(trials, ~flags.isin(BOOLEAN_VALUES), "'control' must be true, false or empty.")
    reject_rows(trials, trials["cue"].isna(), "the trial has no 'cue'.")
    reject_rows(trials, np.isinf(trials[list(TIME_COLUMNS)]).any(axis=1), "a time is infinite.")
    reject_rows(
        trials,
        trials["onset"] < trials["cue"] - TIME_TOLERANCE,
        "the 'onset' is before the 'cue'. Give both as times on the spikes' clock.",
    )
    for event in "cue", "onset":
        reject_rows(
            trials,
            trials.duplicated(["session", event]) & trials[event].notna(),
            f"an earlier trial of the session has the same {event!r}. List each trial once, with "
            "its times on one clock for the whole session.",
        )
    intervals = (
        trials.sort_values("cue").groupby("session")["cue"].diff().groupby(trials["session"])
    )
    reject_rows(
        trials,
        intervals.transform("median") > 200,
        "the session's trials are over 200 s apart. Give their times in seconds, not in ms.",
    )
    return trials.assign(control=flags.map(BOOLEAN_VALUES).astype(bool))


def _drop_incomplete_trials(trials: pd.DataFrame, missing: str, notes: list[str]) -> pd.DataFrame:
    is_incomplete = ~trials["control"] & ((trials["condition"] == "") | trials["onset"].isna())
    if missing != "allow":
        reject_rows(
            trials,
            is_incomplete,
            "the trial lacks its 'condition' or 'onset', and is no 'control'. "
            "Set 'missing: allow' to leave such trials out.",
        )
    if is_incomplete.any():
        notes.append(
            f"{is_incomplete.sum()} trial(s) lack a condition or an onset, and are left out."
        )
    return trials[~is_incomplete]


def _is_duplicated(times: Floats) -> bool:
    """Return whether all times recur by a common factor, which binning would not cause."""
    counts = np.unique(times, return_counts=True)[1]
    return len(counts) >= MIN_DUPLICATED_TIMES and bool(np.gcd.reduce(counts) > 1)


def _check_time_base(session: Session) -> list[str]:
    """Reject spikes on another time base than the trials, and return notes on unrecorded trials."""
    spike_trains = [times for times in session.times if len(times)]
    cues = session.trials["cue"]
    if (spike_count := sum(map(len, spike_trains))) < 100 or len(cues) < 2:
        return []
    first, last = min(times[0] for times in spike_trains), max(times[-1] for times in spike_trains)
    # A unit may fire in few of the trials, so allow for a long pause.
    max_gap = max(30, 30 * (last - first) / spike_count)
    is_outside = (cues < first - max_gap) | (session.trials["onset"] > last + max_gap)
    description = (
        f"the spikes of session {session.name!r} run from {first:g} to {last:g}, and its trials "
        f"from {cues.min():g} to {session.trials['onset'].max():g}"
    )
    if is_outside.mean() > 0.5 or not 1 / 300 < (last - first) / np.ptp(cues) < 300:
        reject_rows(
            session.trials[:1], [True], f"{description}. Give both in seconds, on the same clock."
        )
    if is_outside.any():
        return [
            f"{is_outside.sum()} trial(s) may not have been recorded, yet are used: {description}."
        ]
    return []
