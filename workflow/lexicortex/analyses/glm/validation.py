"""Validate a `glm` analysis from its sheets and the runs' headers."""

from lexicortex.analyses.glm.localizers import (
    check_localizer_participants,
    check_localizers,
    get_localizer_contrasts,
)
from lexicortex.analyses.glm.settings import Glm
from lexicortex.errors import InputError, format_suggestion
from lexicortex.execution.layout import encode_file_key
from lexicortex.recordings.runs import RunDataset
from lexicortex.validation.runs import check_one_scale, check_runs
from lexicortex.validation.validator import InputValidator


def validate_analysis(validator: InputValidator, name: str) -> None:
    """Add the errors of the analysis `name` to `validator`."""
    settings, config_path = validator.context.get_analysis(name, Glm), f"analyses.{name}"
    required_contrasts: dict[str, str] = {}
    with validator.collect_errors():
        check_localizers(validator.context, name)
        required_contrasts = get_localizer_contrasts(validator.context, name)
        check_localizer_participants(validator.context, name)
    for participant, runs in check_runs(validator, settings.runs, config_path).items():
        with validator.collect_errors(config_path):
            file_keys = list(map(encode_file_key, _list_estimable_contrasts(settings, runs)))
            for regions_name, contrast in required_contrasts.items():
                if contrast not in file_keys:
                    raise InputError(
                        f"the localizer of {regions_name!r} needs the contrast {contrast!r}, "
                        f"which {participant!r} lacks. {format_suggestion(contrast, file_keys)}"
                    )
        with validator.collect_errors(config_path):
            validator.check_regions(name, participant, runs.geometry)


def _list_estimable_contrasts(settings: Glm, runs: RunDataset) -> list[str]:
    """Return the contrasts' names, or raise InputError if the design cannot estimate one."""
    from lexicortex.analyses.glm.fitting import build_model  # nilearn is slow to import

    column = settings.column
    events = [scan.events.filter_nonempty(column) if column else scan.events for scan in runs.scans]
    check_one_scale(runs.scans, [run.durations * (not settings.impulses) for run in events])
    return build_model(runs, settings.get_model_settings()).names
