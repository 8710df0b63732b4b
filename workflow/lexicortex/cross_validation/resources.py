"""The resources of voxel selection."""

from lexicortex.execution.resources import FLOPS, JobDescription, Resources
from lexicortex.study.context import StudyContext
from lexicortex.study.sizes import count_folds, count_stimuli, get_store_shape
from lexicortex.study.split import Split


def estimate_select(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate a job of the rule `select`, which computes each voxel's stability in each fold."""
    split = context.study.analyses[job.wildcards["analysis"]].extract_section(Split)
    stimulus_count, fold_count = count_stimuli(context), count_folds(context, split)
    repeat_count, voxel_count = get_store_shape(context, job.wildcards["participant"])
    flops = fold_count * stimulus_count * repeat_count**2 * voxel_count
    return Resources(32 * (stimulus_count + fold_count) * voxel_count, flops / FLOPS)
