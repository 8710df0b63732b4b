"""Runs a study through Snakemake, and measures the time and memory of each rule."""

import re
import subprocess
import sys
import time
from dataclasses import dataclass

import yaml

from benchmarks.peers import CORES
from lexicortex.config import build_context
from lexicortex.cross_validation.design import make_design
from lexicortex.sheets.stimuli import read_stimuli
from tests.workflow.running import CHECKOUT

ENGINE_RULES = ("operators", "cross_participant", "crossval", "permute")
SUCCESS_PATTERN = re.compile(r"Done in ([\d.]+) s, with ([\d.]+) s of CPU and at most (\d+) MB")


@dataclass
class Run:
    seconds: float
    stages: dict
    """By rule: each job's seconds, CPU seconds and MB."""

    @property
    def memory(self):
        return max(job[2] for jobs in self.stages.values() for job in jobs)

    @property
    def engine_seconds(self):
        """The engine's part of the wall time: its jobs' CPU time, over the cores."""
        return sum(job[1] for rule in ENGINE_RULES for job in self.stages.get(rule, [])) / CORES


def run_snakemake(directory, *targets):
    command = [sys.executable, "-m", "snakemake", *targets, "--cores", str(CORES)]
    command += ["--snakefile", CHECKOUT / "Snakefile", "--configfile", "study.yaml"]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stdout + process.stderr)


def run_study(directory, study):
    """Time a study from recordings and features on disk to its report."""
    (directory / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    layout = build_context(study).layout
    input_paths = [layout.get_features_path(model) for model in study["models"]]
    run_snakemake(
        directory,
        *input_paths,
        *([layout.simulated / "recordings.tsv"] if "simulate" in study else []),
    )
    logs = directory / layout.root / "logs"
    existing_logs = set(logs.rglob("*.log"))
    start = time.perf_counter()
    run_snakemake(directory)
    seconds, stages = time.perf_counter() - start, {}
    for log in sorted(
        set(logs.rglob("*.log")) - existing_logs, key=lambda path: path.stat().st_mtime
    ):
        parts = log.relative_to(logs).with_suffix("").parts
        rule = parts[1] if parts[0] in study["analyses"] else parts[0]
        stages.setdefault(rule, []).append(
            tuple(map(float, SUCCESS_PATTERN.search(log.read_text()).groups()))
        )
    return Run(seconds, stages)


def make_study_folds(directory, study, analysis):
    context = build_context(study)
    split = context.study.analyses[analysis].get_split_settings()
    return make_design(
        read_stimuli(directory / context.stimuli), split, context.study.seed, None
    ).folds
