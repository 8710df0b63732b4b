"""Read and validate the spikes and trials, and save them in a form that loads quickly."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.unit_tuning.settings import SpikeSource
from lexicortex.analyses.unit_tuning.spikes.storage import read_spikes, save_spikes


def main(spikes: Path, source: SpikeSource) -> None:
    save_spikes(spikes, read_spikes(source))


run_job(main)
