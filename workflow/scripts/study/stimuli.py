"""Read the stimuli sheet, and save it in the form that all later jobs load."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.stimuli import read_stimuli, save_stimuli


def main(sheet: Path, stimuli: Path) -> None:
    save_stimuli(stimuli, read_stimuli(sheet))


run_job(main)
