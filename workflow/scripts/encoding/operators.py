"""Compute each fold's ridge operator for the layers of one model."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.stored_operators import write_operators
from lexicortex.compute import select_device
from lexicortex.cross_validation.design import make_design
from lexicortex.features.storage import load_layers
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    features: Path,
    operators: Path,
    references: list[str],
    split: Split,
    seed: int,
    stimulus_ids: list[str] | None,
    penalties: list[float],
    device: str,
) -> None:
    design = make_design(load_stimuli(stimuli), split, seed, stimulus_ids)
    layers = load_layers(features, references)
    write_operators(operators, layers, design, penalties, select_device(device))


run_job(main)
