"""Compute the weights that predict each participant of a cohort from the others."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.stored_operators import write_cross_participant_weights
from lexicortex.compute import select_device
from lexicortex.cross_validation.design import make_design
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    selections: list[Path],
    weights: Path,
    split: Split,
    seed: int,
    stimulus_ids: list[str] | None,
    device: str,
) -> None:
    folds = make_design(load_stimuli(stimuli), split, seed, stimulus_ids).folds
    members = map(Selection.load, selections)
    write_cross_participant_weights(weights, members, folds, select_device(device))


run_job(main)
