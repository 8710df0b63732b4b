"""Build the result tables and notes of an `mlp` analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.mlp.group_tests import build_anova_tables, build_tests_table
from lexicortex.analyses.mlp.results import LabelledScores
from lexicortex.analyses.mlp.settings import METRICS, TableSettings
from lexicortex.analyses.mlp.storage import load_scores
from lexicortex.constants import SCORE_COLUMNS
from lexicortex.cross_validation.design import read_group_labels
from lexicortex.cross_validation.permutations import GROUP_TEST_FALLBACK, describe_permutations
from lexicortex.errors import format_list
from lexicortex.recordings.group import merge_participant_notes
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.stats.families import list_model_pairs
from lexicortex.stats.permutation import compute_moments, compute_permutation_p, studentize_mean
from lexicortex.stats.table import (
    describe_scope,
    describe_underpowered_families,
    summarize_test_notes,
)

KEY_COLUMNS = ["participant", "region", "model"]
ANOVA_NOTE = (
    "The p-values of anova.tsv and scheffe.tsv are the published ones ('anova_p_values: true'). "
    "They treat dependent scores as independent, so draw conclusions from tests.tsv."
)


def build_result_tables(
    prediction_paths: Sequence[Path],
    participant_ids: Sequence[str],
    stimuli: Stimuli,
    settings: TableSettings,
    neighbour_notes: Iterable[str],
) -> tuple[Mapping[str, pd.DataFrame], list[str]]:
    """Return the tables, by the stem of their file name, and the analysis's notes.

    Args:
        prediction_paths: The files of every model and participant.
        participant_ids: The order of the participants in the tables.
        stimuli: The stimuli sheet.
        settings: The settings of the tests.
        neighbour_notes: The notes of the neighbour search.
    """
    entries = sorted(
        load_scores(prediction_paths), key=lambda entry: participant_ids.index(entry[0].participant)
    )
    results = [result for _, participant_results in entries for result in participant_results]
    models = list(dict.fromkeys(result.model for result in results))
    group_labels = read_group_labels(stimuli, settings.split)
    pairs = {
        name: list_model_pairs(family, models) for name, family in settings.comparisons.items()
    }
    labels_by_id = dict(zip(stimuli.ids, group_labels, strict=True))
    tests = build_tests_table(results, pairs, labels_by_id, settings.group_test)
    stimulus_scores = build_stimulus_table(results)
    r2_scores = stimulus_scores[stimulus_scores["metric"] == "r2"]
    anova, scheffe = build_anova_tables(r2_scores, settings.anova_p_values)
    tables = {
        "scores": build_scores_table(results),
        "tests": tests,
        "stimulus_scores": stimulus_scores,
        "anova": anova,
        "scheffe": scheffe,
        "epochs": build_epochs_table(results),
    }
    notes = [
        *merge_participant_notes({metadata.participant: metadata.notes for metadata, _ in entries}),
        *_describe_convergence(results, settings.max_epochs),
        *neighbour_notes,
    ]
    if settings.has_permutations:
        notes += describe_permutations(group_labels, instead=GROUP_TEST_FALLBACK)
    notes += [
        *describe_scope(tests),
        *summarize_test_notes(tests),
        *describe_underpowered_families(tests),
    ]
    if settings.anova_p_values and len(anova):
        notes.append(ANOVA_NOTE)
    return tables, notes


def build_scores_table(results: Sequence[LabelledScores]) -> pd.DataFrame:
    """Return a row for each participant, region, model and metric. `p` tests score − chance."""
    rows = []
    for result in results:
        nulls = studentize_mean(result.null).T
        for metric, values, null in zip(METRICS, result.scores, nulls, strict=True):
            valid_scores = values[~np.isnan(values[:, 0])]
            score, chance = valid_scores.mean(axis=0) if len(valid_scores) else (np.nan, np.nan)
            p = np.nan
            if len(null):
                observed = studentize_mean(compute_moments(valid_scores[:, 0] - valid_scores[:, 1]))
                p = float(compute_permutation_p(observed, null))
            rows.append((*result.key, metric, score, chance, p, len(valid_scores)))
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def build_stimulus_table(results: Sequence[LabelledScores]) -> pd.DataFrame:
    """Return a row for each participant, region, model, metric and scored stimulus."""
    rows = (
        (*result.key, metric, stimulus, *pair)
        for result in results
        for metric, values in zip(METRICS, result.scores.tolist(), strict=True)
        for stimulus, pair in zip(result.stimuli, values, strict=True)
    )
    columns = [*KEY_COLUMNS, "metric", "stimulus", "score", "chance"]
    return pd.DataFrame(rows, columns=columns).dropna()


def build_epochs_table(results: Sequence[LabelledScores]) -> pd.DataFrame:
    """Return the minimum, median and maximum of the folds' epoch counts."""
    rows = [
        (*result.key, *np.percentile(result.epochs, [0, 50, 100]))
        for result in results
        if len(result.epochs)
    ]
    return pd.DataFrame(rows, columns=[*KEY_COLUMNS, "fewest", "median", "most"])


def _describe_convergence(
    results: Sequence[LabelledScores], max_epochs: int | None
) -> Iterator[str]:
    unconverged_models = dict.fromkeys(
        result.model
        for result in results
        if max_epochs and (result.epochs > 0.95 * max_epochs).any()
    )
    if unconverged_models:
        yield (
            f"In some folds of {format_list(unconverged_models)}, the validation error was still "
            f"decreasing near 'max_epochs' ({max_epochs:,}). Raising it, or 'learning_rate', may "
            "raise their scores."
        )
