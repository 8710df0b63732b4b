"""Fit both word models to each session of a participant in one condition."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.word_timing.on_files import fit_run_files
from lexicortex.sheets.runs import Run


def main(
    fits: Path,
    maps: Path,
    runs: list[Run],
    downsample: list[int],
    penalty: float | None,
    common_response: str,
    onsets: str,
    t_maps: bool,
) -> None:
    fit_run_files(
        runs,
        fits,
        maps,
        downsample=downsample,
        penalty=penalty,
        common_response=common_response,
        onsets=onsets,
        t_maps=t_maps,
    )


run_job(main)
