"""Classify the units, test the decoder, and write the result tables."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.unit_tuning.method_checks import check_method
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.spikes.storage import load_spikes
from lexicortex.analyses.unit_tuning.storage import load_decoding, load_null_statistics
from lexicortex.analyses.unit_tuning.whole import build_result_tables
from lexicortex.io.files import write_json
from lexicortex.tables import write_table


def main(
    spikes: Path,
    decoding: Path,
    null_statistics: list[Path],
    units: Path,
    tuning: Path,
    areas: Path,
    scores: Path,
    stimulus_scores: Path,
    folds: Path,
    classes: Path,
    confusion: Path,
    order: Path,
    tests: Path,
    notes: Path,
    method: UnitMethod,
) -> None:
    data = load_spikes(spikes)
    check_method(data, method)
    results, population_notes = load_decoding(decoding)
    tables, messages = build_result_tables(
        data, method, results, load_null_statistics(null_statistics)
    )
    for path in (
        units,
        tuning,
        areas,
        scores,
        stimulus_scores,
        folds,
        classes,
        confusion,
        order,
        tests,
    ):
        write_table(path, tables[path.name.partition(".")[0]])
    write_json(notes, [*messages, *population_notes])


run_job(main)
