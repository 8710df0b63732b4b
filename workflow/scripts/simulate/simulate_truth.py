"""Write the voxels of each simulated effect, in the betas or in the runs."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.simulate.truth import save_effect_masks, write_truth
from lexicortex.study.simulated_runs import RunSignal
from lexicortex.study.simulation import Signal


def main(mask: Path, truth: Path, effect_masks: Path, signal: list[Signal | RunSignal]) -> None:
    save_effect_masks(effect_masks, write_truth(truth, signal, mask))


run_job(main)
