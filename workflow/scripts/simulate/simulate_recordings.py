"""Write the sheet that lists the simulated betas."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.writing import write_recordings


def main(sheet: Path, recordings: dict[str, list[Recording]]) -> None:
    write_recordings(sheet, recordings)


run_job(main)
