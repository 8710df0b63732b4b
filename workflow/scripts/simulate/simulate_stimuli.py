"""Write a simulated study's sentences."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.simulate.sentences import write_stimuli


def main(stimuli: Path, sentence_count: int, seed: int) -> None:
    write_stimuli(stimuli, sentence_count, seed)


run_job(main)
