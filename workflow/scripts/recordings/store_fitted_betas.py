"""Fit a beta to each presentation in one participant's runs, and store the betas."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.design.beta_store import write_beta_store
from lexicortex.sheets.runs import Run
from lexicortex.study.first_level import Drift, Hrf


def main(store: Path, runs: list[Run], hrf: Hrf, drift: Drift, equalise: bool) -> None:
    write_beta_store(store, runs, hrf, drift, equalise)


run_job(main)
