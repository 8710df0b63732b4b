"""Resource estimates of the jobs that read recordings."""

from collections.abc import Sequence

from lexicortex.execution.resources import READ_RATE, JobDescription, Resources, sum_file_sizes
from lexicortex.sheets.runs import Run
from lexicortex.study.context import StudyContext

STREAMED_SUFFIXES = (".nii", ".nii.gz", ".img", ".hdr", ".HEAD", ".BRIK", ".BRIK.gz")
"""The formats that are read one volume at a time."""
MAX_RUN_BYTES = 9e9
"""The memory of two runs of the maximum accepted size."""


def estimate_store(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the rule `store` for ready-made betas, which loads one file at a time."""
    participant_id = context.participants[job.wildcards["participant"]]
    paths = [row.file for row in context.recordings[participant_id]]
    loaded_paths = {path for path in paths if not path.name.endswith(STREAMED_SUFFIXES)}
    max_file_size = max((sum_file_sizes([path]) for path in loaded_paths), default=0)
    return Resources(6 * max_file_size, sum_file_sizes(paths) / READ_RATE)


def estimate_beta_fitting(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the rule `store` for a study whose betas are fitted from runs."""
    assert context.study.first_level
    participant_id = context.participants[job.wildcards["participant"]]
    return estimate_run_reading(context.get_runs(context.study.first_level.runs)[participant_id])


def estimate_run_reading(runs: Sequence[Run]) -> Resources:
    """Estimate a job that holds one of `runs` in memory while it reads the next."""
    paths = [run.file for run in runs]
    memory = max(sum_file_sizes([path]) * (4 if path.suffix == ".nii" else 16) for path in paths)
    return Resources(min(memory, MAX_RUN_BYTES), sum_file_sizes(paths) / READ_RATE)
