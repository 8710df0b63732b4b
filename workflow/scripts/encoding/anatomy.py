"""Tabulate each region's selected voxels by the labels of a second atlas."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.anatomy import build_anatomy_table
from lexicortex.execution.progress import log_progress
from lexicortex.recordings.selection import Selection
from lexicortex.study.regions import RegionSet
from lexicortex.tables import write_table


def main(
    selections: list[Path],
    anatomy: Path,
    region_sets: list[dict[str, RegionSet]],
) -> None:
    paths = log_progress(selections, len(selections), "participants")
    write_table(anatomy, build_anatomy_table(map(Selection.load, paths), region_sets))


run_job(main)
