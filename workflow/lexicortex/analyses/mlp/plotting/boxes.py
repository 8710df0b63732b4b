"""Models' scores as notched boxes over the participants."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lexicortex.plotting.marks import MARK_COLUMN_WIDTH, draw_marks
from lexicortex.plotting.panels import (
    LINE_HEIGHT,
    PARTICIPANT_STYLE,
    RegionGrid,
    compute_offsets,
    label_empty_axes,
    label_rows,
    measure_text_width,
    wrap_label,
)
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import FOREGROUND, WARNING_COLOUR

CHANCE_STYLE: dict[str, Any] = {
    "ls": "",
    "marker": "|",
    "ms": 13,
    "color": WARNING_COLOUR,
    "mew": 0.9,
}


def draw_box_pages(
    results: ResultTables, models: Sequence[str], grid: RegionGrid, quantity: str
) -> Iterator[Figure]:
    """Yield pages with a panel per region and a box per model, for the `results` of one metric."""
    names = [wrap_label(results.name(model), 1.9) for model in models]
    row_height = max(
        0.28 if len(models) <= 12 else 0.2,
        LINE_HEIGHT * (max(name.count("\n") for name in names) + 1),
    )
    legend = [
        Line2D([], [], label="participant", **PARTICIPANT_STYLE),
        Line2D([], [], label="chance", **CHANCE_STYLE),
    ]
    legend[1].set_markersize(7)
    left_margin, limits = measure_text_width(names) + 0.08, _compute_axis_limits(results)
    for figure, panels in grid.create_pages(
        row_height * (len(models) + 0.2), left_margin, MARK_COLUMN_WIDTH, key=legend
    ):
        for panel in panels:
            axes = panel.axes
            _draw_panel(axes, results, panel.region, models)
            if limits:
                axes.set_xlim(limits)
            label_rows(panel, names, quantity, ticks=4)
        yield figure


def _compute_axis_limits(results: ResultTables) -> tuple[float, float] | None:
    """Return limits that include every point, notch and chance level of all regions."""
    grouped_scores = results.scores.groupby(["region", "model"])
    notches = [
        box[end]
        for _, scores in grouped_scores.score
        for box in boxplot_stats(scores)
        for end in ("cilo", "cihi")
    ]
    values = np.concatenate([results.scores.score, grouped_scores.chance.median(), notches])
    if not len(values):
        return None
    margin = 0.05 * np.ptp(values) or 0.01
    return values.min() - margin, values.max() + margin


def _draw_panel(axes: Axes, results: ResultTables, region: str, models: Sequence[str]) -> None:
    points = results.get_participant_scores(region, models)
    if points.empty:
        label_empty_axes(axes)
        return
    line_style = {"color": FOREGROUND, "lw": 0.6}
    for row, model in enumerate(models):
        values = points[model].dropna().to_numpy()
        axes.boxplot(
            [values],
            positions=[row],
            orientation="horizontal",
            notch=True,
            widths=0.62,
            patch_artist=True,
            showfliers=False,
            showcaps=False,
            manage_ticks=False,
            boxprops={"facecolor": results.get_colour(model), "edgecolor": FOREGROUND, "lw": 0.5},
            medianprops=line_style | {"lw": 1.1},
            whiskerprops=line_style,
        )
        axes.plot(values, row + compute_offsets(len(values), 0.4), zorder=3, **PARTICIPANT_STYLE)
    draw_marks(axes, results.tests[results.tests.region == region], "model", list(models))
    chance = results.scores[results.scores.region == region].groupby("model").chance.median()
    axes.plot(chance.reindex(models), range(len(models)), zorder=4, **CHANCE_STYLE)
