"""Write the sheet that lists the simulated runs."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.runs import Run
from lexicortex.sheets.writing import write_runs_sheet


def main(sheet: Path, runs: list[Run]) -> None:
    write_runs_sheet(sheet, runs)


run_job(main)
