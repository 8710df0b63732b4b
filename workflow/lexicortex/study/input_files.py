"""Lists the user's files that a study reads."""

from collections.abc import Mapping
from pathlib import Path

from lexicortex.execution.checksums import find_paths, list_files
from lexicortex.study.context import StudyContext
from lexicortex.study.model_files import get_network_files


def list_input_files(context: StudyContext) -> list[Path]:
    """Return the user's files that the study names, and those that its sheets name."""
    study = context.study
    region_sets = [
        study.regions[name]
        for analysis in study.analyses.values()
        for name in analysis.get_region_set_names()
    ]
    sections = [study.recordings, *study.analyses.values()]
    sheets = filter(None, (getattr(section, "runs", None) for section in sections))
    participant_sheets: list[Mapping[str, object]] = [
        context.recordings,
        *map(context.get_runs, sheets),
    ]
    settings = [
        study.model_copy(update={"regions": {}}),
        [get_network_files(context, model) for model in study.models],
        participant_sheets,
        [
            regions.resolve_for_participant(participant)
            for regions in region_sets
            for sheet in participant_sheets
            for participant in sheet
        ],
    ]
    paths = (path for path in dict.fromkeys(find_paths(settings)) if not context.is_generated(path))
    return list(dict.fromkeys(file for path in paths for file in list_files(path)))
