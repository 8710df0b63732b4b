"""Resource estimators of the rules that compute features."""

from lexicortex.execution.resources import (
    CLUSTER_THREAD_COUNT,
    READ_RATE,
    JobDescription,
    Resources,
    estimate_reading,
    sum_file_sizes,
)
from lexicortex.study.context import StudyContext
from lexicortex.study.model_files import find_vector_model
from lexicortex.study.word_models import MetaModel

IN_MEMORY_SUFFIXES = (".bin", ".bin.gz", ".xlsx")
"""The formats of word vectors whose readers may hold the whole file in memory."""


def estimate_vectors(context: StudyContext, job: JobDescription) -> Resources:
    path = find_vector_model(context, job.wildcards["key"]).vectors.file
    size = sum_file_sizes([path])
    return Resources(3 * size if path.name.endswith(IN_MEMORY_SUFFIXES) else 0, size / READ_RATE)


def estimate_meta(context: StudyContext, job: JobDescription) -> Resources:
    """The shared words are at most those of the smallest file, at 4 bytes or more per value."""
    model = context.study.models[job.wildcards["model"]]
    assert isinstance(model, MetaModel)
    sizes = [sum_file_sizes([source.file]) for source in model.vectors]
    return Resources(min((6 + len(sizes)) * min(sizes), 14e9), 3 * sum(sizes) / READ_RATE)


def estimate_train(context: StudyContext, job: JobDescription) -> Resources:
    return estimate_network(job, 8e9, hours=24, safety_factor=1)


def estimate_embed(context: StudyContext, job: JobDescription) -> Resources:
    model = context.study.models[job.wildcards["model"]]
    if model.network:
        # A hub model's size is unknown until it is loaded. This fits 1.5 billion parameters.
        return estimate_network(job, 7e9, hours=1)
    return estimate_reading(job.inputs, model)


def estimate_network(
    job: JobDescription, memory: float, hours: int, safety_factor: int = 60
) -> Resources:
    """Estimate a job that runs a neural network on every core, with `memory` in bytes."""
    thread_count = job.core_count or CLUSTER_THREAD_COUNT
    return Resources(memory, 3600 * hours, thread_count, job.device == "cuda", safety_factor)
