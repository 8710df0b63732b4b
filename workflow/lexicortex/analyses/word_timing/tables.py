"""The tables of accuracy by word, with their tests, and of scores by split and by subject."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.stats import pearsonr

from lexicortex.analyses.word_timing.results import MODELS, POOLED, Subject
from lexicortex.constants import SCORE_COLUMNS
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.stats.table import TestRow

BEST_WORD_COUNT = 50
SIMILARITY_TOLERANCE = 0.01
"""The largest difference between the models' accuracies that is labelled `similar`."""
CONDITION_COLUMNS = [
    "condition",
    "versus",
    "word",
    "occurrences",
    "score",
    "versus_score",
    "difference",
]


def build_word_table(word_scores: pd.DataFrame, frequent_words: int) -> pd.DataFrame:
    """Return each word's mean accuracy over participants and conditions, by descending frequency.

    Args:
        word_scores: The result of `build_word_score_table`.
        frequent_words: The number of words to mark as `frequent`.
    """
    rows = _select_fastest_tr(word_scores)
    table = rows.pivot_table("score", "word", "model")[list(MODELS)].rename_axis(columns=None)
    table.insert(0, "occurrences", rows.groupby("word").occurrences.mean())
    table = table.sort_values("occurrences", ascending=False, kind="stable").reset_index()
    table["difference"] = table.dynamic - table.static
    better = table.difference.gt(0).map({True: "dynamic", False: "static"})
    table["better"] = better.where(table.difference.abs() > SIMILARITY_TOLERANCE, "similar")
    table["frequent"] = table.index < frequent_words
    return table


def select_best_words(words: pd.DataFrame, model: str) -> pd.DataFrame:
    """Return the rows of `words`, from `build_word_table`, with the highest accuracy in `model`."""
    best = words.sort_values(model, ascending=False, kind="stable").head(BEST_WORD_COUNT)
    return best.drop(columns="frequent")


def list_condition_pairs(table: pd.DataFrame) -> list[tuple[str, str]]:
    """Return all pairs of `table.condition`, with the later name first, such as (7T, 3T)."""
    names = sorted(set(table.condition), key=get_natural_sort_key)
    return [(later, earlier) for earlier, later in combinations(names, 2)]


def build_condition_table(word_scores: pd.DataFrame) -> pd.DataFrame:
    """Return each word's dynamic accuracy in each pair of conditions, over shared participants."""
    rows = _select_fastest_tr(word_scores).query("model == 'dynamic'")
    occurrences = rows.groupby("word").occurrences.mean()
    wide = rows.pivot_table("score", ["participant", "word"], "condition")
    tables = []
    for condition, versus in list_condition_pairs(rows):
        table = wide[[condition, versus]].dropna().groupby("word").mean()
        table = table.set_axis(["score", "versus_score"], axis=1).join(occurrences).reset_index()
        table = table.assign(
            condition=condition, versus=versus, difference=table.score - table.versus_score
        )
        tables.append(
            table.sort_values("difference", ascending=False, kind="stable")[CONDITION_COLUMNS]
        )
    return (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=CONDITION_COLUMNS)
    )


def iterate_occurrence_series(
    words: pd.DataFrame, conditions: pd.DataFrame
) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield a model, a condition, and the `occurrences` and `value` of each infrequent word.

    Args:
        words: The result of `build_word_table`.
        conditions: The result of `build_condition_table`.
    """
    rare = words[~words.frequent]
    for model in MODELS:
        yield model, POOLED, rare.assign(value=rare[model])
    yield "dynamic − static", POOLED, rare.assign(value=rare.difference)
    rare_by_condition = conditions[conditions.word.isin(rare.word)]
    for (condition, versus), rows in rare_by_condition.groupby(["condition", "versus"], sort=False):
        yield "dynamic", str(versus), rows.assign(value=rows.versus_score)
        yield "dynamic", str(condition), rows.assign(value=rows.score)
        yield "dynamic", f"{condition} − {versus}", rows.assign(value=rows.difference)


def compute_occurrence_tests(
    words: pd.DataFrame, conditions: pd.DataFrame
) -> list[tuple[str, TestRow]]:
    """Return the condition and the correlation test of each of `iterate_occurrence_series`."""
    tests = []
    for model, condition, rows in iterate_occurrence_series(words, conditions):
        test = TestRow("occurrences", "all", "correlation", model, "occurrences", "none", len(rows))
        if len(rows) < 3 or rows[["occurrences", "value"]].round(9).nunique().min() < 2:
            test = replace(test, note="there are fewer than 3 words, or a variable is constant")
        else:
            r, p = pearsonr(rows.occurrences, rows.value)
            test = replace(test, test="pearson", effect=r, statistic=r, p=p)
        tests.append((condition, test))
    return tests


def _select_fastest_tr(word_scores: pd.DataFrame) -> pd.DataFrame:
    rows = word_scores[word_scores.downsample == word_scores.downsample.min()]
    return rows.rename(columns={"stimulus": "word"})


CHANCE = {"pairwise": 0.5, "r2": 0.0}
SUBJECT_COLUMNS = ["participant", "condition", "downsample", "tr"]


def build_split_table(subjects: Sequence[Subject], ratio_chance: str | int) -> pd.DataFrame:
    """Return every score of every split of `subjects`. `ratio_chance` is the study key."""
    frames = []
    for subject in subjects:
        for factor, decoded in subject.decoded.items():
            train = [
                "+".join(subject.sessions[index] for index in split) for split in decoded.train
            ]
            split_columns = _get_subject_columns(subject, factor) | {
                "train": train,
                "n_stimuli": decoded.word_counts,
            }
            for metric, values in ("pairwise", decoded.pairwise), ("r2", decoded.r2):
                for model, score in zip(MODELS, values, strict=True):
                    score_columns = {"metric": metric, "score": score, "chance": CHANCE[metric]}
                    frames.append(split_columns | {"model": model, **score_columns})
            chance = decoded.null_ratio if ratio_chance == "noise" else 1.0
            ratio = {
                "score": decoded.f_ratio,
                "chance": chance,
                "ratio_voxels": decoded.ratio_voxels,
            }
            frames.append(split_columns | {"model": "dynamic", "metric": "f_ratio", **ratio})
    return pd.concat(map(pd.DataFrame, frames), ignore_index=True)


def build_score_table(splits: pd.DataFrame) -> pd.DataFrame:
    """Return the mean and standard deviation over `splits`, from `build_split_table`."""
    groups = splits.groupby([*SUBJECT_COLUMNS, "model", "metric"], sort=False, as_index=False)
    table = groups.agg(
        score=("score", "mean"),
        chance=("chance", "mean"),
        sd=("score", "std"),
        n_splits=("score", "count"),
        n_stimuli=("n_stimuli", "max"),
    )
    table = table.assign(region="all", p=np.nan)
    return table[[*SCORE_COLUMNS, "condition", "tr", "downsample", "sd", "n_splits"]]


def build_word_score_table(subjects: Sequence[Subject]) -> pd.DataFrame:
    """Return the pairwise accuracy of each classifiable word, for each of `subjects`."""
    frames = [
        _get_subject_columns(subject, factor)
        | {"region": "all", "model": model, "metric": "pairwise", "stimulus": subject.words}
        | {"score": score, "chance": CHANCE["pairwise"], "occurrences": subject.occurrences}
        for subject in subjects
        for factor, decoded in subject.decoded.items()
        for model, score in zip(MODELS, decoded.by_word, strict=True)
    ]
    return pd.concat(map(pd.DataFrame, frames)).dropna(subset="score").reset_index(drop=True)


def build_penalty_table(subjects: Sequence[Subject]) -> pd.DataFrame:
    """Return the ridge penalty of each subject, TR, session and model."""
    return pd.DataFrame(
        _get_subject_columns(subject, factor)
        | {"session": session, "model": model, "penalty": penalty}
        for subject in subjects
        for factor, decoded in subject.decoded.items()
        for session, penalties in zip(subject.sessions, decoded.penalties, strict=True)
        for model, penalty in zip(MODELS, penalties, strict=True)
    )


def _get_subject_columns(subject: Subject, factor: int) -> dict[str, object]:
    values = subject.participant, subject.condition, factor, round(factor * subject.tr, 9)
    return dict(zip(SUBJECT_COLUMNS, values, strict=True))
