"""Collect the scores, test them, and write the tables."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.mlp.settings import TableSettings
from lexicortex.analyses.mlp.tables import build_result_tables
from lexicortex.io.files import read_json, write_json
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    predictions: list[Path],
    neighbour_notes: Path,
    scores: Path,
    tests: Path,
    stimulus_scores: Path,
    anova: Path,
    scheffe: Path,
    epochs: Path,
    notes: Path,
    participant_ids: list[str],
    settings: TableSettings,
) -> None:
    tables, messages = build_result_tables(
        predictions, participant_ids, load_stimuli(stimuli), settings, read_json(neighbour_notes)
    )
    write_table(scores, tables["scores"])
    write_table(tests, tables["tests"])
    write_table(stimulus_scores, tables["stimulus_scores"])
    write_table(anova, tables["anova"])
    write_table(scheffe, tables["scheffe"])
    write_table(epochs, tables["epochs"])
    write_json(notes, messages)


run_job(main)
