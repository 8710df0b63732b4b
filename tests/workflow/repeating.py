"""Killing a run and resuming it, for any study.

`python -m tests.workflow.repeating STUDY` compares a clean run of a study file with one that is
killed three times. The study must be simulated, or name its files by absolute paths.
"""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lexicortex.config import read_config
from tests.workflow.running import build_snakemake_command, run_snakemake


def read_result_files(directory):
    """Return the bytes of every table, report and partially written store, by path."""
    paths = (p for p in directory.glob("results/**/*") if p.is_file() and "logs" not in p.parts)
    result_paths = (
        p for p in paths if re.search(r"\.(tsv|tsv\.gz|html)$|^\.partial-.*\.h5$", p.name)
    )
    return {path.relative_to(directory): path.read_bytes() for path in result_paths}


def list_differing_files(first_directory, second_directory):
    first, second = read_result_files(first_directory), read_result_files(second_directory)
    assert any(path.name == "tests.tsv" for path in first)
    return [path for path in sorted({*first, *second}) if first.get(path) != second.get(path)]


def run_with_kills(directory, study, kills=3):
    """Kill the run at even steps through its jobs, while it writes if it can, and finish it."""
    for divisor in range(kills + 1, 1, -1):
        arguments = build_snakemake_command(directory, study, "--rerun-incomplete")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(arguments, cwd=directory, start_new_session=True, **pipes) as run:
            steps = (re.match(r"(\d+) of (\d+) steps", line) for line in run.stdout)
            assert any(int(step[1]) >= int(step[2]) / divisor for step in steps if step)
            _wait_for_partial_file(directory)
            assert run.poll() is None, "the run ended before it could be killed"
            os.killpg(run.pid, signal.SIGKILL)
        run_snakemake(directory, study, "--unlock")
    run_snakemake(directory, study, "--rerun-incomplete")


def _wait_for_partial_file(directory, timeout=2):
    existing_paths, deadline = (
        set(directory.glob("results/**/.partial-*")),
        time.monotonic() + timeout,
    )
    while time.monotonic() < deadline:
        paths = (
            Path(top, name) for top, _, names in os.walk(directory / "results") for name in names
        )
        if any(path.name.startswith(".partial-") and path not in existing_paths for path in paths):
            return
        time.sleep(0.002)


if __name__ == "__main__":
    settings = read_config(Path(sys.argv[1]))
    with TemporaryDirectory() as clean, TemporaryDirectory() as killed:
        run_snakemake(Path(clean), settings)
        run_with_kills(Path(killed), settings)
        print(len(read_result_files(Path(clean))), "files were compared.")
        sys.exit("\n".join(map(str, list_differing_files(Path(clean), Path(killed)))) or None)
