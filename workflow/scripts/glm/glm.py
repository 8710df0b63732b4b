"""Fit one participant's contrasts, and write their maps."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.glm.fitting import fit_participant, write_participant_maps
from lexicortex.analyses.glm.settings import ModelSettings
from lexicortex.sheets.runs import Run


def main(maps: Path, fit: Path, runs: list[Run], settings: ModelSettings) -> None:
    participant_fit = fit_participant(runs, settings)
    write_participant_maps(maps, participant_fit, runs[0].file)
    participant_fit.save(fit)


run_job(main)
