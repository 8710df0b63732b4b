"""Map and draw the regions and selected voxels of an encoding analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.encoding.plotting.brain_figures import write_brain_figures


def main(
    selections: list[Path],
    maps: Path,
    brains: Path,
    is_simulated: bool,
    has_voxel_limit: bool,
    has_regions: bool,
) -> None:
    write_brain_figures(
        selections,
        maps,
        brains,
        is_simulated=is_simulated,
        has_voxel_limit=has_voxel_limit,
        has_regions=has_regions,
    )


run_job(main)
