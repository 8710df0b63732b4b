"""Resource estimators of the voxelwise rules."""

from math import ceil

from lexicortex.analyses.voxelwise.job_inputs import (
    batch_participants,
    get_fit_feature_paths,
    get_fit_references,
    get_references_by_model,
    get_runs,
)
from lexicortex.analyses.voxelwise.settings import CHANCE_SHIFT_COUNT, DELAY_SECONDS, Voxelwise
from lexicortex.execution.checksums import find_paths
from lexicortex.execution.resources import (
    CLUSTER_THREAD_COUNT,
    FLOPS,
    READ_RATE,
    JobDescription,
    Resources,
    sum_file_sizes,
)
from lexicortex.features.resources import estimate_network
from lexicortex.io.files import read_json
from lexicortex.study.context import StudyContext
from lexicortex.study.sizes import count_stimuli, get_feature_counts, get_store_shape


def estimate_voxelwise_responses(context: StudyContext, job: JobDescription) -> Resources:
    """One run is in memory at a time. In float32, a compressed image is several times its file."""
    analysis = job.wildcards["analysis"]
    runs = get_runs(context, analysis)
    participant_ids = batch_participants(context, analysis)[job.wildcards["batch"]].values()
    sizes = [sum_file_sizes([run.file]) for name in participant_ids for run in runs.get(name, [])]
    total_size = sum(sizes) or sum_file_sizes(find_paths(job.inputs))
    return Resources(min(8 * max(sizes, default=0), 5e9), total_size / READ_RATE)


def estimate_voxelwise_words(context: StudyContext, job: JobDescription) -> Resources:
    model = context.study.models[job.wildcards["model"]]
    if model.network:
        return estimate_network(job, 9e9, hours=4, safety_factor=20)
    size = sum_file_sizes(find_paths([job.inputs, model]))
    return Resources(1e9 + min(3 * size, 8e9), size / READ_RATE)


def estimate_voxelwise_fit(context: StudyContext, job: JobDescription) -> Resources:
    analysis, fit_name = job.wildcards["analysis"], job.wildcards["model"]
    settings = context.get_analysis(analysis, Voxelwise)
    references = get_fit_references(context, analysis, fit_name)
    row_count, column_count = _estimate_target_shape(context, job, settings)
    feature_counts = [
        get_feature_counts(context, path, [model])
        for model, path in get_fit_feature_paths(context, analysis, fit_name).items()
    ]
    combine = sum if any(reference.endswith(".all") for reference in references) else max
    regressor_count = sum(combine(counts) for counts in feature_counts)
    regressor_count *= len(settings.delays or DELAY_SECONDS) if settings.runs else 1
    kernel_count = 2 * len(feature_counts[0])
    if fit_name in settings.joint:
        kernel_count = (len(references) + 1) * (settings.mixtures + 1)
    gram_size, penalty_count = min(row_count, regressor_count), len(settings.penalties)
    flops = kernel_count * row_count * (gram_size + 20)
    flops *= 8 * penalty_count * (column_count + gram_size) + 20 * regressor_count

    thread_count = 1
    if flops > 20 * FLOPS:
        job_count = len(get_references_by_model(context, analysis)) + len(settings.joint)
        thread_count = ceil(job.core_count / job_count) if job.core_count else CLUSTER_THREAD_COUNT
        thread_count = min(thread_count, 2 * settings.folds)
    thread_bytes = 4 * row_count * (3 * regressor_count + (4 + penalty_count) * gram_size + 8192)
    score_bytes = 4 * column_count * settings.folds * (penalty_count + 12 * (len(references) + 2))
    score_bytes += 4 * column_count * 32 * (thread_count + 2)  # `bin_totals`
    feature_bytes = 8 * row_count * regressor_count + 2 * sum_file_sizes(job.inputs["features"])
    memory = 4e8 + thread_count * thread_bytes + score_bytes + feature_bytes
    return Resources(memory, flops / FLOPS / thread_count, thread_count)


def estimate_voxelwise_results(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate a job that reads every fit: `voxelwise_results` or `voxelwise_figures`."""
    size = sum_file_sizes(job.inputs["fits"])
    return Resources(1e9 + 2 * size, 10 * size / READ_RATE)


def _estimate_target_shape(
    context: StudyContext, job: JobDescription, settings: Voxelwise
) -> tuple[int, int]:
    """Return the maximum row count of a participant, and the column count of all together."""
    shapes = [shape for path in job.inputs["shapes"] if path.is_file() for shape in read_json(path)]
    if not (shapes or settings.runs):
        shapes = [
            (count_stimuli(context), int(get_store_shape(context, key)[1]))
            for key in context.participants
        ]
    sample_size = settings.null_voxels or 200
    permutation_count = settings.permutations or CHANCE_SHIFT_COUNT * bool(settings.runs)
    column_count = sum(
        channel_count + permutation_count * min(channel_count, 3 * sample_size)
        for _, channel_count in shapes
    )
    return max((row_count for row_count, _ in shapes), default=0), column_count
