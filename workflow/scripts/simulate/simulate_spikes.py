"""Write simulated spikes, their trials, and each unit's true tuning."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.simulate.spikes import simulate_spikes, write_simulated_table
from lexicortex.study.simulated_spikes import SimulatedSpikes


def main(spikes: Path, trials: Path, truth: Path, settings: SimulatedSpikes, seed: int) -> None:
    tables = simulate_spikes(settings, seed)
    write_simulated_table(spikes, tables.spikes)
    write_simulated_table(trials, tables.trials)
    write_simulated_table(truth, tables.truth)


run_job(main)
