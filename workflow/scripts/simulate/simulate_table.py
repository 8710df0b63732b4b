"""Write a simulated feature table."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.simulate.vectors import write_features


def main(stimuli: Path, features: Path, table: str, feature_count: int, seed: int) -> None:
    write_features(features, load_stimuli(stimuli), table, feature_count, seed)


run_job(main)
