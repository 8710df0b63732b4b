"""Test the fits of a voxelwise analysis, and write its tables and maps."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.voxelwise.export import collect_notes, export_fits
from lexicortex.analyses.voxelwise.storage import load_participants
from lexicortex.io.files import write_json
from lexicortex.stats.families import list_model_pairs
from lexicortex.study.prediction import Comparison
from lexicortex.tables import write_table


def main(
    responses: list[Path],
    fits: list[Path],
    fit_notes: list[Path],
    word_metadata: list[Path],
    scores: Path,
    tests: Path,
    voxels: Path,
    maps: Path,
    notes: Path,
    map_templates: dict[str, Path],
    comparisons: dict[str, Comparison],
    group_test: str,
) -> None:
    by_id = {participant.name: participant for participant, _ in load_participants(responses)}
    participants = [by_id[participant_id] for participant_id in map_templates]
    summary, voxel_table = export_fits(fits, participants, map_templates, maps)
    models = summary.list_models()
    pairs = {
        family: list_model_pairs(comparison, models) for family, comparison in comparisons.items()
    }
    test_table = summary.run_tests(pairs, group_test)
    write_table(scores, summary.tabulate_scores())
    write_table(tests, test_table)
    write_table(voxels, voxel_table)
    write_json(notes, collect_notes(participants, fit_notes, word_metadata, test_table))


run_job(main)
