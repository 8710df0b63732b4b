"""The timing of simulated runs: sentences heard word by word, as in Vu et al. (2016)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.sheets.events import Events
from lexicortex.study.simulated_runs import SimulatedRuns
from lexicortex.text import split_words

REST_SECONDS = 10
"""The seconds before a run's first trial, and after its last."""
MIN_GAP_SECONDS = 1
"""The minimum silence after a sentence, in seconds."""
PROBE_SECONDS = 2
EVENT_COLUMNS = ("word", "trial", "stimulus", "trial_type")


@dataclass(frozen=True)
class Timeline:
    events: Events
    times: Floats
    """The acquisition time of each volume, in seconds."""


def build_session_timelines(
    ids: Sequence[str], texts: Sequence[str], design: SimulatedRuns, rng: np.random.Generator
) -> list[Timeline]:
    """Return each run's timeline. Each repeat partitions the permuted stimuli among its runs.

    `ids` and `texts` describe the stimuli, and `design` has the timing.
    """
    runs_per_repeat = design.runs // design.repeats
    if runs_per_repeat > len(ids):
        raise InputError(
            f"simulate.runs: {len(ids)} stimuli are too few for {runs_per_repeat} runs."
        )
    partitions = (
        np.array_split(rng.permutation(len(ids)), runs_per_repeat) for _ in range(design.repeats)
    )
    return [
        _build_timeline([(ids[index], texts[index]) for index in indices.tolist()], design, rng)
        for partition in partitions
        for indices in partition
    ]


def split_spoken_words(text: str) -> list[str]:
    """Return the words of `text`, or the whole text if it has none."""
    return split_words(text) or [text]


def _build_timeline(
    sentences: list[tuple[str, str]], design: SimulatedRuns, rng: np.random.Generator
) -> Timeline:
    rows = []
    trial_start = float(REST_SECONDS)
    order = rng.permutation(len(sentences) + design.probes + design.fixations)
    for trial, item_index in enumerate(order, 1):
        onset = trial_start
        if item_index < len(sentences):
            stimulus, text = sentences[item_index]
            for word in split_spoken_words(text):
                duration = round(design.word_seconds * (5 + len(word)) / 10, 3)
                rows.append((round(onset, 3), duration, word, str(trial), stimulus, "sentence"))
                onset += duration
        elif item_index < len(sentences) + design.probes:
            rows.append((round(onset, 3), PROBE_SECONDS, "", str(trial), "", "probe"))
            onset += PROBE_SECONDS
        trial_start = max(trial_start + design.trial_seconds, onset + MIN_GAP_SECONDS)
    onsets, durations, *cells = zip(*rows, strict=True)
    columns = dict(zip(EVENT_COLUMNS, map(list, cells), strict=True))
    events = Events(np.array(onsets, float), np.array(durations, float), columns)
    return Timeline(
        events, design.tr * np.arange(math.ceil(round((trial_start + REST_SECONDS) / design.tr, 6)))
    )
