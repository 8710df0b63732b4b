"""Early validation of a `unit-tuning` analysis, which reads all its spikes and trials."""

from lexicortex.analyses.unit_tuning.method_checks import list_method_errors
from lexicortex.analyses.unit_tuning.population import build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast
from lexicortex.analyses.unit_tuning.settings import UnitTuning
from lexicortex.analyses.unit_tuning.spikes.storage import read_spikes
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Add the errors and the summary of the analysis `name` to `validator`."""
    settings, config_path = validator.context.get_analysis(name, UnitTuning), f"analyses.{name}"
    if not validator.check_files(settings, config_path):
        return
    spikes = read_spikes(settings.get_source())
    validator.errors += [
        f"{config_path}: {error}" for error in list_method_errors(spikes, settings)
    ]
    validator.summary.append(
        f"{config_path}: {len(spikes.units)} units in {spikes.units['session'].nunique()} "
        f"session(s), {len(spikes.conditions)} conditions, {len(spikes.trials)} trials"
    )
    contrast = Contrast(settings.baseline, settings.response, settings.responsive_test)
    _, population_notes = build_populations(spikes, contrast, settings.bins, settings.folds)
    validator.summary += [f"{config_path}: {note}" for note in (*spikes.notes, *population_notes)]
