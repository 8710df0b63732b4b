"""Draw the scores, the observed and predicted slices, and the nearest neighbours."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.mlp.plotting.figures import (
    add_box_figures,
    add_neighbour_figure,
    add_slice_figures,
)
from lexicortex.analyses.mlp.settings import BoxFigure
from lexicortex.analyses.mlp.storage import has_simulated_data, index_prediction_files
from lexicortex.analyses.mlp.words import select_stimuli
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.writer import FigureWriter
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.tables import read_table


def main(
    stimuli: Path,
    scores: Path,
    tests: Path,
    neighbours: Path,
    selections: list[Path],
    predictions: list[Path],
    figures: Path,
    participant_keys: list[str],
    words: list[str] | None,
    slices: list[int] | None,
    named_figures: dict[str, BoxFigure],
    model_order: dict[str, int],
    model_labels: dict[str, str],
) -> None:
    results = ResultTables(read_table(scores), read_table(tests), model_order, model_labels)
    writer = FigureWriter(figures, format_stamp(has_simulated_data(predictions), model_labels))
    sheet, paths = load_stimuli(stimuli), index_prediction_files(predictions)
    texts = select_stimuli(words, sheet)
    add_box_figures(writer, results, named_figures)
    for key, path in zip(participant_keys, selections, strict=True):
        add_slice_figures(writer, results, Selection.load(path), key, paths[key], texts, slices)
    add_neighbour_figure(writer, results, read_table(neighbours, ("rank", "value")), sheet)
    writer.close()


run_job(main)
