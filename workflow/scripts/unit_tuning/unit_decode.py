"""Decode the conditions from all units, and from each area's units."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.unit_tuning.decoding import decode_regions
from lexicortex.analyses.unit_tuning.population import build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast
from lexicortex.analyses.unit_tuning.spikes.storage import load_spikes
from lexicortex.analyses.unit_tuning.storage import save_decoding


def main(
    spikes: Path,
    decoding: Path,
    contrast: Contrast,
    bins: list[list[float]],
    fold_count: int,
    dropout_count: int,
    dropout_fraction: float,
    seed: int,
) -> None:
    populations, notes = build_populations(load_spikes(spikes), contrast, bins, fold_count)
    results = decode_regions(populations, dropout_count, dropout_fraction, seed)
    save_decoding(decoding, results, notes)


run_job(main)
