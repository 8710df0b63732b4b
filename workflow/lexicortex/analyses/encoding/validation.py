"""Validate an `encoding` analysis from the sheets and the recordings' headers."""

from contextlib import suppress
from math import comb

import numpy as np

from lexicortex.analyses.encoding.pair_folds import make_pair_folds
from lexicortex.analyses.encoding.pattern_ridge.weightings import check_set_size
from lexicortex.analyses.encoding.settings import Encoding
from lexicortex.constants import NO_PARTICIPANT_CEILING, RSA, TWO_VS_TWO
from lexicortex.cross_validation.design import make_design, match_stimuli, read_group_labels
from lexicortex.cross_validation.permutations import GROUP_TEST_FALLBACK, describe_permutations
from lexicortex.errors import InputError
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.validation.folds import (
    check_context,
    check_folds,
    check_participant_count,
    list_stimulus_sets,
)
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Add the errors and summary lines of the analysis `name` to `validator`."""
    settings, stimuli = validator.context.get_analysis(name, Encoding), validator.stimuli
    if not stimuli:
        return
    config_path, split = f"analyses.{name}", settings.get_split_settings()
    check_folds(validator, name, split, stimuli, settings.missing == "allow")
    check_participant_count(validator, name, len(validator.context.participants))
    with validator.collect_errors(config_path):
        if settings.permutations:
            group_labels = read_group_labels(stimuli, split)
            notes = describe_permutations(group_labels, instead=GROUP_TEST_FALLBACK)
            validator.summary += [f"{config_path}: {note}" for note in notes]
        check_context(validator, name, split, stimuli)
    if {TWO_VS_TWO, RSA} & set(settings.metrics):
        _check_pairwise_metrics(validator, config_path, settings, stimuli)
    _check_ceilings(validator, config_path, settings)
    for set_name, references in settings.joint.items():
        with validator.collect_errors(config_path):
            if layer_names := validator.get_layers(references):
                check_set_size(set_name, len(layer_names))
    for participant_id in validator.recording_metadata:
        with validator.collect_errors(config_path):
            _check_participant(validator, name, settings, stimuli, participant_id)


def _check_pairwise_metrics(
    validator: InputValidator, config_path: str, settings: Encoding, stimuli: Stimuli
) -> None:
    split, seed = settings.get_split_settings(), validator.context.study.seed
    for stimulus_ids in sorted(list_stimulus_sets(validator, stimuli, settings.missing == "allow")):
        with suppress(InputError):  # `check_folds` has reported an invalid split
            design = make_design(stimuli, split, seed, stimulus_ids)
            group_labels = read_group_labels(stimuli, split)[design.seen]
            if RSA in settings.metrics and not np.ptp(group_labels):
                validator.errors.append(
                    f"{config_path}: 'rsa' needs stimuli of two groups or more."
                )
            if TWO_VS_TWO in settings.metrics:
                with validator.collect_errors(config_path):
                    folds = make_pair_folds(design.folds, group_labels, settings.pairs, seed)
                    pair_count = sum(comb(len(fold.test), 2) for fold in folds)
                    validator.summary.append(f"{config_path}: '2v2' compares {pair_count:,} pairs")


def _check_ceilings(validator: InputValidator, config_path: str, settings: Encoding) -> None:
    repeat_counts = [
        metadata.max_repeat_count for metadata in validator.recording_metadata.values()
    ]
    if "repeats" in settings.ceilings and max(repeat_counts, default=2) < 2:
        validator.errors.append(f"{config_path}: no participant has repeats. Remove 'ceilings'.")
    if "participants" in settings.ceilings:
        validator.summary.append(f"{config_path}: {NO_PARTICIPANT_CEILING}")


def _check_participant(
    validator: InputValidator, name: str, settings: Encoding, stimuli: Stimuli, participant_id: str
) -> None:
    metadata = validator.recording_metadata[participant_id]
    first_row, *other_rows = validator.context.recordings[participant_id]
    files = f"{first_row.trials or first_row.file}{', …' if other_rows else ''}"
    participant_label = f"participant {participant_id!r} ({files})"
    match_stimuli(stimuli, metadata.stimuli, participant_label, settings.missing == "allow")
    if settings.voxels != "all" and metadata.max_repeat_count < 2:
        raise InputError(
            f"{participant_label} has no repeats, which 'voxels: {settings.voxels}' needs to "
            "measure stability. Use 'voxels: all'."
        )
    validator.check_regions(name, participant_id, metadata.geometry)
