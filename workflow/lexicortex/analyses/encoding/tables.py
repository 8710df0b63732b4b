"""The tables of scores."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from lexicortex.analyses.encoding.results import Scores
from lexicortex.arrays import Floats
from lexicortex.constants import RANK, RSA, SCORE_COLUMNS, get_nominal_chance
from lexicortex.stats.families import add_metric_suffix
from lexicortex.stats.permutation import compute_moments, compute_permutation_p, studentize_mean

Nulls = Mapping[str, Mapping[tuple[str, str], Floats]]
"""Arrays (permutation_count, 3) by model name with its metric suffix, then by (participant,
region): the means over stimuli of score, chance and (score − chance)²."""


def subtract_chance(values: Floats, is_chance_measured: bool, metric: str = RANK) -> Floats:
    """Return score minus measured or nominal chance. The last axis of `values` starts with both."""
    return values[..., 0] - (values[..., 1] if is_chance_measured else get_nominal_chance(metric))


def compute_permutation_statistics(
    effects: Floats, nulls: Sequence[Floats], is_chance_measured: bool, metric: str
) -> tuple[float, Floats]:
    """Return the statistic of the participants' mean effect, observed and for each permutation.

    Args:
        effects: Shape (participant_count, stimulus_count). Score − chance, or NaN if not presented.
        nulls: Those participants' entries of `Nulls`.
        is_chance_measured: False selects the published test, which is not studentized.
        metric: The metric. `rsa` is not studentized, since noise levels hardly affect its variance.
    """
    null = np.mean(nulls, axis=0)
    null_moments = np.column_stack([subtract_chance(null, is_chance_measured, metric), null[:, 2]])
    moments = np.vstack([compute_moments(effects).mean(axis=0), null_moments])
    statistics = studentize_mean(moments) if is_chance_measured and metric != RSA else moments[:, 0]
    return statistics[0], statistics[1:]


def build_scores_table(results: Mapping[str, Scores], nulls: Nulls, measured: bool) -> pd.DataFrame:
    """Build a row for each participant, region, model and metric. `p` tests score − chance.

    `measured` selects the measured chance level rather than the nominal one.
    """
    rows = []
    for participant, all_scores in results.items():
        scores = all_scores.drop_contrasts()
        for region, by_row in zip(scores.regions, scores.values, strict=True):
            for (model, metric), values in zip(scores.rows, by_row, strict=True):
                null = nulls.get(add_metric_suffix(model, metric), {}).get((participant, region))
                mean, p = values.mean(axis=0), np.nan
                if null is not None:
                    effects = subtract_chance(values[None], measured, metric)
                    statistics = compute_permutation_statistics(effects, [null], measured, metric)
                    p = float(compute_permutation_p(*statistics))
                chance = mean[1] if measured or np.isnan(mean[1]) else get_nominal_chance(metric)
                stimulus_count = len(scores.stimuli)
                rows.append(
                    (participant, region, model, metric, mean[0], chance, p, stimulus_count)
                )
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def build_summary_table(scores: pd.DataFrame) -> pd.DataFrame:
    """Build the mean and SD of `scores` over the participants who could be scored."""
    groups = scores.groupby(["region", "model", "metric"], sort=False, as_index=False)
    return groups.agg(
        n=("score", "count"),
        score=("score", "mean"),
        sd=("score", "std"),
        chance=("chance", "mean"),
    )


def build_stimulus_table(results: Mapping[str, Scores], measured: bool) -> pd.DataFrame:
    """Build the scores of each stimulus, with the `measured` or else the nominal chance level."""
    tables = []
    for participant, all_scores in results.items():
        scores = all_scores.drop_contrasts()
        is_scored = ~np.isnan(scores.values[..., 0])
        region, row, stimulus = np.nonzero(is_scored)
        models, metrics = zip(*scores.rows, strict=True)
        nominal = np.array([get_nominal_chance(metric) for metric in metrics])
        columns = {
            "participant": participant,
            "region": np.array(scores.regions, object)[region],
            "model": np.array(models, object)[row],
            "metric": np.array(metrics, object)[row],
            "stimulus": np.array(scores.stimuli, object)[stimulus],
            "score": scores.values[is_scored, 0],
            "chance": scores.values[is_scored, 1] if measured else nominal[row],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables)


def build_penalties_table(results: Mapping[str, Scores], grid: Sequence[float]) -> pd.DataFrame:
    """Build the fraction of participants and folds that selected each penalty of `grid`."""
    counts: dict[tuple[str, str], Floats] = {}
    for scores in results.values():
        for region, by_model in zip(scores.regions, scores.penalties, strict=True):
            for (model, _), penalty_indices in zip(scores.rows, by_model, strict=False):
                penalty_counts = np.bincount(
                    penalty_indices[penalty_indices >= 0], minlength=len(grid)
                )
                counts[region, model] = counts.get((region, model), 0.0) + penalty_counts.astype(
                    float
                )
    rows = [
        (*key, penalty, selection_count / penalty_counts.sum())
        for key, penalty_counts in counts.items()
        if penalty_counts.any()
        for penalty, selection_count in zip(grid, penalty_counts, strict=True)
    ]
    return pd.DataFrame(rows, columns=["region", "model", "penalty", "share"])
