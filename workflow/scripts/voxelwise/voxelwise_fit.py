"""Fit one model's layers, or one joint set of models, to every participant."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.voxelwise.cohorts import fit_cohorts
from lexicortex.analyses.voxelwise.settings import FitSettings
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli


def main(
    responses: list[Path],
    features: list[Path],
    fits: Path,
    notes: Path,
    references: list[str],
    joint: tuple[str, int] | None,
    settings: FitSettings,
    seed: int,
    stimuli: Path | None = None,
) -> None:
    sheet = load_stimuli(stimuli) if stimuli else None
    feature_paths = {path.stem: path for path in features}
    messages = fit_cohorts(fits, responses, feature_paths, references, joint, sheet, settings, seed)
    write_json(notes, messages)


run_job(main)
