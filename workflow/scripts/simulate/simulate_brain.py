"""Write a simulated study's mask, and the atlases in the same directory."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.simulate.anatomy import write_brain


def main(mask: Path, voxel_size: int, voxel_count: int | None) -> None:
    write_brain(mask.parent, voxel_size, voxel_count)


run_job(main)
