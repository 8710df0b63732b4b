"""The threads, memory and time that a job requests, from the size of its problem.

Snakemake asks again just before it starts a job, when the files that give the sizes exist.
Memory is estimated from the arrays that a job holds, and time from its arithmetic on a slow core.
"""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from lexicortex.execution.checksums import find_paths, list_files

BASE_MB = 1200
"""Python, its libraries and fixed-size buffers."""
CUDA_MB = 3000
BASE_MINUTES = 10
FLOPS = 5e9
READ_RATE = 1e7
"""Bytes per second, for compressed files on a busy file system."""
CLUSTER_THREAD_COUNT = 4


@dataclass(frozen=True)
class JobDescription:
    """What a resource estimator knows of a job."""

    wildcards: Mapping[str, str]
    inputs: Mapping[str, list[Path]]
    """The rule's named inputs, which may not exist yet."""
    core_count: int | None
    """The cores that jobs share on this machine, or None on a cluster."""
    device: str
    """The study's `device` setting."""


@dataclass(frozen=True)
class Resources:
    memory: float = 0
    """Bytes beyond `BASE_MB`."""
    seconds: float = 0
    threads: int = 1
    gpu: bool = False
    safety_factor: float = 20
    """The ratio of `seconds` to the time that such a job was measured to take."""

    @property
    def work_s(self) -> int:
        """The seconds that the job is expected to take, once it has started."""
        return round(self.seconds / self.safety_factor)

    @property
    def mem_mb(self) -> int:
        return BASE_MB + CUDA_MB * self.gpu + ceil(self.memory / 1e6)

    @property
    def runtime(self) -> int:
        return BASE_MINUTES + ceil(self.seconds / 60)


def estimate_reading(*files: object) -> Resources:
    """Estimate a job that holds all of `files` in memory: paths, or settings that contain them."""
    size = sum_file_sizes(find_paths(files))
    return Resources(1e9 + 4 * size, size / READ_RATE)


def estimate_computation(
    job: JobDescription, memory: float, flops: float, threads: int, safety_factor: float
) -> Resources:
    """Estimate a job whose time is that of `flops` operations on the study's device."""
    return Resources(memory, flops / FLOPS / threads, threads, job.device == "cuda", safety_factor)


def choose_thread_count(job: JobDescription, job_count: int, fold_count: int, flops: float) -> int:
    """Return enough threads for `job_count` jobs of one rule to occupy all cores."""
    if job.core_count is None:
        return min(CLUSTER_THREAD_COUNT, fold_count) if flops > 60 * FLOPS else 1
    if job.device != "cpu" and shutil.which("nvidia-smi"):
        return ceil(job.core_count / 4)  # so that at most four jobs share the GPU's memory
    return min(ceil(job.core_count / job_count), fold_count)


def sum_file_sizes(paths: Iterable[Path]) -> int:
    """Return the bytes of those of `paths` that exist, with directories and companion files."""
    return sum(file.stat().st_size for path in dict.fromkeys(paths) for file in list_files(path))
