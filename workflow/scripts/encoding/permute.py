"""Refit one model under a block of permutations, for all participants."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.steps import compute_rank_nulls
from lexicortex.analyses.encoding.storage import group_cohorts, load_participants, save_nulls
from lexicortex.compute import select_device
from lexicortex.features.storage import load_layers
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    features: Path,
    selections: list[Path],
    nulls: Path,
    reference: str,
    first: int,
    last: int,
    split: Split,
    seed: int,
    penalties: list[float],
    device: str,
) -> None:
    block = compute_rank_nulls(
        group_cohorts(load_participants(selections), load_stimuli(stimuli), split, seed),
        load_layers(features, [reference]),
        penalties=penalties,
        permutation_indices=range(first, last + 1),
        seed=seed,
        device=select_device(device),
    )
    save_nulls(nulls, block)


run_job(main)
