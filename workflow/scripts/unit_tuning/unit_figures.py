"""Draw the figures of a unit-tuning analysis."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.unit_tuning.plotting.decoding import add_decoding_figures
from lexicortex.analyses.unit_tuning.plotting.units import add_unit_figures
from lexicortex.analyses.unit_tuning.spikes.storage import load_spikes
from lexicortex.plotting.writer import FigureWriter
from lexicortex.tables import read_table

NUMERIC_COLUMNS = (
    *("p_tuned", "responds_to", "r2", "amplitude", "phase", "rate", "sem", "q"),
    *("score", "chance", "classes", "share", "strongest_wrong"),
)


def main(
    spikes: Path,
    units: Path,
    tuning: Path,
    classes: Path,
    confusion: Path,
    order: Path,
    tests: Path,
    figures: Path,
    dropout_fraction: float,
    stamp: str,
) -> None:
    paths = units, tuning, classes, confusion, order, tests
    tables = {path.stem: read_table(path, NUMERIC_COLUMNS) for path in paths}
    writer = FigureWriter(figures, stamp)
    add_unit_figures(writer, load_spikes(spikes), tables["units"], tables["tuning"])
    add_decoding_figures(writer, tables, dropout_fraction)
    writer.close()


run_job(main)
