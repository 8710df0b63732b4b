"""Read a file of word vectors, and keep the words of the stimuli."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.features.vectors.storage import read_stimulus_vectors, save_vectors
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.tables import Table


def main(stimuli: Path, vectors: Path, source: Table, aliases: list[str]) -> None:
    save_vectors(vectors, read_stimulus_vectors(source, load_stimuli(stimuli).texts, aliases))


run_job(main)
