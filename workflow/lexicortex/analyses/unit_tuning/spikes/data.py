"""Sorted units with their trials, and their spike counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lexicortex.arrays import Floats, Ints

ALL_UNITS_REGION = "all"
"""The region of all units, whatever their area."""
TIME_COLUMNS = ("cue", "onset", "start", "stop")
TIME_TOLERANCE = 1e-9
"""Times this close are equal, so that rounding does not move a spike that lies on a bin's edge."""


@dataclass(frozen=True)
class Session:
    name: str
    units: Ints
    """Its rows of `Spikes.units`."""
    times: list[Floats]
    trials: pd.DataFrame

    def count_spikes(self, events: ArrayLike, windows: ArrayLike) -> Ints:
        """Return spike counts as (event_count, unit_count, window_count).

        `windows` are half-open intervals [start, end), in seconds from each of `events`.
        """
        edges = np.asarray(events)[:, None, None] + np.reshape(windows, (-1, 2)) - TIME_TOLERANCE
        return np.stack(
            [np.diff(times.searchsorted(edges))[..., 0] for times in self.times], axis=1
        )


@dataclass(frozen=True)
class Spikes:
    units: pd.DataFrame
    """`session`, `unit` and `area` (which may be empty)."""
    times: list[Floats]
    """Each unit's sorted spike times."""
    trials: pd.DataFrame
    """`session`, `condition`, `control`, the `TIME_COLUMNS` (NaN if absent), and `place`,
    which is the trial's source location for error messages."""
    conditions: list[str]
    notes: list[str]

    def iter_sessions(self, control: bool = False) -> Iterator[Session]:
        """Yield each session with only its task trials or, if `control`, its control trials."""
        unit_indices = self.units.groupby("session").indices
        selected_trials = self.trials[self.trials["control"] == control]
        for name, trials in selected_trials.groupby("session", sort=False):
            yield Session(
                name,
                unit_indices[name],
                [self.times[index] for index in unit_indices[name]],
                trials,
            )

    def get_labels(self, session: Session) -> Ints:
        """Return the index into `conditions` of each trial of `session`."""
        return pd.Index(self.conditions).get_indexer(session.trials["condition"])


def get_response_events(trials: pd.DataFrame) -> pd.Series:
    """Return each trial's onset, or its cue for a control trial with no onset."""
    return trials["onset"].fillna(trials["cue"])


def get_recorded_interval(trials: pd.DataFrame, events: pd.Series) -> tuple[float, float]:
    """Return the (start, stop) in seconds from `events` that all `trials` cover."""
    starts, stops = trials["start"] - events, trials["stop"] - events
    return starts.fillna(-np.inf).max(), stops.fillna(np.inf).min()
