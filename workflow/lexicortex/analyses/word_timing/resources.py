"""Resource estimates for the rules of a `word-timing` analysis, from their files' sizes."""

from collections import Counter
from itertools import chain

from lexicortex.analyses.word_timing.settings import WordTiming
from lexicortex.analyses.word_timing.subjects import get_subject_runs
from lexicortex.execution.checksums import find_paths
from lexicortex.execution.resources import READ_RATE, JobDescription, Resources, sum_file_sizes
from lexicortex.study.context import StudyContext

DECOMPRESSION_FACTOR = 4
"""The ratio of a run's memory to its file size, for compressed 16-bit values read as float32."""


def estimate_word_fit(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the memory of three copies of a run, and of sums as large as a run for each TR."""
    runs = get_subject_runs(context, job.wildcards["analysis"], job.wildcards["participant"])
    sizes = [sum_file_sizes([run.file]) for run in runs]
    max_run_count = max(Counter(run.session for run in runs).values())
    factor_count = len(_get_settings(context, job).downsample)
    tuning_memory = 1e7 * max_run_count * factor_count  # the sums that select the penalty
    memory = (3 + factor_count) * DECOMPRESSION_FACTOR * max(sizes) + tuning_memory
    return Resources(memory, 2 * sum(sizes) / READ_RATE)


def estimate_word_decode(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the memory of three copies of the fits at one TR."""
    size = sum_file_sizes(job.inputs["fits"])
    return Resources(3 * size / len(_get_settings(context, job).downsample), size / READ_RATE)


def estimate_word_tables(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate as for the figures, plus the time to stream the `semantics` file."""
    return _estimate_summary(job, sum_file_sizes(find_paths(_get_settings(context, job).semantics)))


def estimate_word_figures(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the memory of the decoding results and tables."""
    return _estimate_summary(job, 0)


def _estimate_summary(job: JobDescription, streamed_size: int) -> Resources:
    size = sum_file_sizes(chain.from_iterable(job.inputs.values()))
    return Resources(1e9 + 4 * min(size, 2e9), (size + streamed_size) / READ_RATE)


def _get_settings(context: StudyContext, job: JobDescription) -> WordTiming:
    return context.get_analysis(job.wildcards["analysis"], WordTiming)
