"""The resources of the encoding rules, from the arrays that their jobs hold and multiply."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lexicortex.analyses.encoding.partition import list_permutation_blocks, list_permuted_references
from lexicortex.analyses.encoding.pattern_ridge.weightings import (
    MAX_MODEL_COUNT,
    get_max_weighting_count,
)
from lexicortex.analyses.encoding.settings import Encoding
from lexicortex.constants import DECODING, RANK, RSA, TWO_VS_TWO
from lexicortex.execution.resources import (
    FLOPS,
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

CACHE_BYTES = 1e9
"""The most that a job of `measure` caches of operators or similarity matrices."""


@dataclass(frozen=True)
class _ProblemSize:
    """The dimensions that all estimates use."""

    settings: Encoding
    stimulus_count: int
    fold_count: int
    target_count: int
    """The number of regions, summed over the job's participants."""
    selection_bytes: list[float]
    """The size of each of the job's selections."""

    @property
    def penalty_count(self) -> int:
        return len(self.settings.penalties)

    @property
    def total_bytes(self) -> float:
        return sum(self.selection_bytes)

    @property
    def max_bytes(self) -> float:
        return max(self.selection_bytes, default=0)

    @property
    def gram_bytes(self) -> float:
        """The bytes of all targets' Gram matrices in a fold, or of their patterns if smaller."""
        return min(8 * self.target_count * self.stimulus_count**2, 4 * self.total_bytes)

    @property
    def scaling_flops(self) -> float:
        """The operations that standardize and multiply the patterns in one fold."""
        return self.stimulus_count * self.total_bytes / 4

    def count_operator_rows(self, held_out_fraction: float) -> float:
        """Return the rows of a fold's operator. `held_out_fraction` applies except to `kfold`."""
        fraction = 2 / self.fold_count if self.settings.split == "kfold" else held_out_fraction
        return self.penalty_count * self.stimulus_count * fraction


def _get_problem_size(context: StudyContext, job: JobDescription) -> _ProblemSize:
    analysis = job.wildcards["analysis"]
    settings = context.get_analysis(analysis, Encoding)
    selection_paths = [*job.inputs.get("selections", []), *job.inputs.get("selection", [])]
    return _ProblemSize(
        settings,
        count_stimuli(context),
        count_folds(context, settings),
        *get_selection_sizes(context, analysis, selection_paths),
    )


def _list_feature_counts(context: StudyContext, references: Iterable[str]) -> list[int]:
    """Return the number of features of each layer that `references` stand for."""
    return [
        feature_count
        for name in references
        for feature_count in get_feature_counts(
            context, context.layout.get_features_path(name), [name]
        )
    ]


def _list_fitted_feature_counts(context: StudyContext, job: JobDescription) -> list[int]:
    model_references = get_fitted_references(context, job.wildcards["analysis"]).values()
    return _list_feature_counts(context, (name for names in model_references for name in names))


def estimate_operators(context: StudyContext, job: JobDescription) -> Resources:
    model_references = get_fitted_references(context, job.wildcards["analysis"])
    return _estimate_rank_job(
        job,
        _get_problem_size(context, job),
        feature_counts=_list_feature_counts(context, model_references[job.wildcards["model"]]),
        job_count=len(model_references),
        safety_factor=15,
    )


def estimate_cross_participant(context: StudyContext, job: JobDescription) -> Resources:
    size = _get_problem_size(context, job)
    return _estimate_rank_job(
        job,
        size,
        extra_fold_flops=10 * size.target_count * size.stimulus_count**3,
        extra_bytes=8 * size.target_count * size.stimulus_count**2,
        safety_factor=40,
    )


def estimate_crossval(context: StudyContext, job: JobDescription) -> Resources:
    size, operator_paths = _get_problem_size(context, job), job.inputs["operators"]
    if all(path.is_file() for path in operator_paths):
        fold_value_count = sum_file_sizes(operator_paths) / 8 / size.fold_count
    else:
        layer_count = len(_list_fitted_feature_counts(context, job))
        fold_value_count = layer_count * size.count_operator_rows(1 / 2) * size.stimulus_count / 10
    return _estimate_rank_job(
        job,
        size,
        extra_fold_flops=2 * size.target_count * size.stimulus_count * fold_value_count,
        job_count=len(context.participants),
        safety_factor=12,
    )


def estimate_permute(context: StudyContext, job: JobDescription) -> Resources:
    size, wildcards = _get_problem_size(context, job), job.wildcards
    model_count = len(list_permuted_references(context, wildcards["analysis"]))
    return _estimate_rank_job(
        job,
        size,
        feature_counts=_list_feature_counts(context, [wildcards["reference"]]),
        fit_count=int(wildcards["last"]) - int(wildcards["first"]) + 1,
        min_operator_bytes=3e8,
        job_count=model_count * len(list_permutation_blocks(size.settings)),
        safety_factor=120,
    )


def _estimate_rank_job(
    job: JobDescription,
    size: _ProblemSize,
    *,
    feature_counts: Sequence[int] = (),
    fit_count: int = 1,
    extra_fold_flops: float = 0,
    extra_bytes: float = 0,
    min_operator_bytes: float = 0,
    job_count: int = 1,
    safety_factor: float,
) -> Resources:
    """Estimate a job that fits each layer `fit_count` times, and applies it to every target.

    Each rule's `safety_factor` was measured on the paper-sized study.
    """
    stimulus_count, penalty_count = size.stimulus_count, size.penalty_count
    # The operator of leave-one-out is as large as if half the stimuli were held out.
    row_count = size.count_operator_rows(1 / 2)
    solve_flops = sum(
        stimulus_count**2 * feature_count + 3 * penalty_count * stimulus_count**3
        for feature_count in feature_counts
    )
    apply_flops = 2 * size.target_count * len(feature_counts) * row_count * stimulus_count**2
    fold_flops = fit_count * (solve_flops + apply_flops) + size.scaling_flops + extra_fold_flops
    flops = size.fold_count * fold_flops
    thread_count = choose_thread_count(job, max(job_count, 1), size.fold_count, flops)

    max_feature_count = max(feature_counts, default=0)
    feature_bytes = 32 * stimulus_count * max_feature_count
    solver_bytes = feature_bytes + 24 * penalty_count * min(max_feature_count, stimulus_count) ** 2
    operator_bytes = max(32 * row_count * stimulus_count, min_operator_bytes)
    thread_bytes = solver_bytes + operator_bytes + 3 * size.max_bytes + size.gram_bytes
    memory = 2 * size.total_bytes + feature_bytes + extra_bytes + thread_count * thread_bytes
    return estimate_computation(job, memory, flops, thread_count, safety_factor)


def estimate_joint(context: StudyContext, job: JobDescription) -> Resources:
    size = _get_problem_size(context, job)
    stimulus_count, penalty_count = size.stimulus_count, size.penalty_count
    feature_counts = _list_feature_counts(context, size.settings.joint[job.wildcards["name"]])
    weighting_count = get_max_weighting_count(min(len(feature_counts), MAX_MODEL_COUNT))
    # With sentences, a fold validates on about a tenth of the stimuli.
    row_count = size.count_operator_rows(1 / 8)
    weighting_flops = stimulus_count**2 * (
        5 * penalty_count * stimulus_count + 2 * size.target_count * row_count
    )
    kernel_flops = stimulus_count**2 * sum(feature_counts)
    flops = size.fold_count * (
        kernel_flops + weighting_count * weighting_flops + size.scaling_flops
    )
    thread_count = choose_thread_count(job, 1, size.fold_count, flops)

    kernel_bytes = 8 * stimulus_count**2 * (2 * len(feature_counts) + 4)
    is_leave_one_out = stimulus_count < 20 * size.fold_count
    operator_bytes = 2e8 + 8 * stimulus_count * (
        4 * row_count + is_leave_one_out * 5 * penalty_count * stimulus_count
    )
    score_bytes = 32 * size.target_count * weighting_count * stimulus_count / size.fold_count
    pattern_bytes = size.gram_bytes + 3 * size.total_bytes / len(size.selection_bytes)
    feature_bytes = 8 * stimulus_count * max(feature_counts, default=0)
    thread_bytes = feature_bytes + kernel_bytes + operator_bytes + score_bytes + pattern_bytes
    shared_bytes = 2 * size.total_bytes + 32 * stimulus_count * sum(feature_counts)
    memory = shared_bytes + thread_count * thread_bytes
    return estimate_computation(job, memory, flops, thread_count, safety_factor=30)


def estimate_ceilings(context: StudyContext, job: JobDescription) -> Resources:
    size = _get_problem_size(context, job)
    stimulus_count = size.stimulus_count
    covariance_bytes = 32 * len(context.participants) * stimulus_count**2
    flops = stimulus_count * size.total_bytes + 30 * size.target_count * stimulus_count**3
    return Resources(
        size.total_bytes + 20 * size.max_bytes + covariance_bytes,
        sum_file_sizes(job.inputs["stores"]) / READ_RATE + flops / FLOPS,
    )


def estimate_best_layer(context: StudyContext, job: JobDescription) -> Resources:
    feature_counts = _list_feature_counts(context, [job.wildcards["model"]])
    size = _get_problem_size(context, job)
    return _estimate_metric_job(job, size, RANK, feature_counts, len(feature_counts))


def estimate_measure(context: StudyContext, job: JobDescription) -> Resources:
    size = _get_problem_size(context, job)
    feature_counts = _list_fitted_feature_counts(context, job)
    permuted_references = list_permuted_references(context, job.wildcards["analysis"])
    permuted_layer_count = len(_list_feature_counts(context, permuted_references))
    fit_count = len(feature_counts) + permuted_layer_count * size.settings.permutations
    return _estimate_metric_job(job, size, job.wildcards["metric"], feature_counts, fit_count)


def _estimate_metric_job(
    job: JobDescription, size: _ProblemSize, metric: str, feature_counts: list[int], fit_count: int
) -> Resources:
    """Estimate a job that holds all its layers at once, and scores `fit_count` fits by `metric`."""
    settings, stimulus_count, target_count = size.settings, size.stimulus_count, size.target_count
    column_count = sum(feature_counts) + target_count * len(feature_counts)
    memory = 2 * size.total_bytes + stimulus_count * (32 * column_count + 8 * fit_count)
    if metric == RSA:
        correlation_flops = fit_count * (target_count + 50) * stimulus_count**2
        seconds = (stimulus_count * size.total_bytes + correlation_flops) / FLOPS
        return Resources(memory + CACHE_BYTES + 100 * stimulus_count**2, seconds)

    fold_count = size.fold_count
    if metric == TWO_VS_TWO and settings.split != "kfold":
        pair_count = settings.pairs or max(2016, 2 * stimulus_count)
        fold_count = min(pair_count, stimulus_count**2 // 2 + 1)
        # Every fold rates every voxel, which has 4 bytes for each stimulus and repeat.
        min_repeat_count = 1 if settings.voxels == "all" else 2
        store_bytes = max(sum_file_sizes([path]) for path in job.inputs["stores"])
        voxel_count = store_bytes / (4 * stimulus_count * min_repeat_count)
        mask_bytes = size.total_bytes / (8 * stimulus_count)
        memory += fold_count * (24 * voxel_count + 8 * stimulus_count + mask_bytes)
    row_count = size.count_operator_rows(1 / 4)
    solve_count = target_count if metric == DECODING else fit_count
    kernel_flops = fit_count * stimulus_count**2 * max(feature_counts, default=0)
    solve_flops = 5 * solve_count * size.penalty_count * stimulus_count**3
    apply_flops = 2 * fit_count * target_count * row_count * stimulus_count**2
    flops = fold_count * (kernel_flops + solve_flops + apply_flops + size.scaling_flops)
    thread_count = choose_thread_count(job, 1, fold_count, flops)

    score_bytes = 32 * fit_count * target_count * stimulus_count / fold_count
    operator_bytes = 8 * stimulus_count * (4 * row_count + 5 * size.penalty_count * stimulus_count)
    thread_bytes = size.gram_bytes + 3 * size.max_bytes + score_bytes + operator_bytes
    thread_bytes += CACHE_BYTES / 2 * (metric == DECODING)
    memory += thread_count * thread_bytes + CACHE_BYTES * (metric == TWO_VS_TWO)
    return estimate_computation(job, memory, flops, thread_count, safety_factor=30)
