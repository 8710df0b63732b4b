"""Draw the matrices of a similarity analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.similarity.plotting import add_matrix_figure
from lexicortex.plotting.writer import FigureWriter
from lexicortex.tables import read_table


def main(tests: Path, figures: Path, figure_models: dict[str, list[str]], stamp: str) -> None:
    table, writer = read_table(tests), FigureWriter(figures, stamp)
    for name, references in figure_models.items():
        add_matrix_figure(writer, name, table, references)
    writer.close()


run_job(main)
