"""The steps of the analysis that take all participants. `encode` and the scripts both call them.

Features are given by layer name, as (stimulus_count, feature_count) over all of a study's stimuli.
Scores are returned by participant id.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from lexicortex.analyses.encoding.cohorts import Cohort
from lexicortex.analyses.encoding.decoding import MIN_FEATURE_COUNT, is_decodable
from lexicortex.analyses.encoding.metric_scores import compute_metric_scores
from lexicortex.analyses.encoding.model_selection import score_joint_set, select_best_layer
from lexicortex.analyses.encoding.pair_folds import make_pair_folds
from lexicortex.analyses.encoding.pattern_ridge.responses import (
    Target,
    build_targets,
    get_scorable_targets,
)
from lexicortex.analyses.encoding.rank_scores import compute_null_scores
from lexicortex.analyses.encoding.results import Scores, collect_scores
from lexicortex.arrays import Floats
from lexicortex.constants import BEST, DECODING, RANK, TWO_VS_TWO
from lexicortex.cross_validation.permutations import can_permute
from lexicortex.errors import format_list

type NullScores = dict[str, dict[tuple[str, str], Floats]]
"""By model, then by (participant, region): an array of shape (permutation_count, 3)."""
LAYER_COLUMNS = ("participant", "region", "layer", "share")


def get_targets(cohort: Cohort) -> dict[str, dict[str, Target | None]]:
    """Return each participant's regions, with None for those that cannot be scored."""
    return {name: build_targets(member.regions) for name, member in cohort.participants.items()}


def compute_rank_nulls(
    cohorts: Sequence[Cohort],
    layers: Iterable[tuple[str, Floats]],
    *,
    penalties: Sequence[float],
    permutation_indices: range,
    seed: int,
    device: torch.device,
) -> NullScores:
    """Refit each of `layers` under the permutations, if the groups of stimuli allow any.

    `layers` is consumed once, so that a caller can load one layer at a time.
    """
    nulls: NullScores = {}
    for name, features in layers if permutation_indices else ():
        for cohort in cohorts:
            if can_permute(cohort.group_labels) and (
                targets := get_scorable_targets(get_targets(cohort))
            ):
                null = compute_null_scores(
                    features,
                    list(targets.values()),
                    cohort.design.folds,
                    group_labels=cohort.group_labels,
                    stimulus_indices=cohort.design.seen,
                    penalties=penalties,
                    seed=seed,
                    permutation_indices=permutation_indices,
                    device=device,
                )
                nulls.setdefault(name, {}).update(zip(targets, null.swapaxes(0, 1), strict=True))
    return nulls


def run_best_layer(
    cohorts: Iterable[Cohort],
    model: str,
    layers: Mapping[str, Floats],
    *,
    penalties: Sequence[float],
    device: torch.device,
) -> tuple[dict[str, Scores], list[tuple[str, str, str, float]]]:
    """Score `model`.best, for which each fold selects one of `layers`.

    Returns:
        The scores, and rows of `LAYER_COLUMNS`: the fraction of folds that selected each layer.
    """
    row = model + BEST, RANK
    scores: dict[str, Scores] = {}
    layer_rows: list[tuple[str, str, str, float]] = []
    for cohort in cohorts:
        participant_targets, row_scores = get_targets(cohort), {}
        if targets := get_scorable_targets(participant_targets):
            values, layer_indices = select_best_layer(
                list(layers.values()), cohort.design, list(targets.values()), penalties, device
            )
            row_scores[row] = dict(zip(targets, values, strict=True))
            for key, indices in zip(targets, layer_indices, strict=True):
                fractions = np.bincount(indices, minlength=len(layers)) / len(indices)
                layer_rows += [(*key, *pair) for pair in zip(layers, fractions, strict=True)]
        scores |= collect_scores([row], participant_targets, cohort.stimuli, row_scores)
    return scores, layer_rows


def run_metric(
    cohorts: Iterable[Cohort],
    metric: str,
    layers: Mapping[str, Floats],
    *,
    penalties: Sequence[float],
    pair_count: int | None,
    permuted_layers: Collection[str],
    permutation_count: int,
    seed: int,
    device: torch.device,
) -> tuple[dict[str, Scores], NullScores]:
    """Score `layers` by a `metric` other than `rank`, and compute the nulls of `permuted_layers`.

    `2v2` has folds of about `pair_count` pairs, in which the voxels are selected again.
    """
    scores: dict[str, Scores] = {}
    nulls: NullScores = {}
    for cohort in cohorts:
        design, targets = cohort.design, get_targets(cohort)
        if metric == TWO_VS_TWO:
            folds = make_pair_folds(design.folds, cohort.presented_group_labels, pair_count, seed)
            design = replace(design, folds=folds)
            targets = {
                participant_id: build_targets(participant.select_regions(folds))
                for participant_id, participant in cohort.participants.items()
            }
        cohort_scores, cohort_nulls = compute_metric_scores(
            metric,
            layers,
            design,
            targets,
            stimuli=cohort.stimuli,
            group_labels=cohort.group_labels,
            penalties=penalties,
            permuted_models=permuted_layers,
            permutation_count=permutation_count,
            seed=seed,
            device=device,
        )
        scores |= cohort_scores
        for name, null in cohort_nulls.items():
            nulls.setdefault(name, {}).update(null)
    return scores, nulls


def describe_unscored_layers(metric: str, layers: Mapping[str, Floats]) -> list[str]:
    """Return a note on those of `layers` that `metric` cannot score, if there are any."""
    names = [
        name for name, values in layers.items() if metric == DECODING and not is_decodable(values)
    ]
    requirement = f"decoding requires {MIN_FEATURE_COUNT} different features"
    return [f"{format_list(names)} is not decoded: {requirement}."] if names else []


def run_joint_set(
    cohorts: Iterable[Cohort],
    set_name: str,
    layers: Mapping[str, Floats],
    *,
    penalties: Sequence[float],
    device: torch.device,
) -> dict[str, Scores]:
    """Fit `layers` together, and score what each adds to the others."""
    scores: dict[str, Scores] = {}
    for cohort in cohorts:
        scores |= score_joint_set(
            set_name,
            layers,
            cohort.design,
            get_targets(cohort),
            stimuli=cohort.stimuli,
            penalties=penalties,
            device=device,
        )
    return scores
