"""Running the workflow from tests."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).resolve().parents[2]


def run_lexicortex(directory, *arguments):
    command = [sys.executable, "-c", "from lexicortex.cli.main import main; main()", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True)


def build_snakemake_command(directory, study, *options):
    """The command that runs a study (a dict, or None for the demo) in `directory`."""
    arguments = [sys.executable, "-m", "snakemake", *options, "--cores", "2"]
    arguments += ["--snakefile", str(CHECKOUT / "Snakefile")]
    if study is not None:
        (directory / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
        arguments += ["--configfile", "study.yaml"]
    return arguments


def run_snakemake(directory, study, *options, env=None, ok=True):
    """Run a study, assert that it succeeds (or fails, unless `ok`), and return its output."""
    arguments = build_snakemake_command(directory, study, *options)
    process = subprocess.run(arguments, cwd=directory, env=env, capture_output=True, text=True)
    output = process.stdout + process.stderr
    assert (process.returncode == 0) == ok, output
    return output


def count_jobs_by_rule(directory, study, env=None):
    """Return the number of jobs of each rule that a dry run lists."""
    output = run_snakemake(directory, study, "--dry-run", env=env)
    jobs = Counter(re.findall(r"^(?:local)?rule (\w+):$", output, re.MULTILINE))
    del jobs["all"], jobs["results"]
    return dict(jobs)
