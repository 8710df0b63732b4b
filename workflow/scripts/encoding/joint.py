"""Fit one set of models together, and without each of them."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.steps import run_joint_set
from lexicortex.analyses.encoding.storage import (
    group_cohorts,
    load_participants,
    load_referenced_layers,
    save_participant_scores,
)
from lexicortex.compute import select_device
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    features: list[Path],
    selections: list[Path],
    scores: list[Path],
    name: str,
    references: list[str],
    split: Split,
    seed: int,
    penalties: list[float],
    device: str,
) -> None:
    participants = load_participants(selections)
    results = run_joint_set(
        group_cohorts(participants, load_stimuli(stimuli), split, seed),
        name,
        load_referenced_layers(features, references),
        penalties=penalties,
        device=select_device(device),
    )
    save_participant_scores(scores, participants, results)


run_job(main)
