"""Validates a whole study, calling `validation.validate_analysis` in each kind's package."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from lexicortex.errors import InputError
from lexicortex.recordings.duplicates import DuplicateDetector
from lexicortex.recordings.metadata import RecordingMetadata, read_recording_metadata
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.stimuli import Stimuli, read_stimuli
from lexicortex.study.context import StudyContext
from lexicortex.validation.folds import check_group_columns
from lexicortex.validation.order import check_sheet_order
from lexicortex.validation.simulation import check_simulation
from lexicortex.validation.summary import (
    describe_channels,
    describe_model,
    describe_stimuli,
    describe_tokens,
)
from lexicortex.validation.validator import InputValidator


def check_study(context: StudyContext, current_paths: Collection[Path] = ()) -> list[str]:
    """Return summary lines on the inputs, or raise one `InputError` that lists all errors.

    A generated file may be outdated, so it is read only if it is in `current_paths`.
    """
    validator = InputValidator(context, current_paths)
    if context.study.simulate:
        with validator.collect_errors():
            check_simulation(context)
    with validator.collect_errors():
        if context.study.has_stimuli and validator.check_files(context.stimuli, "stimuli"):
            validator.stimuli = read_stimuli(context.stimuli)
            validator.summary += describe_stimuli(validator.stimuli)
            check_group_columns(context.study, validator.stimuli)
    for name in context.study.stimulus_models:
        with validator.collect_errors(f"models.{name}"):
            if (
                validator.check_files(context.study.models[name], f"models.{name}")
                and validator.stimuli
            ):
                _validate_model(validator, name, validator.stimuli)
    with validator.collect_errors():
        validator.recording_metadata = _validate_recordings(validator)
    for name, analysis in context.study.analyses.items():
        with validator.collect_errors(f"analyses.{name}"):
            import_module(f"{analysis.get_package()}.validation").validate_analysis(validator, name)
    if validator.errors:
        raise InputError("\n".join(dict.fromkeys(validator.errors)))
    return list(dict.fromkeys(validator.summary))


def _validate_model(validator: InputValidator, name: str, stimuli: Stimuli) -> None:
    study = validator.context.study
    validate_model = getattr(import_module(study.models[name].module), "validate_model", None)
    if layers := validate_model and validate_model(study.models[name], stimuli):
        references = [r for a in study.analyses.values() for r in a.list_references()]
        validator.register_layers(name, layers, references)
    model = study.models[name]
    tokens = describe_tokens(model, stimuli.texts[:1])
    validator.summary.append(f"models.{name}: {model.kind}{describe_model(model)}{tokens}")


def _validate_recordings(validator: InputValidator) -> dict[str, RecordingMetadata]:
    recording_metadata: dict[str, RecordingMetadata] = {}
    study = validator.context.study
    if study.simulate or not any(a.needs_recordings for a in study.analyses.values()):
        return recording_metadata
    if study.first_level:
        from lexicortex.validation.betas import read_beta_metadata  # nilearn is slow to import

        return read_beta_metadata(validator, study.first_level)
    owners: dict[Recording, str] = {}
    duplicate_detector = DuplicateDetector()
    for participant, rows in validator.context.recordings.items():
        participant_label = f"participant {participant!r}"
        with validator.collect_errors(participant_label):
            for row in rows:
                if (owner := owners.setdefault(row, participant)) != participant:
                    raise InputError(f"{row.file} is also the file of {owner!r}.")
            if validator.check_files(rows, participant_label):
                recording_metadata[participant] = metadata = read_recording_metadata(rows)
                duplicate_detector.add_files(participant, metadata.data_files)
                validator.summary.append(
                    f"{participant_label}: {len(metadata.stimuli)} stimuli, "
                    f"up to {metadata.max_repeat_count} repeat(s), "
                    f"{describe_channels(metadata.geometry)}"
                )
    check_sheet_order(validator, recording_metadata)
    return recording_metadata
