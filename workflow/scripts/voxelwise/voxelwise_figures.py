"""Draw the region scores and the maps of a voxelwise analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.voxelwise.plotting import draw_maps, draw_scores
from lexicortex.analyses.voxelwise.settings import VoxelwiseFigure
from lexicortex.analyses.voxelwise.storage import load_participants
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.writer import FigureWriter
from lexicortex.tables import read_table


def main(
    scores: Path,
    tests: Path,
    responses: list[Path],
    fits: list[Path],
    figures: Path,
    references: list[str],
    named_figures: dict[str, VoxelwiseFigure],
    model_order: dict[str, int],
    model_labels: dict[str, str],
    is_simulated: bool,
) -> None:
    results = ResultTables(read_table(scores), read_table(tests), model_order, model_labels)
    participants = [participant for participant, _ in load_participants(responses)]
    is_simulated |= any(participant.simulated for participant in participants)
    writer = FigureWriter(figures, format_stamp(is_simulated, model_labels))
    draw_scores(writer, results, references, named_figures)
    draw_maps(writer, results, references, participants, fits)
    writer.close()


run_job(main)
