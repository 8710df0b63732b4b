"""Select one participant's voxels in each region and fold.

The script is not named after its rule, since it would shadow the standard module `select`.
"""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.cross_validation.design import make_design, match_stimuli
from lexicortex.cross_validation.region_selection import build_selection
from lexicortex.recordings.store import open_store
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.regions import RegionSet
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    store: Path,
    selection: Path,
    participant_id: str,
    split: Split,
    seed: int,
    allow_missing: bool,
    region_sets: dict[str, RegionSet],
    voxel_limit: int | None,
) -> None:
    sheet = load_stimuli(stimuli)
    with open_store(store) as recordings:
        match_stimuli(sheet, recordings.stimuli, f"Participant {participant_id!r}", allow_missing)
        folds = make_design(sheet, split, seed, recordings.stimuli).folds
        build_selection(participant_id, recordings, region_sets, folds, voxel_limit).save(selection)


run_job(main)
