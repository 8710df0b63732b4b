"""The voxelwise analysis of arrays, for separate stimuli and for a story."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lexicortex.analyses.voxelwise.designs import Design, build_stimulus_design, build_story_design
from lexicortex.analyses.voxelwise.fitter import Fitter
from lexicortex.analyses.voxelwise.maps import build_tested_maps
from lexicortex.analyses.voxelwise.ridge import set_numpy_backend
from lexicortex.analyses.voxelwise.settings import FitSettings, Voxelwise
from lexicortex.analyses.voxelwise.story import StoryRun
from lexicortex.analyses.voxelwise.tables import Summary
from lexicortex.analyses.voxelwise.targets import (
    BLOCK_SIZE,
    Responses,
    Targets,
    standardize_responses,
)
from lexicortex.arrays import Floats, make_batches
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.errors import InputError
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.stats.table import describe_scope
from lexicortex.study.first_level import Drift
from lexicortex.validation.arrays import convert_matrices, validate_features, validate_model_sets

Arrays = Mapping[str, ArrayLike]
GroupTest = Literal["crossed-t", "signed-rank"]


@dataclass(frozen=True)
class VoxelwiseResult:
    """The tables `scores.tsv` and `tests.tsv`, the maps and the notes of an analysis."""

    scores: pd.DataFrame
    tests: pd.DataFrame
    maps: dict[str, dict[str, dict[str, Floats]]]
    """By participant, model and name. A voxel that is constant or not finite holds NaN."""
    notes: list[str]


def fit_stimuli(
    features: Arrays,
    responses: Arrays,
    *,
    groups: Sequence[Hashable] | None = None,
    regions: Arrays | None = None,
    joint: Mapping[str, Sequence[str]] | None = None,
    group_test: GroupTest = "crossed-t",
    seed: int = 0,
    **settings: Any,
) -> VoxelwiseResult:
    """Predict each voxel's responses to separate stimuli.

    Args:
        features: By model, shape (stimulus_count, feature_count).
        responses: By participant, shape (stimulus_count, voxel_count).
        groups: Each stimulus's passage or run. A group is held out and permuted whole.
        regions: Each region's voxels, as indices or a mask. By default, `all`.
        joint: Named sets of models to fit together.
        group_test: The test of comparisons, gains, and models without permutations.
        seed: Seeds the folds, the permutations and the sampled voxels.
        settings: `folds`, `penalties`, `permutations`, `null_voxels`, as in the study file.
    """
    participants = convert_matrices(responses, "responses")
    stimulus_count = len(next(iter(participants.values())))
    if groups is not None and len(groups) != stimulus_count:
        raise InputError(f"'groups' has {len(groups)} entries for {stimulus_count} stimuli.")
    ids = [str(index) for index in range(stimulus_count)]
    group_codes = pd.factorize(pd.Series(list(ids if groups is None else groups)))[0]
    columns = {
        "stimulus": ids,
        "text": ids,
        "group": [str(code) if code >= 0 else "" for code in group_codes],
    }
    fit_settings = FitSettings(**settings)
    design = build_stimulus_design(Stimuli(Path("responses"), [], columns), ids, fit_settings, seed)
    models = convert_matrices(features, "features", stimulus_count)
    return _fit_models(models, participants, design, fit_settings, regions, joint, group_test, seed)


def fit_story(
    features: Arrays,
    responses: Arrays,
    *,
    onsets: ArrayLike,
    tr: float,
    drift: Drift = "cubic",
    regions: Arrays | None = None,
    joint: Mapping[str, Sequence[str]] | None = None,
    group_test: GroupTest = "crossed-t",
    seed: int = 0,
    **settings: Any,
) -> VoxelwiseResult:
    """Predict each voxel's time series in one run, which all the participants heard.

    Args:
        features: By model, shape (word_count, feature_count).
        responses: By participant, shape (volume_count, voxel_count).
        onsets: When each word starts, in seconds from the first volume, in ascending order.
        tr: The seconds between volumes.
        drift: What is removed from the responses first: `cubic` or `cosine`.
        regions, joint, group_test, seed: As in `fit_stimuli`.
        settings: As in `fit_stimuli`, and `delays` and `gap`.
    """
    participants, times = convert_matrices(responses, "responses"), np.asarray(onsets, float)
    volume_count = len(next(iter(participants.values())))
    is_sorted = (
        times.ndim == 1 and len(times) and np.isfinite(times).all() and (np.diff(times) >= 0).all()
    )
    if not (is_sorted and tr > 0 and times[-1] < volume_count * tr):
        duration = volume_count * tr
        raise InputError(f"'onsets' must ascend, in seconds, within the {duration:g} s run.")
    run = StoryRun(tuple(map(str, range(len(times)))), tuple(times.tolist()), tr, volume_count)
    fit_settings = FitSettings(**settings)
    design = build_story_design([run], {run.words: 0}, fit_settings, seed)
    basis = build_nuisance_basis(build_drift_terms(run.times, drift))
    models = convert_matrices(features, "features", len(times))
    return _fit_models(
        models, participants, design, fit_settings, regions, joint, group_test, seed, basis
    )


@set_numpy_backend()
def _fit_models(
    models: dict[str, Floats],
    participants: dict[str, Floats],
    design: Design,
    settings: FitSettings,
    regions: Arrays | None,
    joint: Mapping[str, Sequence[str]] | None,
    group_test: GroupTest,
    seed: int,
    drift: Floats | None = None,
) -> VoxelwiseResult:
    _validate_arguments(models, joint or {}, group_test)
    cohort_responses = [
        _prepare_responses(name, values, regions, drift) for name, values in participants.items()
    ]
    targets = Targets(cohort_responses, design.permutations, settings.null_voxels, seed)
    fitter = Fitter(design, targets, np.array(settings.penalties))
    fits = [(name, fitter.fit_model(values)) for name, values in models.items()]
    for name, members in (joint or {}).items():
        bands = {member: models[member] for member in members}
        fits += fitter.fit_joint(name, bands, Voxelwise.model_fields["mixtures"].default, seed)
    summary = Summary({name: len(values) for name, values in participants.items()})
    maps: dict[str, dict[str, dict[str, Floats]]] = {name: {} for name in participants}
    for model, results in fits:
        for (name, values), responses, result in zip(
            participants.items(), cohort_responses, results, strict=True
        ):
            summary.add_result(model, name, list(responses.regions), result)
            for key, usable_values in build_tested_maps(result).items():
                maps[name].setdefault(model, {})[key] = full_map = np.full(values.shape[1], np.nan)
                full_map[responses.voxel_indices] = usable_values
    tests = summary.run_tests({"pairs": list(combinations(models, 2))}, group_test)
    notes = [*design.notes, *describe_scope(tests)]
    return VoxelwiseResult(summary.tabulate_scores(), tests, maps, notes)


def _validate_arguments(
    models: dict[str, Floats], joint: Mapping[str, Sequence[str]], group_test: GroupTest
) -> None:
    if group_test not in (valid_names := get_args(GroupTest)):
        raise InputError(f"group_test={group_test!r} is invalid: use one of {valid_names}.")
    for name, values in models.items():
        validate_features(f"features[{name!r}]", values)
    for name in validate_model_sets("joint", joint, models):
        if name in models:
            raise InputError(f"joint[{name!r}] has the name of a model. Rename the set.")


def _prepare_responses(
    name: str, values: Floats, regions: Arrays | None, drift: Floats | None
) -> Responses:
    scores, is_usable = np.empty(values.shape[::-1], np.float32), np.empty(values.shape[1], bool)
    for block in make_batches(len(is_usable), BLOCK_SIZE):
        scores[block], is_usable[block] = standardize_responses(values[:, block])
        if drift is not None:
            scores[block] = standardize_responses(project_out(drift, scores[block].T.copy()))[0]
    if not len(voxel_indices := np.flatnonzero(is_usable)):
        raise InputError(f"No voxel of {name!r} is finite and varies.")
    voxels = np.arange(len(is_usable))
    members = {
        region: np.flatnonzero(np.isin(voxel_indices, voxels[np.asarray(selector)]))
        for region, selector in (regions or {"all": voxels}).items()
    }
    return Responses(lambda channels: scores[voxel_indices[channels]], voxel_indices, members)
