"""Synthetic results of a study, and their report."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from lexicortex.config import build_context
from lexicortex.execution.layout import Layout
from lexicortex.io.files import write_json, write_text
from lexicortex.plotting.writer import FigureWriter
from lexicortex.report.page import build_page, render_page
from lexicortex.report.provenance import collect_provenance
from lexicortex.stats import table
from lexicortex.tables import write_table

TEXT = "<script>{{ 7 * 191 }}</script>"
LAYOUT = Layout("study")
STUDY = {
    "name": "study",
    "stimuli": "stimuli.tsv",
    "models": {"a": {"kind": "transformer", "model": TEXT}},
    "analyses": {"sim": {"kind": "similarity"}},
}


def make_row(region="all", model="a", versus="chance", effect=0.1, p=0.001, note="", **overrides):
    test = "none" if np.isnan(p) else "permutation"
    fields = {"family": "f", "metric": "rank", "test": test, "n": 8, "effect": effect} | overrides
    return table.TestRow(region=region, model=model, versus=versus, p=p, note=note, **fields)


ROWS = [
    make_row("r10", effect=0.2, p=1e-5),
    make_row("lost", effect=np.nan, p=np.nan, note=TEXT),
    make_row("r9", effect=-0.03, p=0.5),
    make_row(TEXT, effect=-0.5, p=0.0001),
]


def write_report(study=STUDY, rows=ROWS, stamp="", inputs=()):
    """Write the results in the working directory, and return the page."""
    tests, notes = (
        LAYOUT.get_result_path("sim", "tests.tsv"),
        LAYOUT.get_work_path("sim", "notes.json"),
    )
    writer, features = (
        FigureWriter(LAYOUT.get_result_path("sim", "figures"), stamp),
        LAYOUT.get_features_path("a"),
    )
    figure = Figure((7, 1))
    figure.add_subplot()
    writer.add("models", [figure], TEXT)
    writer.close()
    write_table(tests, table.tabulate_tests(rows))
    write_json(notes, [TEXT])
    metadata = {"dimensions": {"a.L0": 1024, "a.L1": 1024}, "notes": [TEXT], "facts": {"rev": TEXT}}
    write_json(features.with_suffix(".json"), metadata)
    results = {"sim": [tests, notes, writer.directory]}
    provenance = collect_provenance([tests], list(map(Path, inputs)), {})
    write_text(
        LAYOUT.report,
        render_page(build_page(build_context(study), results, [features], provenance)),
    )
    return LAYOUT.report.read_text(encoding="utf-8")
