"""How an `mlp` analysis is divided into jobs, and their resource estimates."""

from itertools import batched

from lexicortex.analyses.mlp.settings import Mlp
from lexicortex.execution.resources import (
    READ_RATE,
    JobDescription,
    Resources,
    choose_thread_count,
    estimate_computation,
    sum_file_sizes,
)
from lexicortex.study.context import StudyContext
from lexicortex.study.references import get_fitted_references
from lexicortex.study.sizes import (
    count_folds,
    count_stimuli,
    get_feature_counts,
    get_selection_sizes,
)
from lexicortex.study.word_models import ComposedModel

DEFAULT_EPOCH_COUNT = 200
"""The assumed total of early stopping and retraining. A job that times out is retried with more."""


def get_participant_batches(context: StudyContext, analysis: str) -> dict[str, list[str]]:
    """Return the participant keys of each training job, by the first of them."""
    batch_size = context.get_analysis(analysis, Mlp).participants_per_job
    return {keys[0]: list(keys) for keys in batched(context.participants, batch_size, strict=False)}


def estimate_mlp(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate the training of one model's networks for one batch of participants."""
    analysis = job.wildcards["analysis"]
    settings = context.get_analysis(analysis, Mlp)
    stimulus_count, fold_count = count_stimuli(context), count_folds(context, settings)
    feature_counts = get_feature_counts(
        context, job.inputs["features"][0], [job.wildcards["model"]]
    )
    _, selection_sizes = get_selection_sizes(context, analysis, job.inputs["selections"])
    voxel_counts = [size / 8 / stimulus_count for size in selection_sizes]
    epoch_count = settings.epochs or DEFAULT_EPOCH_COUNT
    weight_count = settings.hidden * sum(
        voxel_count + feature_count
        for voxel_count in voxel_counts
        for feature_count in feature_counts
    )
    fit_count = fold_count * (settings.permutations + 1)
    flops = 6 * stimulus_count * weight_count * fit_count * epoch_count
    model_count = len(get_fitted_references(context, analysis))
    job_count = model_count * len(get_participant_batches(context, analysis))
    thread_count = choose_thread_count(job, job_count, fold_count, flops)
    column_count = max(voxel_counts) + sum(feature_counts)
    memory = (thread_count + 1) * column_count * 32 * (stimulus_count + settings.hidden)
    return estimate_computation(job, memory, flops, thread_count, safety_factor=30)


def estimate_mlp_summary(context: StudyContext, job: JobDescription) -> Resources:
    """Estimate a job that reads many inputs, but holds only one in memory at a time."""
    paths = dict.fromkeys(path for paths in job.inputs.values() for path in paths)
    max_size = max(sum_file_sizes([path]) for path in paths if path not in context.downloads)
    return Resources(1e9 + 4 * max_size, 2 * sum_file_sizes(paths) / READ_RATE)


def estimate_mlp_neighbours(context: StudyContext, job: JobDescription) -> Resources:
    """Add the time to stream the models' word vectors to `estimate_mlp_summary`."""
    names = get_fitted_references(context, job.wildcards["analysis"])
    models = (context.study.models[name] for name in names)
    paths = (model.vectors.file for model in models if isinstance(model, ComposedModel))
    size = sum_file_sizes(path for path in paths if not context.is_generated(path))
    resources = estimate_mlp_summary(context, job)
    return Resources(resources.memory, resources.seconds + 2 * size / READ_RATE)
