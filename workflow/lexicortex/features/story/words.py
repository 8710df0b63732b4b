"""The distinct stories of a set of runs, and the ids of their words in saved features."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from lexicortex.sheets.events import Events
from lexicortex.sheets.stimuli import Stimuli


@dataclass(frozen=True)
class Story(Stimuli):
    """A row for each word, in order of onset."""

    runs: list[Events] = field(default_factory=list)
    """The word events of every run that has these words."""


def hash_words(words: Sequence[str]) -> int:
    """Return a 56-bit hash of a sequence of words."""
    return int.from_bytes(hashlib.sha256(json.dumps(list(words)).encode()).digest()[:7])


def get_first_word_id(words: Sequence[str]) -> str:
    """Return the stimulus id of a story's first word."""
    return f"{hash_words(words):x}:0"


def collect_distinct_stories(runs: Iterable[Events]) -> list[Story]:
    """Return each distinct sequence of words in `runs` once, ordered by its hash."""
    stories: dict[int, Story] = {}
    for events in runs:
        word_events = events.filter_nonempty("word")
        words = word_events.column("word")
        if (text_hash := hash_words(words)) not in stories:
            ids = [f"{text_hash:x}:{index}" for index in range(len(words))]
            rows = list(range(1, len(words) + 1))  # in time, which may not be the file's order
            stories[text_hash] = Story(events.path, rows, {"stimulus": ids, "text": words})
        stories[text_hash].runs.append(word_events)
    return [stories[text_hash] for text_hash in sorted(stories)]
