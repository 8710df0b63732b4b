"""Finds the stimulus presentations in a run's events, each of which gets a beta."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lexicortex.arrays import Bools, Floats
from lexicortex.errors import InputError
from lexicortex.recordings.metadata import Slot, assign_slots
from lexicortex.recordings.runs import OpenedRun
from lexicortex.sheets.events import Events
from lexicortex.sheets.transcript import ORIGINAL_SUFFIX
from lexicortex.sheets.trials import Trial

EDGE_MARGIN_SECONDS = 4
"""A presentation gets a beta if it starts at least this many seconds before the last volume, and
no more than that before the first. Otherwise too little of its response was recorded."""
MAX_PAUSE_SECONDS = 1
"""The longest silence, in seconds, that is taken to lie within a presentation."""


@dataclass(frozen=True)
class Presentations:
    """A run's events, divided into stimulus presentations and other events."""

    events: Events
    """One event for each presentation."""
    kept: Bools
    """Shape (presentation_count,): which get a beta. The others are nuisance regressors."""
    others: Events
    """The events without a stimulus."""

    @property
    def stimuli(self) -> list[str]:
        """The stimulus of each beta."""
        return self.events.take(np.flatnonzero(self.kept)).column("stimulus")


def find_presentations(events: Events, times: Floats) -> Presentations:
    """Group `events` into presentations, for a run sampled at `times`, shape (volume_count,).

    A presentation is a row with a `stimulus`, or all its rows that share a `trial`. Without trials,
    successive words of one stimulus are one presentation.
    """
    presented = events.filter_nonempty("stimulus")
    presented = replace(
        presented, columns={**presented.columns, "": _label_presentations(presented)}
    ).merged("")
    if presented.durations.any() and not presented.durations.all():
        onset = presented.onsets[presented.durations.argmin()]
        raise InputError(
            f"{events.path}: the presentation at {onset:g} s has "
            "no duration, but others have, so its beta would be on another scale. Give it one."
        )
    has_beta = (presented.onsets >= times[0] - EDGE_MARGIN_SECONDS) & (
        presented.onsets <= times[-1] - EDGE_MARGIN_SECONDS
    )
    other_rows = np.flatnonzero([not cell for cell in events.column("stimulus")])
    return Presentations(presented, has_beta, events.take(other_rows))


def _label_presentations(events: Events) -> list[str]:
    """Return the index of each row's presentation, as text."""
    empty = [""] * len(events.onsets)
    stimuli, trials, words = (events.columns.get(n, empty) for n in ("stimulus", "trial", "word"))
    # A pause mark, whose word cell is emptied, continues its sentence.
    words = events.columns.get("word" + ORIGINAL_SUFFIX, words)
    indices = [0]
    finished_trials = set()
    for row, onset in enumerate(events.onsets[1:], 1):
        previous = row - 1
        is_continuation = (stimuli[row], trials[row]) == (stimuli[previous], trials[previous])
        if is_continuation and not trials[row]:
            has_pause = (
                onset - events.onsets[previous] - events.durations[previous] > MAX_PAUSE_SECONDS
            )
            if has_pause and words[row] != words[previous]:
                raise InputError(
                    f"{events.path}: after a pause, {stimuli[row]!r} either continues or "
                    f"restarts at {onset:g} s. Number the presentations in a 'trial' column."
                )
            is_continuation = bool(words[row]) and not has_pause
        if not is_continuation:
            finished_trials.add((stimuli[previous], trials[previous]))
            if trials[row] and (stimuli[row], trials[row]) in finished_trials:
                raise InputError(
                    f"{events.path}: {stimuli[row]!r} of trial {trials[row]!r} recurs "
                    f"at {onset:g} s, after other stimuli. Give each presentation its own 'trial'."
                )
        indices.append(indices[-1] + (not is_continuation))
    return list(map(str, indices))


def assign_beta_slots(scans: Sequence[OpenedRun]) -> list[list[Slot]]:
    """Return the slot of each beta in each of `scans`. Repeats are counted across the runs."""
    files = [
        (scan.run.events, find_presentations(scan.events, scan.times).stimuli) for scan in scans
    ]
    slots = assign_slots([(path, [Trial(name) for name in names]) for path, names in files])
    return [[slot for slot in run_slots if slot] for run_slots in slots]


def count_repeats(scans: Sequence[OpenedRun]) -> Counter[str]:
    """Return the number of betas of each stimulus id in `scans`."""
    return Counter(name for slots in assign_beta_slots(scans) for name, _ in slots)
