"""The group tests of an `mlp` analysis, on score − chance, and the published ANOVA."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from lexicortex.analyses.mlp.results import LabelledScores
from lexicortex.analyses.mlp.settings import METRICS
from lexicortex.arrays import Floats
from lexicortex.constants import CROSSED_T
from lexicortex.stats.families import add_metric_suffix, get_chance_family
from lexicortex.stats.group_tests import build_test_row
from lexicortex.stats.permutation import compute_moments, run_pooled_tests, studentize_mean
from lexicortex.stats.table import TestResult, tabulate_tests

VARIANCE_FACTOR = 2
"""If stimulus s trains the fold of stimulus t, then t also trains that of s. Both scores then
contain the same term, which doubles the variance of the mean."""

ANOVA_COLUMNS = [
    "participant",
    "region",
    "n",
    "df_between",
    "df_within",
    "f",
    "p",
    "h",
    "p_kruskal",
]
SCHEFFE_COLUMNS = ["participant", "region", "model", "versus", "effect", "f", "p"]

type EffectKey = tuple[str, str, str]
"""Model, metric and region."""


def build_tests_table(
    results: Sequence[LabelledScores],
    comparisons: Mapping[str, Sequence[tuple[str, str]]],
    group_labels: Mapping[str, int],
    method: str = CROSSED_T,
) -> pd.DataFrame:
    """Test each model against chance, and each family's pairs of models against each other.

    Models are compared on `r2` itself. Its score − chance grows with the size of the predictions,
    which depends on the training set as a whole, and so varies more than the stimuli show.

    Args:
        results: The scores of each participant, region and model.
        comparisons: The pairs of models, by the name of their family.
        group_labels: Each stimulus's sampling unit, by stimulus id.
        method: The test of effects without permutations: `crossed-t` or `signed-rank`.
    """
    scores, effects = (
        _collect_scores(results, list(group_labels), subtract_chance=flag) for flag in (False, True)
    )
    labels = np.array(list(group_labels.values()))
    permutation_outcomes = dict(_run_permutation_tests(results, effects))
    hypotheses = [(get_chance_family(key[0]), key, "chance") for key in effects]
    for family, pairs in comparisons.items():
        hypotheses += [
            (family, key, versus) for model, versus in pairs for key in effects if key[0] == model
        ]
    tests = []
    for family, key, versus in hypotheses:
        model, metric, region = key
        is_comparison = versus != "chance"
        values = scores if is_comparison and metric == "r2" else effects
        tests.append(
            build_test_row(
                (add_metric_suffix(family, metric), region, metric, model, versus),
                values[key] - (values[versus, metric, region] if is_comparison else 0),
                labels,
                variance_factor=VARIANCE_FACTOR,
                method=method,
                permutation_outcome=None if is_comparison else permutation_outcomes.get(key),
            )
        )
    return tabulate_tests(tests, has_intervals=True)


def _collect_scores(
    results: Sequence[LabelledScores], stimulus_ids: list[str], *, subtract_chance: bool
) -> dict[EffectKey, Floats]:
    """Return the scores as (participant_count, stimulus_count), or NaN if unscored."""
    participants = list(dict.fromkeys(result.participant for result in results))
    effects, columns = dict[EffectKey, Floats](), pd.Index(stimulus_ids)
    for result in results:
        index = (
            participants.index(result.participant),
            columns.get_indexer(pd.Index(result.stimuli)),
        )
        for metric, values in zip(METRICS, result.scores, strict=True):
            if (key := (result.model, metric, result.region)) not in effects:
                effects[key] = np.full((len(participants), len(stimulus_ids)), np.nan)
            effects[key][index] = values[:, 0] - (values[:, 1] if subtract_chance else 0)
    return effects


def _run_permutation_tests(
    results: Sequence[LabelledScores], effects: Mapping[EffectKey, Floats]
) -> Iterator[tuple[EffectKey, TestResult]]:
    """Test the group mean, with each model's permutations pooled over the regions."""
    nulls: dict[str, dict[str, list[Floats]]] = {}
    for result in results:
        if len(result.null):
            nulls.setdefault(result.model, {}).setdefault(result.region, []).append(result.null)
    for model, regions in nulls.items():
        moments = np.stack([np.mean(samples, axis=0) for samples in regions.values()], axis=1)
        null = studentize_mean(moments)
        for metric_index, metric in enumerate(METRICS):
            observed = [
                _studentise_group_mean(effects[model, metric, region]) for region in regions
            ]
            outcomes = run_pooled_tests(regions, np.array(observed), null[..., metric_index])
            for region, outcome in outcomes.items():
                yield (model, metric, region), outcome


def _studentise_group_mean(effects: Floats) -> Floats:
    """`effects` is (participant_count, stimulus_count), with NaN where unscored."""
    is_scored = ~np.isnan(effects).all(axis=1)
    return studentize_mean(compute_moments(effects[is_scored]).mean(axis=0))


def build_anova_tables(
    stimulus_scores: pd.DataFrame, include_p_values: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables of the one-way ANOVA with Kruskal–Wallis, and of Scheffé's test.

    A participant's samples are the stimuli. In the rows with no participant, the samples are the
    participants' means.

    Args:
        stimulus_scores: The `score` of each participant, region, model and stimulus.
        include_p_values: If False, the p-values are NaN. They assume independent samples, but all
            models predict the same stimuli and the folds' training sets overlap.
    """
    keys = ["participant", "region"]
    means = stimulus_scores.groupby([*keys, "model"], sort=False, as_index=False)["score"].mean()
    anova_rows, scheffe_rows = [], []
    for table in stimulus_scores, means.assign(participant=""):
        for key, rows in table.dropna(subset="score").groupby(keys, sort=False):
            by_model = rows.groupby("model", sort=False)["score"]
            samples = {model: scores.to_numpy() for model, scores in by_model}
            if len(samples) > 1 and any(np.ptp(sample) > 0 for sample in samples.values()):
                anova_rows.append((*key, *run_one_way_tests(samples)))
                scheffe_rows += [(*key, *pair) for pair in run_scheffe_tests(samples)]
    anova = pd.DataFrame(anova_rows, columns=ANOVA_COLUMNS)
    scheffe = pd.DataFrame(scheffe_rows, columns=SCHEFFE_COLUMNS)
    if include_p_values:
        return anova, scheffe
    return anova.assign(p=np.nan, p_kruskal=np.nan), scheffe.assign(p=np.nan)


def run_one_way_tests(samples: Mapping[str, Floats]) -> tuple[Any, ...]:
    """Return the value count, both degrees of freedom, F and its p, and H and its p."""
    value_count, group_count = sum(map(len, samples.values())), len(samples)
    tests = *stats.f_oneway(*samples.values()), *stats.kruskal(*samples.values())
    return value_count, group_count - 1, value_count - group_count, *tests


def run_scheffe_tests(
    samples: Mapping[str, Floats],
) -> Iterator[tuple[str, str, float, float, float]]:
    """Yield each pair's names, difference of means, F and p.

    F is the contrast's F divided by `df_between`, with the ANOVA's degrees of freedom.
    """
    df_between, df_within = len(samples) - 1, sum(map(len, samples.values())) - len(samples)
    variance = sum(len(sample) * sample.var() for sample in samples.values()) / df_within
    for (model, first), (versus, second) in combinations(samples.items(), 2):
        difference = float(first.mean() - second.mean())
        f = float(difference**2 / (variance * (1 / len(first) + 1 / len(second))) / df_between)
        yield model, versus, difference, f, float(stats.f.sf(f, df_between, df_within))
