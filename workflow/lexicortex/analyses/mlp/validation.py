"""Validate an `mlp` analysis from the sheets and the recordings' headers."""

from lexicortex.analyses.mlp.images import count_slices, is_volume
from lexicortex.analyses.mlp.settings import Mlp, check_network_size
from lexicortex.analyses.mlp.words import resolve_words
from lexicortex.cross_validation.design import match_stimuli
from lexicortex.errors import InputError, format_suggestion
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.references import get_fitted_references
from lexicortex.study.word_models import Composition
from lexicortex.text import split_lowercase_words
from lexicortex.validation.folds import check_context, check_folds, check_participant_count
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Add the errors of the analysis `name` to `validator`."""
    analysis, stimuli = validator.context.get_analysis(name, Mlp), validator.stimuli
    config_path, participant_ids = f"analyses.{name}", validator.context.recordings
    for unknown_id in (
        participant for participant in analysis.draw or [] if participant not in participant_ids
    ):
        validator.errors.append(
            f"{config_path}.draw: no participant is named {unknown_id!r}. "
            f"{format_suggestion(unknown_id, participant_ids)}"
        )
    if not stimuli:
        return
    check_folds(
        validator, name, analysis.get_split_settings(), stimuli, analysis.missing == "allow"
    )
    check_participant_count(validator, name, len(validator.context.participants))
    with validator.collect_errors(config_path):
        check_context(validator, name, analysis.get_split_settings(), stimuli)
    with validator.collect_errors(config_path):
        _check_words(validator, name, analysis, stimuli)
    for participant in validator.recording_metadata:
        with validator.collect_errors(config_path):
            _check_participant(validator, name, analysis, stimuli, participant)


def _check_words(validator: InputValidator, name: str, analysis: Mlp, stimuli: Stimuli) -> None:
    models = [
        validator.context.study.models[model]
        for model in get_fitted_references(validator.context, name)
    ]
    for query in resolve_words(analysis.words, stimuli.ids, stimuli.texts):
        if query.row is None and not any(isinstance(model, Composition) for model in models):
            valid_words = [
                *stimuli.ids,
                *(word for text in stimuli.texts for word in split_lowercase_words(text)),
            ]
            raise InputError(
                f"'words' has {query.name!r}, which is in no stimulus, and no model has word "
                f"vectors to look it up in. {format_suggestion(query.name, valid_words)}"
            )


def _check_participant(
    validator: InputValidator, name: str, analysis: Mlp, stimuli: Stimuli, participant: str
) -> None:
    metadata, label = validator.recording_metadata[participant], f"participant {participant!r}"
    match_stimuli(stimuli, metadata.stimuli, label, analysis.missing == "allow")
    if not analysis.regions:
        check_network_size(analysis.hidden, metadata.channels)
    for channels in validator.check_regions(name, participant, metadata.geometry):
        check_network_size(analysis.hidden, len(channels))
    if is_volume(metadata.geometry):
        if max(analysis.slices or [0]) > (slice_count := count_slices(metadata.geometry)):
            raise InputError(f"'slices' count from 1 to {slice_count} for {label}.")
    elif analysis.slices:
        raise InputError(f"'slices' need voxels with coordinates, which {label} lacks.")
