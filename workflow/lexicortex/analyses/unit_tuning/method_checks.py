"""Checks of the analysis settings against the trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.spikes.assembly import reject_rows
from lexicortex.analyses.unit_tuning.spikes.data import (
    Spikes,
    get_recorded_interval,
    get_response_events,
)
from lexicortex.errors import InputError, format_list

VOWELS = ["a", "e", "i", "u", "o"]
"""In their order around the IPA chart."""
WINDOW_TOLERANCE = 1e-4
"""Seconds by which a window may exceed the recorded interval, since sheets round their times."""


def resolve_cyclic_order(conditions: list[str], order: list[str] | None) -> list[str] | None:
    """Return `order`, which must match `conditions`, or else the default for vowels, or None."""
    if order is None:
        return VOWELS if set(conditions) == set(VOWELS) else None
    if set(order) != set(conditions):
        raise InputError(
            f"'order' must list each condition once. It has {format_list(order, 20)}, but the "
            f"trials have {format_list(conditions, 20)}."
        )
    return order


def list_method_errors(spikes: Spikes, method: UnitMethod) -> list[str]:
    """Return a message for each unrecorded window, an invalid `order`, and a blocked design."""
    all_trials, task_trials = spikes.trials, spikes.trials[~spikes.trials["control"]]
    peak = [method.peak[0] - method.peak_bin, method.peak[1] + method.peak_bin]
    errors = []
    for name, trials, events, window in (
        ("'baseline'", all_trials, all_trials["cue"], method.baseline),
        ("'response'", all_trials, get_response_events(all_trials), method.response),
        ("'peak', with a bin on each side,", task_trials, task_trials["onset"], peak),
        ("'bins'", task_trials, task_trials["onset"], [np.min(method.bins), np.max(method.bins)]),
    ):
        try:
            _check_window_is_recorded(name, trials, events, window)
        except InputError as error:
            errors.append(str(error))
    try:
        resolve_cyclic_order(spikes.conditions, method.order)
    except InputError as error:
        errors.append(str(error))
    if method.blocked == "error" and (session_names := find_blocked_sessions(spikes)):
        errors.append(
            f"The session(s) {format_list(session_names)} have their conditions in blocks, so a "
            "slow drift in firing would be significant as tuning and would be decoded. Remove "
            "these sessions or, if firing is known to be stationary, set 'blocked: allow'."
        )
    return errors


def find_blocked_sessions(spikes: Spikes) -> list[str]:
    """Return the sessions whose condition changes under half as often as in a random order.

    The deficit must also exceed 2.5 standard deviations, so that short random sessions pass.
    """
    session_names = []
    for session in spikes.iter_sessions():
        labels = spikes.get_labels(session)
        expected = len(labels) - (np.bincount(labels) ** 2).sum() / len(labels)
        standard_deviation = np.sqrt(expected * (1 - expected / len(labels)))
        if np.count_nonzero(np.diff(labels)) < min(
            expected / 2, expected - 2.5 * standard_deviation
        ):
            session_names.append(session.name)
    return session_names


def check_method(spikes: Spikes, method: UnitMethod) -> None:
    """Raise an `InputError` with all messages of `list_method_errors`, if there are any."""
    if errors := list_method_errors(spikes, method):
        raise InputError("\n".join(errors))


def _check_window_is_recorded(
    name: str, trials: pd.DataFrame, events: pd.Series, window: Sequence[float]
) -> None:
    starts_early = events + window[0] < trials["start"] - WINDOW_TOLERANCE
    ends_late = events + window[1] > trials["stop"] + WINDOW_TOLERANCE
    start, stop = get_recorded_interval(trials, events)
    reject_rows(
        trials,
        starts_early | ends_late,
        f"{name} spans {window[0]:g} to {window[1]:g} s, which reaches outside the trial's start "
        f"and stop. All trials cover {start:z.4g} to {stop:z.4g} s. Change the window or, if "
        "spikes were recorded between trials too, remove 'start' and 'stop' (for NWB, set "
        "'columns: {start: null, stop: null}'; the units' 'obs_intervals' still apply).",
    )
