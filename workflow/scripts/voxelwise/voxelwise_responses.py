"""Standardize a batch of participants' betas or time series, and locate their regions."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.voxelwise.responses import ResponseSource, write_responses
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.first_level import Drift


def main(
    responses: Path,
    shapes: Path,
    sources: list[ResponseSource],
    allow_missing: bool,
    drift: Drift,
    stimuli: Path | None = None,
) -> None:
    sheet = load_stimuli(stimuli) if stimuli else None
    write_json(shapes, write_responses(responses, sources, sheet, allow_missing, drift))


run_job(main)
