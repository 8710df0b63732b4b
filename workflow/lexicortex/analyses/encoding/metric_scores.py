"""Scores and null distributions of the metrics `2v2`, `rsa` and `decoding`."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch

from lexicortex.analyses.encoding.decoding import is_decodable, score_decoding
from lexicortex.analyses.encoding.metric_results import MetricResult, PermutedFeatures
from lexicortex.analyses.encoding.pattern_ridge.responses import Target, get_scorable_targets
from lexicortex.analyses.encoding.results import RSA_CONTRAST, Scores, collect_scores
from lexicortex.analyses.encoding.rsa import score_rsa
from lexicortex.analyses.encoding.two_vs_two import score_two_vs_two
from lexicortex.arrays import Floats, Ints
from lexicortex.constants import DECODING, RSA
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.permutations import can_permute, draw_permutation
from lexicortex.stats.families import add_metric_suffix


def compute_metric_scores(
    metric: str,
    features: Mapping[str, Floats],
    design: Design,
    participants: Mapping[str, Mapping[str, Target | None]],
    *,
    stimuli: list[str],
    group_labels: Ints,
    penalties: Sequence[float],
    permuted_models: Collection[str],
    permutation_count: int,
    seed: int,
    device: torch.device,
) -> tuple[dict[str, Scores], dict[str, dict[tuple[str, str], Floats]]]:
    """Score models with `metric`, for participants who share a design.

    Args:
        metric: `2v2`, `rsa` or `decoding`.
        features: Each model's features for all stimuli, of shape (row_count, feature_count). A
            model with too few features to decode gets NaN.
        design: The participants' stimuli and folds. `2v2` requires pair folds.
        participants: Each participant's targets by region. A region that is None gets NaN.
        stimuli: The IDs of the design's stimuli.
        group_labels: Shape (row_count,). Groups are permuted as a whole.
        penalties: The ridge penalties.
        permuted_models: The names of the models that get a null distribution.
        permutation_count: The size of each null distribution.
        seed: The seed of the permutations.
        device: The device to compute on.

    Returns:
        Each participant's scores, and the null distributions in the form of `tables.Nulls`.
    """
    permutation_indices = range(permutation_count if can_permute(group_labels) else 0)
    permutations = np.stack(
        [
            np.arange(len(group_labels)),
            *(
                draw_permutation(seed, index, len(group_labels), group_labels)
                for index in permutation_indices
            ),
        ]
    )
    models = {
        name: PermutedFeatures(
            values, permutations[: None if name in permuted_models else 1, design.seen]
        )
        for name, values in features.items()
        if metric != DECODING or is_decodable(values)
    }
    targets = get_scorable_targets(participants)
    results: list[MetricResult] = []
    if models and targets:
        inputs = list(models.values()), list(targets.values())
        if metric == RSA:
            results = score_rsa(*inputs, design.folds, group_labels)
        else:
            score_metric = score_decoding if metric == DECODING else score_two_vs_two
            results = score_metric(*inputs, design.folds, penalties, device)

    observed, nulls = {}, {}
    for name, result in zip(models, results, strict=False):
        observed[name, metric] = dict(zip(targets, result.observed, strict=True))
        if result.contrasts is not None:
            values = np.stack([result.contrasts, np.zeros_like(result.contrasts)], axis=-1)
            observed[name, RSA_CONTRAST] = dict(zip(targets, values, strict=True))
        if len(result.null):
            nulls[add_metric_suffix(name, metric)] = dict(
                zip(targets, result.null.swapaxes(0, 1), strict=True)
            )
    row_metrics = [RSA, RSA_CONTRAST] if metric == RSA else [metric]
    rows = [(name, row_metric) for row_metric in row_metrics for name in features]
    return collect_scores(rows, participants, stimuli, observed), nulls
