"""Score every model on one participant."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.storage import save_scores
from lexicortex.analyses.encoding.stored_operators import apply_operators
from lexicortex.compute import select_device
from lexicortex.cross_validation.design import make_design
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    selection: Path,
    operators: list[Path],
    scores: Path,
    split: Split,
    seed: int,
    penalty_count: int,
    semipartial_sets: dict[str, list[str]],
    device: str,
    weights: Path | None = None,
) -> None:
    selected_voxels = Selection.load(selection)
    results, notes = apply_operators(
        selected_voxels,
        make_design(load_stimuli(stimuli), split, seed, selected_voxels.stimuli).folds,
        operators,
        weights,
        penalty_count=penalty_count,
        semipartial_sets=semipartial_sets,
        device=select_device(device),
    )
    save_scores(scores, results, notes)


run_job(main)
