"""List each model's nearest neighbours of some words, and their similarity to some verbs."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.mlp.neighbours import ModelSource, build_neighbour_tables
from lexicortex.io.files import write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    features: list[Path],
    neighbours: Path,
    verb_similarities: Path,
    notes: Path,
    sources: dict[str, ModelSource],
    words: list[str] | None,
    verbs: list[str],
) -> None:
    neighbour_table, verb_table, messages = build_neighbour_tables(
        sources, features, load_stimuli(stimuli), words, verbs
    )
    write_table(neighbours, neighbour_table)
    write_table(verb_similarities, verb_table)
    write_json(notes, messages)


run_job(main)
