"""The checks of a `similarity` analysis that need no features."""

from lexicortex.analyses.similarity.design import (
    MIN_STIMULUS_COUNT,
    check_layer_count,
    label_permutation_groups,
)
from lexicortex.analyses.similarity.settings import Similarity
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Raise `InputError` if the stimuli or models do not suit the analysis `name`."""
    settings, stimuli = validator.context.get_analysis(name, Similarity), validator.stimuli
    if stimuli:  # simulated stimuli may not exist yet
        label_permutation_groups(stimuli, settings.group)
    if layer_names := validator.get_layers(validator.context.study.list_references(settings)):
        check_layer_count(layer_names, len(stimuli.ids) if stimuli else MIN_STIMULUS_COUNT)
