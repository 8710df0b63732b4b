"""`lexicortex check`: validate a study, and estimate its jobs, time and memory."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from lexicortex.cli.launcher import build_command, get_memory_mb
from lexicortex.errors import InputError
from lexicortex.execution.resources import BASE_MB

STARTUP_SECONDS = 1
"""The seconds that it takes to start a job and load its libraries."""
JOB_PATTERN = re.compile(r"^(?:local)?rule (\w+):\n((?: .*\n)+)", re.MULTILINE)


@dataclass(frozen=True)
class PendingJob:
    rule: str
    threads: int
    seconds: int
    """The estimated run time, excluding start-up."""
    mem_mb: int
    sized: bool
    """Whether the files that give its size exist."""


def list_pending_jobs(study: Path, cores: int) -> list[PendingJob]:
    """Parse the jobs that a Snakemake dry run of `study` lists."""
    options = ["--dry-run", "--cores", str(cores), "--configfile", str(study)]
    process = subprocess.run(build_command(options), capture_output=True, text=True, check=False)
    if process.returncode:
        raise InputError(process.stderr.strip().removeprefix("Error: ") or process.stdout)
    jobs = []
    for rule, lines in JOB_PATTERN.findall(process.stdout + process.stderr):
        fields = dict(re.findall(r"^ +(\w+): (.*)", lines, re.MULTILINE))
        resources = {key: int(n) for key, n in re.findall(r"(\w+)=(\d+)\b", fields["resources"])}
        missing = [path for path in fields.get("input", "").split(", ") if not Path(path).exists()]
        if "output" in fields:
            work_seconds, memory = resources.get("work_s", 0), resources.get("mem_mb", BASE_MB)
            sized = not missing or "work_s" not in resources
            jobs.append(
                PendingJob(rule, int(fields.get("threads", 1)), work_seconds, memory, sized)
            )
    return jobs


def describe_estimate(jobs: Sequence[PendingJob], cores: int, memory_mb: float) -> Iterator[str]:
    """Yield lines on the count, run time and memory of `jobs` on this many `cores`."""
    if not jobs:
        yield "Jobs: none. The results are up to date."
        return
    counts = ", ".join(f"{rule} {n}" for rule, n in Counter(job.rule for job in jobs).items())
    yield f"Jobs: {len(jobs)} ({counts})."

    parallel_seconds = sum(STARTUP_SECONDS + job.seconds * job.threads for job in jobs) / cores
    longest = max(jobs, key=lambda job: job.seconds)
    time = _format_duration(max(parallel_seconds, STARTUP_SECONDS + longest.seconds))
    longest_note = f" (longest job: {longest.rule})" * (longest.seconds > 10)
    yield f"Time on {cores} core(s): roughly {time}{longest_note}."

    largest = max(jobs, key=lambda job: job.mem_mb)
    memory_warning = " That may not be enough." * (largest.mem_mb > memory_mb)
    yield (
        f"Memory: {largest.mem_mb / 1000:.1f} GB is set aside for the largest job "
        f"({largest.rule}). This machine has {memory_mb / 1000:.0f} GB.{memory_warning}"
    )
    if unsized_count := sum(not job.sized for job in jobs):
        yield (
            f"The size of {unsized_count} job(s) is guessed, since their inputs have yet to be "
            "made. For closer figures, check again during the run."
        )


def _format_duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def check(
    study: Annotated[Path, typer.Argument(help="The study file.")],
    cores: Annotated[
        int | None, typer.Option(min=1, help="Estimate for this many cores, not this machine's.")
    ] = None,
) -> None:
    """Check a study's settings and input files, and estimate its jobs, time and memory."""
    from lexicortex.config import build_context, read_config
    from lexicortex.validation.study import check_study

    for line in check_study(build_context(read_config(study), str(study))):
        typer.echo(line)
    cores = cores or os.cpu_count() or 1
    lines = describe_estimate(list_pending_jobs(study, cores), cores, get_memory_mb())
    typer.echo("\n".join(["", *lines, "", "No problems found."]))
