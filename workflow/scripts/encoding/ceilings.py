"""Estimate the noise ceilings of an encoding analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.ceilings.estimation import estimate_noise_ceilings
from lexicortex.analyses.encoding.storage import group_cohorts, load_participants
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    selections: list[Path],
    stores: list[Path],
    ceilings: Path,
    sources: list[str],
    metrics: list[str],
    split: Split,
    seed: int,
) -> None:
    participants = load_participants(selections, stores)
    cohorts = group_cohorts(participants, load_stimuli(stimuli), split, seed)
    write_table(ceilings, estimate_noise_ceilings(cohorts, sources, metrics))


run_job(main)
