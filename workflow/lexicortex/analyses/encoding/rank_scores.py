"""Cross-validated rank scores, and their null distribution under permutation of the features."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from math import log

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.encoding.engine import fit_operator, score_operators
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, get_held_out_indices
from lexicortex.analyses.encoding.pattern_ridge.responses import ResponseMatrix, Target
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.results import Scores
from lexicortex.arrays import Floats, Ints, make_batches
from lexicortex.compute import get_permutation_batch_size, map_folds
from lexicortex.constants import CROSS_PARTICIPANT, RANK
from lexicortex.cross_validation.permutations import count_permutations, draw_permutation
from lexicortex.cross_validation.splits import Fold
from lexicortex.metrics.rank import compute_rank_scores


def cross_validate(
    models: Sequence[str],
    operators: Callable[[int], Iterable[Operator]],
    folds: Sequence[Fold],
    regions: Mapping[str, Target | None],
    *,
    stimuli: list[str],
    sets: Mapping[str, Sequence[str]],
    device: torch.device,
    cross_participant_weights: Mapping[str, Sequence[Floats]] | None = None,
) -> Scores:
    """Compute one participant's rank and semipartial scores.

    Args:
        models: The model names, in the order of their operators.
        operators: Maps a fold index to the models' operators, in batches.
        folds: The cross-validation folds.
        regions: Each region's target. A region that is None gets NaN.
        stimuli: The IDs of the folds' stimuli.
        sets: The model names of each semipartial set.
        device: The device to compute on.
        cross_participant_weights: By region, each fold's weights (test_count, train_count), which
            add the cross-participant model. In a region without weights, that model and the sets
            that contain it get NaN.
    """
    names = [*models, *([] if cross_participant_weights is None else [CROSS_PARTICIPANT])]
    rows = [(name, RANK) for name in names]
    rows += [
        (name, f"semipartial:{set_name}")
        for set_name, member_indices in sets.items()
        for name in member_indices
    ]
    values = np.full((len(regions), len(rows), len(stimuli), 2), np.nan)
    penalties = np.full((len(regions), len(models), len(folds)), -1)
    targets = {name: target for name, target in regions.items() if target}

    def stack_weights(fold_index: int) -> Floats:
        zero_weights = np.zeros((len(folds[fold_index].test), len(folds[fold_index].train)))
        return np.stack(
            [
                cross_participant_weights[region][fold_index]
                if cross_participant_weights and region in cross_participant_weights
                else zero_weights
                for region in targets
            ]
        )

    if targets:
        is_scorable = [name in targets for name in regions]
        member_indices = [
            [names.index(name) for name in set_models] for set_models in sets.values()
        ]
        values[is_scorable], penalties[is_scorable] = score_operators(
            operators,
            folds,
            list(targets.values()),
            member_indices,
            device,
            None if cross_participant_weights is None else stack_weights,
        )
    if cross_participant_weights is not None:
        requires_weights = [name == CROSS_PARTICIPANT for name in names]
        requires_weights += [
            CROSS_PARTICIPANT in set_models for set_models in sets.values() for _ in set_models
        ]
        values[
            np.ix_([name not in cross_participant_weights for name in regions], requires_weights)
        ] = np.nan
    return Scores(list(regions), rows, stimuli, values, penalties)


def compute_null_scores(
    features: Floats,
    targets: Sequence[Target],
    folds: Sequence[Fold],
    *,
    group_labels: Ints,
    stimulus_indices: Ints,
    penalties: Sequence[float],
    seed: int,
    permutation_indices: range,
    device: torch.device,
) -> Floats:
    """Refit one model under each permutation of its feature rows.

    Permutations are drawn over all stimuli, so a stimulus gets the same features for every
    participant who saw it.

    Args:
        features: Shape (row_count, feature_count), for all stimuli of the study.
        targets: The responses to predict.
        folds: The cross-validation folds of the targets' stimuli.
        group_labels: Shape (row_count,). Groups are permuted as a whole.
        stimulus_indices: Shape (stimulus_count,). The feature row of each of the targets' stimuli.
        penalties: The ridge penalties.
        seed: The seed of the permutations.
        permutation_indices: Which of the seed's permutations to draw.
        device: The device to compute on.

    Returns:
        The result of `score_permutations`, of shape (permutation_count, target_count, 3).
    """
    permutations = np.stack(
        [
            draw_permutation(seed, index, len(features), group_labels)[stimulus_indices]
            for index in permutation_indices
        ]
    )
    # If the identity permutation is likely to be drawn, it must tie with the observed score.
    allow_float32 = count_permutations(group_labels)[1] > log(1e9)
    return score_permutations(
        PatternRidge(features, penalties, device, allow_float32), permutations, folds, targets
    )


def score_permutations(
    ridge: PatternRidge, permutations: Ints, folds: Sequence[Fold], targets: Sequence[Target]
) -> Floats:
    """Refit under each of `permutations` (permutation_count, stimulus_count), in `ridge.dtype`.

    Returns:
        Shape (permutation_count, target_count, 3): the means over stimuli of score, chance and
        (score − chance)².
    """
    device = ridge.values.device
    response_matrices = [ResponseMatrix(target, folds, device, ridge.dtype) for target in targets]

    def process_fold(fold_index: int) -> Tensor:
        fold = folds[fold_index]
        validation_indices, test_indices = get_held_out_indices(fold, device)
        patterns = [responses.get_fold_patterns(fold_index) for responses in response_matrices]
        reflections = torch.stack([target.reflection for target in patterns])
        sums = []
        value_count = Operator.count_values(fold, len(ridge.penalties))
        item_bytes = 2 * value_count * ridge.values.element_size()
        for batch in make_batches(
            len(permutations), get_permutation_batch_size(device, item_bytes)
        ):
            operator = ridge.compute_operator(fold, permutations[batch])
            by_target = [
                target.correlate_predictions(fit_operator(operator, target, validation_indices)[1])
                for target in patterns
            ]
            correlations = torch.stack(by_target, 1)
            reflected = torch.linalg.vecdot(correlations, reflections)
            scores = compute_rank_scores(correlations, test_indices, reflected)
            sums.append(torch.cat([scores, scores.diff().square_()], -1).sum(2))
        return torch.cat(sums)

    total = sum(map_folds(process_fold, len(folds), device), torch.zeros((), device=device))
    return total.cpu().numpy() / permutations.shape[1]
