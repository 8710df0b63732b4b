"""Check the region sets whose localizer is a map of a `glm` analysis."""

import re
from pathlib import Path

from lexicortex.analyses.glm.settings import Glm
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.study.analysis import Analysis
from lexicortex.study.context import StudyContext

MAP_NAME_PATTERN = re.compile(r"(.+)_(t|effect)(\.nii\.gz|\.[dp]scalar\.nii|.*\.gii)")


def get_localizer_contrasts(context: StudyContext, analysis: str) -> dict[str, str]:
    """Return the contrast of each region set whose localizer is a map of `analysis`."""
    directory, contrasts = context.layout.get_result_path(analysis, ""), {}
    for name, region_set in context.study.regions.items():
        if not (path := region_set.localizer) or directory not in path.parents:
            continue
        match = MAP_NAME_PATTERN.fullmatch(path.name)
        is_output = path.parent == directory / "group" or path.parents[1] == directory / "maps"
        if not match or not is_output:
            raise InputError(
                f"regions.{name}.localizer: {analysis!r} does not write {path}. Its maps are "
                f"{directory}/maps/{{participant}}/CONTRAST_t.nii.gz."
            )
        contrasts[name] = match[1]
    return contrasts


def check_localizers(context: StudyContext, analysis: str) -> None:
    """Raise InputError for a localizer that `analysis` does not write, or that is circular."""
    settings = context.get_analysis(analysis, Glm)
    for name, contrast in get_localizer_contrasts(context, analysis).items():
        if settings.contrasts and contrast not in settings.contrasts:
            raise InputError(
                f"regions.{name}.localizer: {analysis!r} has no contrast {contrast!r}. "
                f"{format_suggestion(contrast, settings.contrasts)}"
            )
        if name in settings.regions:
            raise InputError(
                f"analyses.{analysis}: the regions {name!r} are selected by this analysis's maps, "
                "so its tests there would be circular. Localize with an analysis of other runs."
            )
        if contrast not in settings.independent_contrasts:
            _check_disjoint_runs(context, analysis, name, contrast)


def check_localizer_participants(context: StudyContext, analysis: str) -> None:
    """Raise InputError if `analysis` has no runs of a participant who needs its localizer."""
    active_names = {
        name
        for settings in context.study.analyses.values()
        if settings.needs_recordings
        for name in settings.get_region_set_names()
    }
    sheet = context.get_analysis(analysis, Glm).runs
    for name in get_localizer_contrasts(context, analysis):
        if name in active_names and "{participant}" in str(context.study.regions[name].localizer):
            runs = context.get_runs(sheet)
            if missing_ids := [key for key in context.recordings if key not in runs]:
                raise InputError(
                    f"regions.{name}.localizer: {sheet} has no runs of {format_list(missing_ids)}. "
                    f"It has {format_list(runs)}. Use the same ids as in the recordings."
                )


def _check_disjoint_runs(
    context: StudyContext, analysis: str, regions_name: str, contrast: str
) -> None:
    """Raise InputError if an analysis of the regions reads a run of the localizing `analysis`."""
    for name, settings in context.study.analyses.items():
        if regions_name not in settings.get_region_set_names():
            continue
        localizer_files = _get_data_files(context, context.study.analyses[analysis])
        files = _get_data_files(context, settings)
        if common_files := [str(path) for key, path in files.items() if key in localizer_files]:
            raise InputError(
                f"analyses.{name}: the regions {regions_name!r} are selected by the contrast "
                f"{contrast!r} of {analysis!r}, from runs that are analysed here too: "
                f"{format_list(common_files, 3)}. That is circular: the selected noise would count "
                f"as an effect. Give {analysis!r} and {name!r} runs sheets with no run in common. "
                "If the contrast is independent of every effect tested in these regions, set "
                f"'independent_contrasts: [{contrast}]' in analyses.{analysis}."
            )


def _get_data_files(context: StudyContext, settings: Analysis) -> dict[Path, Path]:
    """Return the runs or recordings that an analysis reads, by their resolved paths."""
    sheet = getattr(settings, "runs", None)
    rows = context.get_runs(sheet) if sheet else context.recordings
    return {
        row.file.resolve(): row.file
        for participant_rows in rows.values()
        for row in participant_rows
    }
