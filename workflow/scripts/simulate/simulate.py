"""Write one simulated participant's betas and trials."""

from pathlib import Path

from lexicortex.execution.script import run_job

import numpy as np

from lexicortex.features.storage import load_layer
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.simulate.betas import Effect, write_participant


def main(
    stimuli: Path,
    mask: Path,
    effect_masks: Path,
    features: list[Path],
    betas: Path,
    trials: Path,
    participant: str,
    repeat_count: int,
    signal: list[tuple[str, float]],
    fwhm: float,
    seed: int,
) -> None:
    effects = [
        Effect(model, load_layer(features, model), voxel_mask, strength)
        for (model, strength), voxel_mask in zip(signal, np.load(effect_masks), strict=True)
    ]
    write_participant(
        betas,
        trials,
        participant=participant,
        stimuli=load_stimuli(stimuli).ids,
        repeats=repeat_count,
        mask=mask,
        effects=effects,
        fwhm=fwhm,
        seed=seed,
    )


run_job(main)
