"""Mask one participant's ready-made betas, and store them."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.recordings.store import write_store
from lexicortex.sheets.recordings import Recording


def main(store: Path, rows: list[Recording]) -> None:
    write_store(store, rows)


run_job(main)
