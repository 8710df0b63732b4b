"""Model selection inside each fold: a network's best layer, and the weights of a joint fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.engine import collect_fold_scores, compute_validation_scores
from lexicortex.analyses.encoding.pattern_ridge.banded import BandedRidge
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, get_held_out_indices
from lexicortex.analyses.encoding.pattern_ridge.responses import (
    FoldPatterns,
    ResponseMatrix,
    Target,
    get_scorable_targets,
)
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.pattern_ridge.weightings import check_set_size
from lexicortex.analyses.encoding.results import Scores, collect_scores
from lexicortex.arrays import Floats, Ints
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.splits import Fold

MIN_VALIDATION_COUNT = 10
"""With fewer validation stimuli, the leave-one-out error selects among many candidates better."""


def score_selected_candidates(
    get_operators: Callable[[Fold], Iterable[Operator]],
    candidate_indices: Sequence[Tensor],
    folds: Sequence[Fold],
    targets: Sequence[Target],
    device: torch.device,
) -> tuple[Floats, Ints]:
    """Select a candidate and its penalty in each fold, and score it on the test stimuli.

    Args:
        get_operators: Maps a fold to the candidates' operators, in batches and without a basis.
        candidate_indices: For each fit, the candidates that it may select. The first wins a tie.
        folds: The cross-validation folds.
        targets: The responses to predict.
        device: The device to compute on.

    Returns:
        Score and chance, of shape (target_count, fit_count, stimulus_count, 2), and the selected
        candidates, of shape (target_count, fit_count, fold_count).
    """
    response_matrices = [ResponseMatrix(target, folds, device, torch.float64) for target in targets]

    def process_fold(fold_index: int) -> tuple[Tensor, Tensor]:
        fold = folds[fold_index]
        if len(fold.tune) < MIN_VALIDATION_COUNT:
            fold = replace(fold, tune=fold.tune[:0])
        validation_indices, test_indices = get_held_out_indices(fold, device)
        patterns = [responses.get_fold_patterns(fold_index) for responses in response_matrices]
        evaluations = [
            _evaluate_candidates(operator, patterns, validation_indices, test_indices)
            for operator in get_operators(fold)
        ]
        validation_scores, scores = (
            torch.cat(batches, 1) for batches in zip(*evaluations, strict=True)
        )
        selected = torch.stack(
            [indices[validation_scores[:, indices].argmax(1)] for indices in candidate_indices], 1
        )
        return scores.take_along_dim(selected[..., None, None], 1).cpu(), selected.cpu()

    return collect_fold_scores(process_fold, folds, device)


def _evaluate_candidates(
    operator: Operator,
    patterns: Sequence[FoldPatterns],
    validation_indices: Tensor,
    test_indices: Tensor,
) -> tuple[Tensor, Tensor]:
    """Evaluate each batch item at its best penalty.

    Returns:
        Validation scores (target_count, batch_size), and test score and chance, of shape
        (target_count, batch_size, test_count, 2).
    """
    validation_scores, penalty_indices = torch.stack(
        [compute_validation_scores(operator, target, validation_indices) for target in patterns]
    ).max(2)
    item_indices = torch.arange(len(operator.test), device=test_indices.device)
    scores = [
        target.rank_predictions(
            target.correlate_predictions(operator.test[item_indices, penalty]), test_indices
        )
        for target, penalty in zip(patterns, penalty_indices, strict=True)
    ]
    return validation_scores, torch.stack(scores)


def select_best_layer(
    layers: Sequence[Floats],
    design: Design,
    targets: Sequence[Target],
    penalties: Sequence[float],
    device: torch.device,
) -> tuple[Floats, Ints]:
    """Score a network whose layer is selected inside each fold. The first layer wins a tie.

    Selecting on other participants would be biased, because stimulus sampling variance is common to
    all participants. So would selecting on other stimuli's scores, whose fits were trained on the
    test stimulus.

    Args:
        layers: Each layer's features for all stimuli, of shape (row_count, feature_count).
        design: The targets' stimuli and folds.
        targets: The responses to predict.
        penalties: The ridge penalties.
        device: The device to compute on.

    Returns:
        Score and chance, of shape (target_count, stimulus_count, 2), and the selected layer
        indices, of shape (target_count, fold_count).
    """
    ridges = [PatternRidge(layer, penalties, device) for layer in layers]

    def iterate_operators(fold: Fold) -> Iterator[Operator]:
        return (
            Operator(*ridge.compute_operator(fold, design.seen[None]).expand_basis())
            for ridge in ridges
        )

    layer_indices = torch.arange(len(layers), device=device)
    scores, selected_layers = score_selected_candidates(
        iterate_operators, [layer_indices], design.folds, targets, device
    )
    return scores[:, 0], selected_layers[:, 0]


def score_joint_set(
    name: str,
    features: Mapping[str, Floats],
    design: Design,
    participants: Mapping[str, Mapping[str, Target | None]],
    *,
    stimuli: list[str],
    penalties: Sequence[float],
    device: torch.device,
) -> dict[str, Scores]:
    """Compute each model's gain in a joint fit, and the score of the full set.

    Args:
        name: The name of the set.
        features: Each model's features for all stimuli, of shape (row_count, feature_count).
        design: The stimuli and folds that the participants share.
        participants: Each participant's targets by region. A region that is None gets NaN.
        stimuli: The IDs of the design's stimuli.
        penalties: The ridge penalties.
        device: The device to compute on.

    Returns:
        Each participant's scores.
    """
    check_set_size(name, len(features))
    rows = [*((model, f"gain:{name}") for model in features), (name, "joint")]
    targets = get_scorable_targets(participants)
    values_by_row = {}
    if targets:
        scores = fit_joint_set(features, design, list(targets.values()), penalties, device)
        effects = scores[..., 0] - scores[..., 1]
        gains = np.zeros_like(scores[:, 1:])
        gains[..., 0] = effects[:, :1] - effects[:, 1:]
        for row, values in zip(rows, [*gains.swapaxes(0, 1), scores[:, 0]], strict=True):
            values_by_row[row] = dict(zip(targets, values, strict=True))
    return collect_scores(rows, participants, stimuli, values_by_row)


def fit_joint_set(
    features: Mapping[str, Floats],
    design: Design,
    targets: Sequence[Target],
    penalties: Sequence[float],
    device: torch.device,
) -> Floats:
    """Fit the full set, and then the set without each model, with banded ridge.

    Each weighting is solved once per fold, for all targets and fits. The arguments are as in
    `score_joint_set`.

    Returns:
        Score and chance, of shape (target_count, 1 + model_count, stimulus_count, 2).
    """
    banded = BandedRidge(features, design.seen, penalties, device)
    return score_selected_candidates(
        banded.iterate_operators, banded.candidate_indices, design.folds, targets, device
    )[0]
