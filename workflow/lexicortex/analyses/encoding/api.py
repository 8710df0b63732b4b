"""The Python API of the encoding analysis: arrays in, a table out."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from lexicortex.analyses.encoding.ceilings.estimation import estimate_noise_ceilings
from lexicortex.analyses.encoding.cohorts import Cohort
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.rank_scores import cross_validate
from lexicortex.analyses.encoding.results import Scores, collect_scores, merge_scores
from lexicortex.analyses.encoding.steps import (
    NullScores,
    compute_rank_nulls,
    get_targets,
    run_best_layer,
    run_joint_set,
    run_metric,
)
from lexicortex.analyses.encoding.tables import build_scores_table
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.compute import select_device
from lexicortex.constants import METRICS, RANK
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import MIN_VOXEL_COUNT, Region
from lexicortex.validation.arrays import (
    check_requirements,
    convert_named_arrays,
    convert_trials,
    make_array_folds,
    select_array_voxels,
    validate_model_sets,
    validate_stimulus_arrays,
)

REGION_NAME = "all"


def encode(
    features: ArrayLike | Mapping[str, ArrayLike],
    responses: ArrayLike | Mapping[str, ArrayLike],
    *,
    texts: Sequence[str] | None = None,
    groups: Sequence[Hashable] | None = None,
    split: Literal["word-disjoint", "kfold"] = "word-disjoint",
    folds: int = 10,
    shared_words: Sequence[str] = ("the",),
    voxels: int | Literal["all"] = "all",
    penalties: Sequence[float] = (1, 10, 100, 1e3, 1e4, 1e5),
    metrics: Sequence[str] = (RANK,),
    pairs: int | None = None,
    semipartial: Mapping[str, Sequence[str]] | None = None,
    joint: Mapping[str, Sequence[str]] | None = None,
    best: Mapping[str, Sequence[str]] | None = None,
    permutations: int = 100,
    seed: int = 0,
    device: Literal["auto", "cpu", "cuda"] = "auto",
) -> pd.DataFrame:
    """Score how well features predict response patterns, by cross-validated ridge regression.

    Row i of every array, `texts` and `groups` is the same stimulus.

    Args:
        features: Stimulus × feature; or such an array for each model, by name.
        responses: Stimulus × voxel, or stimulus × repeat × voxel; or such an array for each
            participant, by name. A repeat that is NaN throughout is one that was not recorded.
        texts: Each stimulus's text. Without it, `word-disjoint` is leave-one-out.
        groups: Each stimulus's passage or run. A group is held out and permuted whole.
        split: `word-disjoint` or `kfold`.
        folds: The number of folds of `kfold`.
        shared_words: Words that `word-disjoint` lets training and test stimuli share.
        voxels: How many of the most stable voxels each fold selects (needs repeats), or `all`.
        penalties: The ridge penalties among which each fold chooses.
        metrics: Any of `rank`, `2v2`, `rsa` and `decoding`.
        pairs: About how many pairs `2v2` refits. By default all, or two each above 64 stimuli.
        semipartial: Named sets of models. Each prediction is scored with the others regressed out.
        joint: Named sets of models, fitted together. Each is scored on what it adds.
        best: Named sets of models, such as layers. In `NAME.best`, each fold chooses one.
        permutations: How many permutations of each model to refit for `p`; 0 for none.
        seed: Seeds the folds of `kfold` and the permutations.
        device: The device to compute on.

    Returns:
        The columns of `scores.tsv`, with the one region `all`. Compare `score` with `chance`,
        not with 0.5.

    Raises:
        InputError: A `ValueError` that names the invalid argument.
    """
    models = convert_named_arrays(features, "model")
    participant_responses = convert_named_arrays(responses, "participant")
    stimulus_count = validate_stimulus_arrays(models, participant_responses, texts, groups)
    model_sets = {"semipartial": semipartial, "joint": joint, "best": best}
    has_valid_penalties = (
        np.ndim(penalties) == 1 and len(penalties) and all(0 < p < np.inf for p in penalties)
    )
    check_requirements(
        {
            **_get_shared_requirements(split, folds, voxels, metrics),
            "penalties must be a list of positive, finite numbers": has_valid_penalties,
            "permutations must not be negative": permutations >= 0,
            "pairs must be positive": pairs is None or pairs > 0,
            "device must be 'auto', 'cpu' or 'cuda'": device in ("auto", "cpu", "cuda"),
            **{
                f"{argument} needs 'rank' among the metrics": not sets or RANK in metrics
                for argument, sets in model_sets.items()
            },
        }
    )
    semipartial_sets, joint_sets, layer_sets = (
        validate_model_sets(argument, sets, models) for argument, sets in model_sets.items()
    )
    cohort = _build_cohort(
        participant_responses,
        *make_array_folds(stimulus_count, texts, groups, split, folds, shared_words, seed),
        voxels,
    )
    cohorts, torch_device = [cohort], select_device(device)

    step_scores: list[dict[str, Scores]] = []
    nulls: NullScores = {}
    if RANK in metrics:
        step_scores.append(_score_ranks(cohort, models, semipartial_sets, penalties, torch_device))
        nulls = compute_rank_nulls(
            cohorts,
            models.items(),
            penalties=penalties,
            permutation_indices=range(permutations),
            seed=seed,
            device=torch_device,
        )
    for name, members in layer_sets.items():
        layers = {member: models[member] for member in members}
        scores, _ = run_best_layer(cohorts, name, layers, penalties=penalties, device=torch_device)
        step_scores.append(scores)
    for metric in dict.fromkeys(metric for metric in metrics if metric != RANK):
        scores, metric_nulls = run_metric(
            cohorts,
            metric,
            models,
            penalties=penalties,
            pair_count=pairs,
            permuted_layers=models,
            permutation_count=permutations,
            seed=seed,
            device=torch_device,
        )
        step_scores.append(scores)
        nulls |= metric_nulls
    for name, members in joint_sets.items():
        layers = {member: models[member] for member in members}
        scores = run_joint_set(cohorts, name, layers, penalties=penalties, device=torch_device)
        step_scores.append(scores)
    results = {
        name: merge_scores([step[name] for step in step_scores]) for name in cohort.participants
    }
    return build_scores_table(results, nulls, True)


def noise_ceilings(
    responses: ArrayLike | Mapping[str, ArrayLike],
    *,
    texts: Sequence[str] | None = None,
    groups: Sequence[Hashable] | None = None,
    split: Literal["word-disjoint", "kfold"] = "word-disjoint",
    folds: int = 10,
    shared_words: Sequence[str] = ("the",),
    voxels: int | Literal["all"] = "all",
    metrics: Sequence[str] = (RANK,),
    seed: int = 0,
) -> pd.DataFrame:
    """Estimate the noise ceilings of `encode`'s scores, given the same arguments.

    Returns:
        The columns of `ceilings.tsv`, from repeats. The rows whose `source` is
        `participants` have no ceiling, and a `note` with the reason.
    """
    participant_responses = convert_named_arrays(responses, "participant")
    stimulus_count = validate_stimulus_arrays({}, participant_responses, texts, groups)
    check_requirements(_get_shared_requirements(split, folds, voxels, metrics))
    cohort = _build_cohort(
        participant_responses,
        *make_array_folds(stimulus_count, texts, groups, split, folds, shared_words, seed),
        voxels,
    )
    return estimate_noise_ceilings([cohort], ("repeats", "participants"), metrics)


def _get_shared_requirements(
    split: str, fold_count: int, voxels: int | str, metrics: Sequence[str]
) -> dict[str, object]:
    """Return whether each argument that both functions have is valid, by its error message."""
    is_valid_count = not isinstance(voxels, str | None) and voxels >= MIN_VOXEL_COUNT
    return {
        "split must be 'word-disjoint' or 'kfold'": split in ("word-disjoint", "kfold"),
        "folds must be at least 2": fold_count >= 2,
        f"voxels must be 'all' or at least {MIN_VOXEL_COUNT}": voxels == "all" or is_valid_count,
        f"metrics must be a list out of {METRICS}": metrics and set(metrics) <= set(METRICS),
    }


class _ArrayParticipant:
    """A `Participant` whose responses are one region in memory."""

    def __init__(
        self, name: str, responses: Floats, folds: Sequence[Fold], voxel_limit: int | None
    ) -> None:
        self._argument = f"responses[{name!r}]"
        self._responses, self._voxel_limit = responses, voxel_limit
        self.regions = self.select_regions(folds)

    def select_regions(self, folds: Sequence[Fold]) -> dict[str, Region]:
        region = select_array_voxels(self._argument, self._responses, folds, self._voxel_limit)
        return {REGION_NAME: region}

    def open_trials(self) -> AbstractContextManager[tuple[Floats, Bools]]:
        return nullcontext(convert_trials(self._responses))


def _build_cohort(
    responses: Mapping[str, Floats], folds: list[Fold], group_labels: Ints, voxels: int | str
) -> Cohort:
    voxel_limit = None if isinstance(voxels, str) else voxels
    participants = {
        name: _ArrayParticipant(name, values, folds, voxel_limit)
        for name, values in responses.items()
    }
    stimulus_indices = np.arange(len(group_labels))
    stimuli = list(map(str, stimulus_indices))
    return Cohort(stimuli, Design(stimulus_indices, folds), group_labels, participants)


def _score_ranks(
    cohort: Cohort,
    models: Mapping[str, Floats],
    semipartial_sets: Mapping[str, Sequence[str]],
    penalties: Sequence[float],
    device: torch.device,
) -> dict[str, Scores]:
    """Compute each fold's operators in memory, where the workflow reads them from files."""
    design, targets = cohort.design, get_targets(cohort)
    ridges = [PatternRidge(features, penalties, device) for features in models.values()]

    def compute_operators(fold_index: int) -> Iterator[Operator]:
        return (
            ridge.compute_operator(design.folds[fold_index], design.seen[None]) for ridge in ridges
        )

    # Participants are passed as regions, so that they share one pass over the operators.
    scores = cross_validate(
        list(models),
        compute_operators,
        design.folds,
        {name: regions[REGION_NAME] for name, regions in targets.items()},
        stimuli=cohort.stimuli,
        sets=semipartial_sets,
        device=device,
    )
    keys = [(name, REGION_NAME) for name in targets]
    row_scores = {
        row: dict(zip(keys, values, strict=True))
        for row, values in zip(scores.rows, scores.values.swapaxes(0, 1), strict=True)
    }
    return collect_scores(scores.rows, targets, cohort.stimuli, row_scores)
