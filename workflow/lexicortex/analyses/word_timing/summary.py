"""Summarize all subjects' decoding results in the analysis's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from lexicortex.analyses.word_timing.confusions import compute_confusions
from lexicortex.analyses.word_timing.paired_tests import compute_paired_tests, get_common_tr
from lexicortex.analyses.word_timing.results import POOLED, Subject
from lexicortex.analyses.word_timing.tables import (
    build_condition_table,
    build_penalty_table,
    build_score_table,
    build_split_table,
    build_word_score_table,
    build_word_table,
    compute_occurrence_tests,
    select_best_words,
)
from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.stats.table import tabulate_tests
from lexicortex.study.first_level import GroupTest


@dataclass(frozen=True)
class Tables:
    """The result tables. Each field is the stem of its file's name."""

    scores: pd.DataFrame
    tests: pd.DataFrame
    stimulus_scores: pd.DataFrame
    splits: pd.DataFrame
    words: pd.DataFrame
    best_static: pd.DataFrame
    best_dynamic: pd.DataFrame
    conditions: pd.DataFrame
    confusions: pd.DataFrame
    penalties: pd.DataFrame


def summarise(
    subjects: Sequence[Subject],
    vectors: Mapping[str, Floats] | None = None,
    frequent_words: int = 7,
    permutations: int = 100,
    seed: int = 0,
    ratio_chance: str | int = "noise",
    group_test: GroupTest = "crossed-t",
    confusion_test: str = "partial",
) -> Tables:
    """Compute the tables of scores and tests.

    Args:
        subjects: A result of `decode_words` for each participant and condition.
        vectors: A (feature_count,) vector by word form, for the confusion analysis.
        frequent_words: The number of words to exclude from the correlations with occurrences.
        permutations: The number of null samples for the confusions; 0 for none.
        seed: The seed of those samples.
        ratio_chance: `noise` describes the F ratio, and 1 tests it as published.
        group_test: `crossed-t` generalises over participants and words; `t-test` fixes the words.
        confusion_test: `published` also tests the marginal correlations of the confusions.
    """
    splits = build_split_table(subjects, ratio_chance)
    word_scores = build_word_score_table(subjects)
    if word_scores.empty:
        raise InputError("No two words could be classified: the sessions must share their words.")
    means, min_factor = build_score_table(splits), min(subjects[0].decoded)
    words = build_word_table(word_scores, frequent_words)
    conditions, pairs = build_condition_table(word_scores), compute_confusions(subjects, vectors)
    labelled_tests = [
        *compute_paired_tests(means, subjects, ratio_chance == 1, group_test),
        *(
            (condition, min_factor, test)
            for condition, test in compute_occurrence_tests(words, conditions)
        ),
        *(
            (POOLED, min_factor, test)
            for test in pairs.compute_tests(permutations, seed, confusion_test)
        ),
    ]
    tests = tabulate_tests(test for _, _, test in labelled_tests).assign(
        condition=[condition for condition, _, _ in labelled_tests],
        tr=[get_common_tr(means, factor, condition) for condition, factor, _ in labelled_tests],
        downsample=[factor for _, factor, _ in labelled_tests],
    )
    return Tables(
        scores=means,
        tests=tests,
        stimulus_scores=word_scores,
        splits=splits,
        words=words,
        best_static=select_best_words(words, "static"),
        best_dynamic=select_best_words(words, "dynamic"),
        conditions=conditions,
        confusions=pairs.to_table(),
        penalties=build_penalty_table(subjects),
    )
