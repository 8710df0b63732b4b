"""The notes that the report shows for a word-timing analysis."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from lexicortex.analyses.word_timing.results import PENALTY_GRID, Subject, list_words
from lexicortex.analyses.word_timing.storage import SubjectRecord
from lexicortex.arrays import Floats
from lexicortex.errors import format_list
from lexicortex.recordings.group import merge_participant_notes
from lexicortex.study.first_level import GroupTest


def describe_selection(record: SubjectRecord, voxels: int, min_cluster: int) -> Iterator[str]:
    """Yield notes where the study keys `voxels` and `min_cluster` cannot apply to `record`."""
    if (valid_count := np.isfinite(record.subject.fastest.f_map[0]).sum()) < voxels:
        yield f"The classifier used all {valid_count:,} voxels or channels, not {voxels:,}."
    if record.geometry.affine is None and min_cluster > 1:
        yield "The runs are not volumes, so the F ratio used no clusters and no map is drawn."


def collect_notes(
    records: Sequence[SubjectRecord], vectors: Mapping[str, Floats] | None, group_test: GroupTest
) -> list[str]:
    """Return all notes of an analysis.

    Args:
        records: The decoded subjects.
        vectors: The `semantics` vectors by word, if there are any.
        group_test: The study key.
    """
    subjects = [record.subject for record in records]
    notes_by_subject = {
        record.subject.title: [*record.notes, *_describe_subject(record.subject)]
        for record in records
    }
    return [
        *merge_participant_notes(notes_by_subject),
        *(_describe_pairing(subjects) if group_test == "t-test" else []),
        *_describe_semantics(list_words(subjects), vectors),
    ]


def _describe_subject(subject: Subject) -> Iterator[str]:
    decoded = subject.fastest
    word_scores = zip(subject.words, decoded.by_word[0], strict=True)
    if unclassified := [word for word, score in word_scores if np.isnan(score)]:
        yield (
            f"Not classified: {format_list(unclassified)}. A word must occur in training and test "
            "sessions, and differ from the common responses, as one in every sentence does not."
        )
    if empty_count := np.isnan(decoded.f_ratio).sum():
        yield (
            f"In {empty_count} of {len(decoded.train)} splits no voxel passed the thresholds of "
            "the F ratio, which is the mean of any other splits."
        )
    if np.isclose(decoded.penalties, PENALTY_GRID[-1]).any():
        yield (
            "Some sessions have the highest penalty, which is selected where the words explain "
            "almost no variance of a left-out run, on average over the voxels."
        )


def _describe_pairing(subjects: Sequence[Subject]) -> Iterator[str]:
    condition_counts = Counter(subject.participant for subject in subjects)
    if repeated := [participant for participant, count in condition_counts.items() if count > 1]:
        yield (
            "The t-tests count each participant once in each condition, as published, although "
            f"the conditions of {format_list(repeated)} are not independent."
        )


def _describe_semantics(words: list[str], vectors: Mapping[str, Floats] | None) -> Iterator[str]:
    if vectors is None:
        yield "There are no 'semantics', so confusions are correlated with word length only."
    elif missing_words := [word for word in words if word not in vectors]:
        yield (
            f"{len(missing_words)} word(s) have no vector, and are excluded from the correlation "
            f"of confusions with semantics: {format_list(missing_words, 50)}."
        )
