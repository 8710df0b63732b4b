"""Refit every region's decoder under one block of permutations."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.unit_tuning.decoding import permute_regions
from lexicortex.analyses.unit_tuning.population import build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast
from lexicortex.analyses.unit_tuning.spikes.storage import load_spikes
from lexicortex.analyses.unit_tuning.storage import save_null_statistics


def main(
    spikes: Path,
    null_statistics: Path,
    contrast: Contrast,
    bins: list[list[float]],
    fold_count: int,
    index_range: tuple[int, int],
    seed: int,
) -> None:
    populations, _ = build_populations(load_spikes(spikes), contrast, bins, fold_count)
    save_null_statistics(null_statistics, permute_regions(populations, range(*index_range), seed))


run_job(main)
