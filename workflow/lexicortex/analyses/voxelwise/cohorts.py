"""Fit stored features to stored responses, one cohort at a time.

A cohort is the participants with the same stimuli or stories, who share every ridge operator.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lexicortex.analyses.voxelwise.designs import Design, build_stimulus_design, build_story_design
from lexicortex.analyses.voxelwise.fitter import Fitter
from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.analyses.voxelwise.settings import FitSettings
from lexicortex.analyses.voxelwise.storage import Participant, load_participants, save_result
from lexicortex.analyses.voxelwise.story import StoryRun
from lexicortex.analyses.voxelwise.targets import Responses, Targets
from lexicortex.constants import BEST, get_model_name
from lexicortex.errors import InputError
from lexicortex.execution.progress import logger
from lexicortex.features.storage import load_layers
from lexicortex.features.story.words import get_first_word_id
from lexicortex.io import hdf5
from lexicortex.sheets.stimuli import Stimuli


def fit_cohorts(
    path: Path,
    response_paths: list[Path],
    feature_paths: dict[str, Path],
    references: list[str],
    joint: tuple[str, int] | None,
    stimuli: Stimuli | None,
    settings: FitSettings,
    seed: int,
) -> list[str]:
    """Fit `references` to every participant, write the results, and return the designs' notes.

    Args:
        path: The HDF5 file to create, which `load_results` reads.
        response_paths: The files from `write_responses`.
        feature_paths: By model, the features of the stimuli or words.
        references: The layers of one model, or the members of a joint set.
        joint: The name of that set and its number of mixtures, or None for one model.
        stimuli: The stimuli sheet, or None for stories.
        settings: The folds, penalties and permutations.
        seed: The study's seed.
    """
    cohorts: dict[object, list[tuple[Participant, Responses]]] = {}
    for participant, reader in load_participants(response_paths):
        cohorts.setdefault((participant.stimulus_ids, participant.runs), []).append(
            (participant, reader)
        )
    notes, all_runs = (
        [],
        [run for [(participant, _), *_] in cohorts.values() for run in participant.runs],
    )
    with hdf5.create_file(path) as file:
        for cohort in cohorts.values():
            participants, cohort_responses = zip(*cohort, strict=True)
            design = _build_design(
                participants[0], all_runs, feature_paths, stimuli, settings, seed
            )
            notes += design.notes
            targets = Targets(cohort_responses, design.permutations, settings.null_voxels, seed)
            fitter = Fitter(design, targets, np.array(settings.penalties))
            for model, results in _fit_references(fitter, feature_paths, references, joint, seed):
                logger.info("Fitted %s to %d participant(s)", model, len(participants))
                for participant, result in zip(participants, results, strict=True):
                    save_result(file, model, participant.name, result)
    return notes


def _build_design(
    participant: Participant,
    all_runs: list[StoryRun],
    feature_paths: dict[str, Path],
    stimuli: Stimuli | None,
    settings: FitSettings,
    seed: int,
) -> Design:
    if stimuli:
        return build_stimulus_design(stimuli, participant.stimulus_ids, settings, seed)
    with np.load(next(iter(feature_paths.values()))) as saved:
        ids = saved["stimulus"].tolist()
    first_word_indices = {
        run.words: ids.index(get_first_word_id(run.words)) for run in participant.runs
    }
    return build_story_design(participant.runs, first_word_indices, settings, seed, all_runs)


def _fit_references(
    fitter: Fitter,
    feature_paths: dict[str, Path],
    references: list[str],
    joint: tuple[str, int] | None,
    seed: int,
) -> Iterator[tuple[str, list[FitResult]]]:
    if joint:
        members = {}
        for reference in references:
            (layer, values), *other_layers = load_layers(
                feature_paths[get_model_name(reference)], [reference]
            )
            if other_layers:
                raise InputError(f"joint.{joint[0]}: name one layer of {reference!r}, as {layer}.")
            members[layer] = values
        yield from fitter.fit_joint(joint[0], members, joint[1], seed)
        return
    [(model, path)] = feature_paths.items()
    for layer, values in load_layers(path, [r for r in references if not r.endswith(BEST)]):
        yield layer, fitter.fit_model(values)
    if model + BEST in references:
        results = fitter.fit_best_layer(lambda: (x for _, x in load_layers(path, [model])))
        yield model + BEST, results
