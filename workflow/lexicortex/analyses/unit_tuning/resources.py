"""Resource estimates of the `unit-tuning` rules."""

from lexicortex.analyses.unit_tuning.settings import UnitTuning
from lexicortex.execution.checksums import find_paths
from lexicortex.execution.resources import READ_RATE, JobDescription, Resources, sum_file_sizes
from lexicortex.study.context import StudyContext


def estimate_unit_read(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate from the files' size, with a cap since an NWB file may be mostly raw voltages."""
    settings = context.get_analysis(job.wildcards["analysis"], UnitTuning)
    size = sum_file_sizes(find_paths(settings.get_source()))
    return Resources(min(12 * size, 16e9), min(10 * size / READ_RATE, 3600))


def estimate_unit_decode(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate decoding or a block of permutations. File size is a proxy for units × trials."""
    size = sum_file_sizes(job.inputs["spikes"])
    return Resources(1e9 + 4 * size, 1200 + 200 * size / READ_RATE, safety_factor=500)
