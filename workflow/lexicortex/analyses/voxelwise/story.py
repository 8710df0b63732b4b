"""Regressors, folds, time blocks and circular shifts from the timed words of a story."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import ceil

import numpy as np

from lexicortex.analyses.voxelwise.permutations import draw_circular_shifts
from lexicortex.analyses.voxelwise.settings import (
    CHANCE_SHIFT_COUNT,
    DELAY_SECONDS,
    GAP_SECONDS,
    WINDOW_SECONDS,
    FitSettings,
    FoldSettings,
)
from lexicortex.analyses.voxelwise.splits import OuterFold, make_contiguous_folds, validate_folds
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.splits import encode_labels
from lexicortex.errors import InputError
from lexicortex.features.story.words import hash_words
from lexicortex.sheets.events import Events
from lexicortex.text import split_lowercase_words

PASSAGE_WORD_COUNT = 6
PAUSE_SECONDS = 1.5
"""The minimum interval between two word onsets that counts as a pause."""
RESPONSE_SECONDS = 12
"""A shift must exceed the longest delay by this much, or words still overlap their responses."""
IDENTITY_WORD_COUNT = 20
"""Runs whose first words are equal, up to this many, have the same story."""
MIN_STORY_FRACTION = 0.9
"""A run that stops before this fraction of a story is no longer aligned with the others."""
MIN_REPORTED_FRACTION, MAX_RECURRING_FRACTION = 0.05, 0.5
"""Fractions of the training volumes that hold recurring text."""
BLOCK_SCALE_SECONDS = 2
"""A time block lasts the geometric mean of this and the stories' total duration."""

Passage = tuple[tuple[str, ...], int, int]
"""Its words, and the start and end of the rows whose regressors include any of them."""


def find_passages(
    words: Sequence[str], onsets: Sequence[float], times: Floats, max_delay: float, first_row: int
) -> Iterator[Passage]:
    """Yield each sequence of `PASSAGE_WORD_COUNT` words, and each shorter one between pauses.

    Args:
        words: The words of one run.
        onsets: Their onsets, in seconds.
        times: Shape (volume_count,): the times of the run's volumes.
        max_delay: The longest delay of a regressor, in seconds.
        first_row: The index of the run's first volume among the concatenated runs.
    """
    normalized_words = [" ".join(split_lowercase_words(word)) for word in words]
    starts = (first_row + np.searchsorted(times, onsets)).tolist()
    ends = (first_row + np.searchsorted(times, np.add(onsets, max_delay), "right")).tolist()
    pauses = np.flatnonzero(np.diff(onsets) >= PAUSE_SECONDS) + 1
    for first, last in pairwise([0, *pauses.tolist(), len(words)]):
        size = min(PASSAGE_WORD_COUNT, last - first)
        for start in range(first, last - size + 1):
            yield (
                tuple(normalized_words[start : start + size]),
                starts[start],
                ends[start + size - 1],
            )


def mask_recurring_rows(passages: Sequence[Passage], test_sets: Sequence[Ints]) -> Iterator[Bools]:
    """Yield, for each fold, a mask of the rows that hold a recurring passage which it tests."""
    texts, *spans = zip(*passages, strict=True)
    keys, (starts, ends) = encode_labels(texts), np.array(spans)
    is_recurring, row_count = np.bincount(keys)[keys] > 1, sum(map(len, test_sets))
    for test in test_sets:
        is_tested = np.searchsorted(test, ends) > np.searchsorted(test, starts)
        has_tested_text = np.isin(keys, keys[is_tested & is_recurring])
        start_counts, end_counts = (
            np.bincount(indices[has_tested_text], minlength=row_count + 1)
            for indices in (starts, ends)
        )
        yield np.cumsum(start_counts - end_counts)[:-1] > 0


@dataclass(frozen=True, order=True)
class StoryRun:
    """The words and timing of one run. Onsets are in seconds from its first volume, and ascend."""

    words: tuple[str, ...]
    onsets: tuple[float, ...]
    tr: float
    volume_count: int

    @classmethod
    def from_events(cls, events: Events, times: Floats, tr: float) -> StoryRun:
        """Build a run from its `word` events and the `times` (volume_count,) of its volumes."""
        word_events = events.filter_nonempty("word")
        onsets = (word_events.onsets - times[0]).tolist()
        return cls(tuple(word_events.column("word")), tuple(onsets), tr, len(times))

    @property
    def times(self) -> Floats:
        return self.tr * np.arange(self.volume_count)

    @property
    def story_times(self) -> Floats:
        """The volumes' times relative to the first word, which are comparable between runs."""
        return self.times - self.onsets[0]

    @cached_property
    def story_id(self) -> int:
        words = split_lowercase_words(" ".join(self.words[: 2 * IDENTITY_WORD_COUNT]))
        return hash_words(words[:IDENTITY_WORD_COUNT])


def get_delay_windows(run: StoryRun, delays: Sequence[int] | None) -> tuple[Floats, float]:
    """Return each regressor's delay, and the duration of its window, in seconds."""
    if delays is None:
        return np.array(DELAY_SECONDS, float), WINDOW_SECONDS
    return run.tr * np.array(delays), run.tr


def build_regressors(run: StoryRun, features: Floats, delays: Sequence[int] | None) -> Floats:
    """Sum the words' features over each delay's window before each volume.

    Args:
        run: The word onsets and volume times.
        features: Shape (word_count, feature_count).
        delays: In volumes. None selects `DELAY_SECONDS`.

    Returns:
        Shape (volume_count, delay_count * feature_count).
    """
    lags, window_seconds = get_delay_windows(run, delays)
    sums = np.zeros((len(features) + 1, features.shape[1]))
    np.cumsum(features, axis=0, dtype=float, out=sums[1:])
    design = np.empty((run.volume_count, len(lags), features.shape[1]), np.float32)
    for delay_index, lag in enumerate(lags):
        # The tolerance keeps a word that starts exactly at a volume in that volume.
        start, stop = (
            np.searchsorted(run.onsets, run.times - lag + offset - 1e-6)
            for offset in (0, window_seconds)
        )
        design[:, delay_index] = sums[stop] - sums[start]
    return design.reshape(run.volume_count, -1)


def make_story_folds(
    runs: Sequence[StoryRun], settings: FoldSettings
) -> tuple[list[OuterFold], list[str]]:
    """Return contiguous folds, and notes. Runs of one story are aligned, so they share folds."""
    max_delay = float(max(get_delay_windows(run, settings.delays)[0].max() for run in runs))
    tr = max(run.tr for run in runs)
    gap = max_delay + GAP_SECONDS if settings.gap is None else settings.gap * tr
    spacing = 4 * max(run.tr * run.volume_count + abs(run.onsets[0]) for run in runs) + gap
    story_ids = list(dict.fromkeys(run.story_id for run in runs))
    times = [story_ids.index(run.story_id) * spacing + run.story_times for run in runs]
    folds = make_contiguous_folds(np.concatenate(times), settings.folds, gap)
    return _exclude_recurring_passages(runs, folds, max_delay, settings.recurring == "allow")


def _exclude_recurring_passages(
    runs: Sequence[StoryRun], folds: list[OuterFold], max_delay: float, allow_recurring: bool
) -> tuple[list[OuterFold], list[str]]:
    """Remove from each fold the training volumes that hold one of its test passages."""
    passages: list[Passage] = []
    first_rows = accumulate((run.volume_count for run in runs), initial=0)
    for run, first_row in zip(runs, first_rows, strict=False):
        passages += find_passages(run.words, run.onsets, run.times, max_delay, first_row)
    masks = mask_recurring_rows(passages, [fold.test for fold in folds])
    reduced_folds = [
        OuterFold(fold.train[~is_recurring[fold.train]], fold.test)
        for fold, is_recurring in zip(folds, masks, strict=True)
    ]
    remaining_count = sum(len(fold.train) for fold in reduced_folds)
    fraction = 1 - remaining_count / sum(len(fold.train) for fold in folds)
    summary = (
        f"{fraction:.0%} of a fold's training volumes hold text that recurs in its test volumes"
    )
    if allow_recurring:
        note = f"{summary}, so a model can score by recognising it. Compare each with 'random'."
        return folds, [note] if fraction > MIN_REPORTED_FRACTION else []
    if fraction > MAX_RECURRING_FRACTION:
        raise InputError(
            f"{summary}, so even random word vectors would predict. For repeated sentences or "
            "words, fit betas: move 'runs' to 'recordings: {runs: …}'. Or set 'recurring: allow', "
            "which is safe for 'word-rate'."
        )
    return validate_folds(reduced_folds, "volumes"), [
        f"{summary}, and were left out."
    ] if fraction > MIN_REPORTED_FRACTION else []


def label_time_blocks(
    runs: Sequence[StoryRun], other_runs: Sequence[StoryRun], fold_count: int
) -> Ints:
    """Return the time block of each volume of `runs`: the sampling unit of the tests.

    A label means the same part of the same story in `other_runs`, those of other cohorts.
    Blocks grow with the data, so that the correlation between adjacent blocks vanishes.
    """
    limits: dict[int, tuple[float, float]] = {}
    for run in (*runs, *other_runs):
        start, end = limits.get(run.story_id, (np.inf, -np.inf))
        limits[run.story_id] = (
            min(start, run.story_times[0]),
            max(end, run.story_times[-1] + run.tr),
        )
    total_seconds = sum(end - start for start, end in limits.values())
    blocks_per_fold = max(round((total_seconds / BLOCK_SCALE_SECONDS) ** 0.5 / fold_count), 1)
    block_seconds = total_seconds / (blocks_per_fold * fold_count)
    edges, first_labels, label_count = {}, {}, 0
    for story, (start, end) in sorted(limits.items()):
        block_count = max(round((end - start) / block_seconds), 1)
        edges[story] = np.linspace(start, end, block_count + 1)[1:-1] - 1e-6
        first_labels[story] = label_count
        label_count += block_count
    return np.concatenate(
        [
            first_labels[run.story_id] + np.searchsorted(edges[run.story_id], run.story_times)
            for run in runs
        ]
    )


def draw_story_shifts(
    runs: Sequence[StoryRun], other_runs: Sequence[StoryRun], settings: FitSettings, seed: int
) -> Ints:
    """Return shape (shift_count, volume_count), for the arguments of `build_story_design`."""
    shift_ranges = []
    for run in runs:
        margin = ceil(
            (get_delay_windows(run, settings.delays)[0].max() + RESPONSE_SECONDS) / run.tr
        )
        shift_ranges.append(
            (
                run.volume_count,
                _find_common_volumes(run, [*runs, *other_runs]),
                margin,
                run.story_id,
            )
        )
    return draw_circular_shifts(shift_ranges, settings.permutations or CHANCE_SHIFT_COUNT, seed)


def _find_common_volumes(run: StoryRun, all_runs: Sequence[StoryRun]) -> range:
    """Return the run's volumes in the interval that all runs of its story cover.

    Runs of unequal length would wrap at different words. The null distribution would then lack the
    stimulus sampling variance that participants share, and the group test would be too liberal.
    """
    aligned_times = [other.story_times for other in all_runs if other.story_id == run.story_id]
    min_end = min(MIN_STORY_FRACTION * (run.onsets[-1] - run.onsets[0]), run.story_times[-1])
    start = max(times[0] for times in aligned_times)
    end = min(times[-1] for times in aligned_times if times[-1] >= min_end)
    volume_count = max(int((end - start) / run.tr + 1e-6), 0) + 1
    first = min(round((start - run.story_times[0]) / run.tr), run.volume_count - volume_count)
    return range(first, first + volume_count)
