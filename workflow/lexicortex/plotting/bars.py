"""Bar charts of models' scores, with each participant's point and the corrected tests."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lexicortex.constants import SIGNIFICANCE_LEVEL, get_nominal_chance
from lexicortex.plotting.marks import (
    MARK_COLUMN_WIDTH,
    build_ceiling_legend,
    draw_ceilings,
    draw_marks,
    get_axes_width,
    get_margin_transform,
)
from lexicortex.plotting.panels import (
    LINE_HEIGHT,
    PARTICIPANT_STYLE,
    RegionGrid,
    draw_participant_points,
    label_empty_axes,
    label_rows,
    measure_text_width,
    wrap_label,
)
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import FOREGROUND, GREY

COMPARISON_WIDTH = 0.068
"""The width of each model's line of comparisons, in inches."""


def plot_bars(
    results: ResultTables, metric: str, models: Sequence[str], grid: RegionGrid, axis_label: str
) -> Iterator[Figure]:
    """Yield pages with a panel per region and a bar per model, which starts at chance.

    Args:
        results: The analysis's tables.
        metric: The metric to plot.
        models: The models, from top to bottom.
        grid: The regions.
        axis_label: The label of the score axis.
    """
    results = results.select_scores(metric, models)
    chance_level = get_nominal_chance(metric)
    wins, limits = results.find_wins(), results.compute_axis_limits(chance_level)
    names = [wrap_label(results.name(model), 1.9) for model in models]
    line_count = max(name.count("\n") for name in names) + 1
    row_height = max(
        0.2 if len(grid.regions) * len(models) <= 28 else 0.135, line_count * LINE_HEIGHT * 0.9
    )
    right = MARK_COLUMN_WIDTH + COMPARISON_WIDTH * max(map(len, wins.values()), default=0)
    height, left = row_height * (len(models) + 0.2), measure_text_width(names) + 0.08
    legend_handles = [*_build_legend(bool(wins)), *build_ceiling_legend(results)]
    for figure, panels in grid.create_pages(height, left, right, key=legend_handles):
        for panel in panels:
            axes = panel.axes
            axes.set_xlim(limits)
            label_rows(panel, names, axis_label)
            draw_ceilings(axes, results, panel.region, is_vertical=True)
            _draw_scores(axes, results, panel.region, models, chance_level)
            _draw_comparisons(axes, results, wins.get(panel.region, {}), models)
        yield figure


def _draw_scores(
    axes: Axes, results: ResultTables, region: str, models: Sequence[str], chance_level: float
) -> None:
    table = results.summarize_region(region, models)
    points = results.get_participant_scores(region, models).to_numpy()
    mean, sem, chance = (table[column].to_numpy() for column in ("mean", "sem", "chance"))
    rows, participant_count = np.arange(len(models)), len(points)
    if not participant_count:
        label_empty_axes(axes)
        return
    colours = [results.get_colour(model) for model in models]
    axes.axvline(chance_level, color=GREY, lw=0.4, ls=(0, (2, 2)), zorder=0)
    axes.barh(rows, mean - chance, 0.74, chance, color=colours, lw=0)
    axes.vlines(chance, rows - 0.46, rows + 0.46, FOREGROUND, lw=0.8, zorder=4)
    marker_size = float(np.clip(9 / participant_count**0.5, 1.2, 2.4)) * (
        1 if get_axes_width(axes) > 1.5 else 0.8
    )
    draw_participant_points(axes, points, mean, sem, marker_size)
    for row in np.flatnonzero(np.isnan(mean)).tolist():
        axes.text(chance_level, row, " not scored", size=6, color=GREY, va="center")
    draw_marks(axes, results.tests[results.tests.region == region], "model", list(models))


def _draw_comparisons(
    axes: Axes, results: ResultTables, wins: Mapping[str, set[str]], models: Sequence[str]
) -> None:
    """Draw a line from each winning model's row, with a tick at each significantly worse model."""
    style: dict[str, Any] = {"transform": get_margin_transform(axes), "clip_on": False}
    for column, winner in enumerate(model for model in models if model in wins):
        x, winner_row = MARK_COLUMN_WIDTH + COMPARISON_WIDTH * (column + 0.7), models.index(winner)
        loser_rows = [row for row, model in enumerate(models) if model in wins[winner]]
        ends = [min(winner_row, *loser_rows), max(winner_row, *loser_rows)]
        axes.add_line(Line2D([x, x], ends, color=GREY, lw=0.55, **style))
        ticks = [x] * len(loser_rows), loser_rows
        axes.add_line(Line2D(*ticks, ls="", marker="_", ms=2.8, color=FOREGROUND, mew=0.9, **style))
        colour = results.get_colour(winner)
        axes.add_line(
            Line2D(
                [x], [winner_row], marker="o", ms=3.4, mfc=colour, mec=FOREGROUND, mew=0.4, **style
            )
        )


def _build_legend(has_comparisons: bool) -> list[Line2D]:
    handles = [
        Line2D([], [], **PARTICIPANT_STYLE),
        Line2D([], [], ls="", marker="|", ms=7, color=FOREGROUND, mew=0.8),
        Line2D([], [], ls="", marker=(5, 2, 0), ms=3.5, color=FOREGROUND, mew=0.5),
        Line2D([], [], marker="o", ms=3.4, ls="", color=FOREGROUND, mfc=GREY, mew=0.4),
    ]
    labels = (
        "participant",
        "chance",
        f"above chance, q ≤ {SIGNIFICANCE_LEVEL}",
        "beats the ticked models",
    )
    for line, label in zip(handles, labels, strict=True):
        line.set_label(label)
    return handles if has_comparisons else handles[:-1]
