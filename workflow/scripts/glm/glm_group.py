"""Test the contrasts across participants, and draw them."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.glm.group_results import build_region_tables, write_maps_and_figures
from lexicortex.analyses.glm.storage import open_fits
from lexicortex.io.files import write_json
from lexicortex.study.first_level import GroupTest
from lexicortex.study.regions import RegionSet
from lexicortex.tables import write_table


def main(
    fits: list[Path],
    scores: Path,
    tests: Path,
    notes: Path,
    maps: Path,
    figures: Path,
    participant_ids: list[str],
    regions: dict[str, dict[str, RegionSet]],
    group_test: GroupTest,
    map_template: Path,
) -> None:
    with open_fits(participant_ids, fits) as participant_fits:
        score_table, test_table, participant_notes = build_region_tables(
            participant_fits, regions, group_test
        )
        map_notes = write_maps_and_figures(
            maps, figures, participant_fits, score_table, test_table, group_test, map_template
        )
    write_table(scores, score_table)
    write_table(tests, test_table)
    write_json(notes, [*map_notes, *participant_notes])


run_job(main)
