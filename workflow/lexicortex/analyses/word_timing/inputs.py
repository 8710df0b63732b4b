"""Extract the words of a run's events, and check that the runs suffice for the analysis."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from math import comb

import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.sheets.events import Events
from lexicortex.text import find_tokens

MAX_SPLIT_COUNT = 1000
MIN_RESIDUAL_VOLUME_COUNT = 5
"""The minimum of a run's volumes at the slowest TR, beyond its drift terms and confounds."""
DRIFT_TERM_COUNT = 4


def check_split_count(session_count: int, train_sessions: int) -> None:
    """Raise an `InputError` if `train_sessions` gives no split of the sessions, or too many."""
    if session_count <= train_sessions:
        raise InputError(
            f"there are {session_count} session(s), and 'train_sessions' is {train_sessions}, "
            "which leaves none to test. Lower it, or divide the runs into more sessions."
        )
    if (split_count := comb(session_count, train_sessions)) > MAX_SPLIT_COUNT:
        raise InputError(
            f"{session_count} sessions give {split_count:,} splits with {train_sessions} for "
            f"training, and the maximum is {MAX_SPLIT_COUNT:,}. Change 'train_sessions', or join "
            "sessions."
        )


def check_run_length(
    run_name: object, volume_count: int, confound_count: int, downsample: Sequence[int]
) -> None:
    """Raise an `InputError` if the largest `downsample` factor leaves a run too few volumes."""
    if (
        remaining_count := volume_count // max(downsample)
    ) < DRIFT_TERM_COUNT + confound_count + MIN_RESIDUAL_VOLUME_COUNT:
        raise InputError(
            f"{run_name}: 'downsample' {max(downsample)} leaves {remaining_count} of its "
            f"{volume_count} volumes, too few for {DRIFT_TERM_COUNT + confound_count} drift terms "
            "and confounds. Lower it."
        )


MAX_WORD_COUNT = 3000


def extract_word_events(events: Events) -> Events:
    """Return the `events` that have a `word`, with its case preserved and punctuation removed."""
    forms = [" ".join(find_tokens(cell)) for cell in events.column("word")]
    events = replace(events, columns=events.columns | {"word": forms}).filter_nonempty("word")
    trials, forms = events.column("trial"), events.column("word")
    if "" in trials:
        index = trials.index("")
        raise InputError(
            f"{events.path}: the word {forms[index]!r} at {events.onsets[index]:g} s has no "
            "'trial'. Give each word the presentation of its sentence."
        )
    previous_trials = set()
    for trial, rows in groupby(range(len(trials)), trials.__getitem__):
        if trial in previous_trials:
            raise InputError(
                f"{events.path}: trial {trial!r} resumes at {events.onsets[next(rows)]:g} s, after "
                "another trial's words. Give each presentation of a sentence its own 'trial'."
            )
        previous_trials.add(trial)
    return events


def build_vocabulary(runs: Iterable[Events]) -> list[str]:
    """Return the sorted word forms of `runs`, each a result of `extract_word_events`."""
    words = sorted({word for events in runs for word in events.column("word")})
    if not 3 <= len(words) <= MAX_WORD_COUNT:
        raise InputError(
            f"the events have {len(words):,} different word(s), and the analysis takes 3 to "
            f"{MAX_WORD_COUNT:,}. For natural stories, use a 'voxelwise' analysis."
        )
    return words


def get_word_indices(events: Events, words: Sequence[str]) -> Ints:
    """Return the (event_count,) index of each event's word in the vocabulary `words`."""
    index_by_word = {word: index for index, word in enumerate(words)}
    return np.array([index_by_word[word] for word in events.column("word")])


def count_words(
    runs: Iterable[Events], words: Sequence[str], session_count: int
) -> tuple[Floats, Floats]:
    """Count the vocabulary `words` in `runs`, which belong to `session_count` sessions.

    Returns:
        The (word_count,) mean occurrences per session, and the (word_count, word_count) products
        of the words' counts in each sentence, summed over sentences.
    """
    total, cooccurrences = np.zeros(len(words)), np.zeros((len(words), len(words)))
    for events in runs:
        names, trials = np.unique(events.column("trial"), return_inverse=True)
        counts = np.zeros((len(names), len(words)))
        np.add.at(counts, (trials, get_word_indices(events, words)), 1)
        total += counts.sum(axis=0)
        cooccurrences += counts.T @ counts
    return total / session_count, cooccurrences
