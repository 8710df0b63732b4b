"""Write one simulated participant's BOLD runs and their events."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.simulate.run_files import RunFiles, load_responses, write_runs
from lexicortex.study.simulated_runs import SimulatedRuns


def main(
    stimuli: Path,
    mask: Path,
    effect_masks: Path,
    features: list[Path],
    runs: Path,
    participant: str,
    run_files: list[RunFiles],
    session_noise: dict[str, float],
    design: SimulatedRuns,
    fwhm: float,
    seed: int,
) -> None:
    write_runs(
        runs,
        run_files,
        session_noise,
        participant=participant,
        stimuli=load_stimuli(stimuli),
        design=design,
        responses=load_responses(design.signal, effect_masks, features),
        mask=mask,
        fwhm=fwhm,
        seed=seed,
    )


run_job(main)
