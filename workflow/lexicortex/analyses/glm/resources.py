"""Resource estimates of the rules of a `glm` analysis."""

from dataclasses import replace

from lexicortex.analyses.glm.settings import Glm
from lexicortex.errors import InputError, format_suggestion
from lexicortex.execution.resources import READ_RATE, JobDescription, Resources, sum_file_sizes
from lexicortex.recordings.resources import estimate_run_reading
from lexicortex.sheets.runs import Run
from lexicortex.study.context import StudyContext, map_participant_keys

MEMORY_PER_CONTRAST = 0.125
"""A contrast's surrogates take the memory of 64 volumes, about an eighth of two runs."""
DEFAULT_CONTRAST_COUNT = 10


def get_participant_runs(context: StudyContext, analysis: str, participant_key: str) -> list[Run]:
    """Return a participant's rows of the runs sheet of `analysis`, or raise InputError."""
    sheet = context.get_analysis(analysis, Glm).runs
    participant_ids = map_participant_keys(runs := context.get_runs(sheet))
    if participant_key not in participant_ids:
        raise InputError(
            f"analyses.{analysis}: the maps of {participant_key!r} are requested, but {sheet} has "
            f"no such participant. {format_suggestion(participant_key, participant_ids)}"
        )
    return runs[participant_ids[participant_key]]


def estimate_glm(context: StudyContext, job: JobDescription) -> Resources:
    """Return the resources to read the runs, plus memory for each contrast's surrogates."""
    analysis = job.wildcards["analysis"]
    runs = get_participant_runs(context, analysis, job.wildcards["participant"])
    resources = estimate_run_reading(runs)
    contrast_count = len(context.get_analysis(analysis, Glm).contrasts) or DEFAULT_CONTRAST_COUNT
    return replace(resources, memory=resources.memory * (1 + MEMORY_PER_CONTRAST * contrast_count))


def estimate_glm_group(context: StudyContext, job: JobDescription) -> Resources:
    """The surrogates are 95% of the inputs, and are read for one participant at a time."""
    sizes = [sum_file_sizes([path]) for path in job.inputs["fits"]]
    return Resources(1e9 + sum(sizes) / 4 + 8 * max(sizes), sum(sizes) / READ_RATE)
