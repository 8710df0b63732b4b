"""Write a simulated vector for each word of the stimuli."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.simulate.vectors import write_vectors


def main(stimuli: Path, vectors: Path, dimensions: int, seed: int) -> None:
    write_vectors(vectors, load_stimuli(stimuli).texts, dimensions, seed)


run_job(main)
