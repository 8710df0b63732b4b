"""Score every model and its permutations by one metric other than `rank`."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.settings import MetricSettings
from lexicortex.analyses.encoding.steps import describe_unscored_layers, run_metric
from lexicortex.analyses.encoding.storage import (
    group_cohorts,
    load_participants,
    load_referenced_layers,
    save_nulls,
    save_participant_scores,
)
from lexicortex.compute import select_device
from lexicortex.features.storage import expand_references
from lexicortex.sheets.stimuli import load_stimuli


def main(
    stimuli: Path,
    features: list[Path],
    selections: list[Path],
    stores: list[Path],
    scores: list[Path],
    nulls: Path,
    metric: str,
    references: list[str],
    settings: MetricSettings,
) -> None:
    participants = load_participants(selections, stores, settings.voxel_limit)
    layers = load_referenced_layers(features, references)
    results, metric_nulls = run_metric(
        group_cohorts(participants, load_stimuli(stimuli), settings.split, settings.seed),
        metric,
        layers,
        penalties=settings.penalties,
        pair_count=settings.pair_count,
        permuted_layers=expand_references(settings.permuted_references, list(layers)),
        permutation_count=settings.permutation_count,
        seed=settings.seed,
        device=select_device(settings.device),
    )
    save_participant_scores(scores, participants, results, describe_unscored_layers(metric, layers))
    save_nulls(nulls, metric_nulls)


run_job(main)
