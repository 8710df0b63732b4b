"""Correlate every two models' similarities between the stimuli."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.similarity.correlation import compare_models
from lexicortex.analyses.similarity.design import check_layer_count, label_permutation_groups
from lexicortex.features.storage import expand_references, list_layers, load_layer
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    features: list[Path],
    tests: Path,
    notes: Path,
    references: list[str],
    group_column: str | None,
    permutation_count: int,
    seed: int,
) -> None:
    sheet = load_stimuli(stimuli)
    layer_names = expand_references(references, list_layers(features))
    group_labels = label_permutation_groups(sheet, group_column)
    check_layer_count(layer_names, len(sheet.ids))
    table, messages = compare_models(
        (load_layer(features, name) for name in layer_names),
        layer_names,
        sheet.ids,
        group_labels,
        permutation_count=permutation_count,
        seed=seed,
    )
    write_table(tests, table)
    write_json(notes, messages)


run_job(main)
