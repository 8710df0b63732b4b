"""Figures of the decoder's accuracy, its confusion matrices, and the links between conditions."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.plotting.style import (
    COLOURS,
    FOREGROUND,
    GREY,
    LIGHT_GREY,
    PAGE_WIDTH,
    WARNING_COLOUR,
)
from lexicortex.plotting.writer import FigureWriter

VOWEL_POSITIONS = {
    "i": (0.06, 0.93),
    "e": (0.36, 0.45),
    "a": (0.88, 0.07),
    "o": (0.93, 0.58),
    "u": (0.9, 0.93),
}
"""Schematic positions on the IPA chart, from front to back and from open to close."""
MAX_ANNOTATED_CONDITIONS = 8


def add_decoding_figures(
    writer: FigureWriter, tables: Mapping[str, pd.DataFrame], dropout_fraction: float
) -> None:
    """Add the decoder's figures to `writer`, from the result `tables` by name."""
    if tables["confusion"].empty:
        return
    writer.add(
        "accuracy",
        [plot_accuracy(tables["classes"], tables["tests"])],
        "Cross-validated accuracy of the sparse decoder, with its standard error over the folds. "
        "Left: from all units, for subsets of the conditions. Right: for all conditions, by area. "
        f"Dashed lines are chance; stars mark q ≤ {SIGNIFICANCE_LEVEL}.",
    )
    regions = list(_iter_regions(tables["confusion"], tables["order"]))
    for suffix, selected_regions in ("", regions[:1]), ("-by-area", regions[1:]):
        if not selected_regions:
            continue
        writer.add(
            f"confusion{suffix}",
            (plot_confusions(page) for page in _split_pages(selected_regions, 2)),
            f"What the decoder answered, with a random {dropout_fraction:.0%} of the units "
            "dropped, and which wrong condition it scored highest. Conditions are in the inferred "
            "order, and each row sums to 1. A band beside the diagonal and in the corners shows a "
            "cycle.",
        )
        writer.add(
            f"links{suffix}",
            (plot_links(page) for page in _split_pages(selected_regions, 4)),
            "Links between the conditions: the largest cell in each row and column of the "
            "strongest wrong answers. They are grey and dotted unless the order stands out from "
            "the permutations. Vowels are placed schematically on the IPA chart, and other "
            "conditions in the inferred order.",
        )


class RegionConfusion:
    """A region's confusions, with the conditions in the inferred order."""

    def __init__(self, name: str, cells: pd.DataFrame, order: pd.DataFrame) -> None:
        self.cells = cells
        self.conditions = (order if len(order) else cells)["condition"].unique().tolist()
        q = order["q"].max()
        self.has_significant_order = q <= SIGNIFICANCE_LEVEL
        verdict = "order stands out" if self.has_significant_order else "no order stands out"
        self.name = "All units" if name == ALL_UNITS_REGION else name
        self.test_summary = "order not tested" if np.isnan(q) else f"{verdict} (q = {q:.2g})"

    def get_matrix(self, column: str) -> pd.DataFrame:
        table = self.cells.pivot(index="condition", columns="decoded", values=column)
        return table.loc[self.conditions, self.conditions]


def plot_accuracy(classes: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Plot the tables `classes` and `tests`: accuracy by number of conditions, and by area."""
    subset_rows = classes[classes["region"] == ALL_UNITS_REGION]
    area_rows = classes[classes["classes"] == classes["classes"].max()]
    widths = [2.2, 0.5 + 0.28 * len(area_rows)]
    figure = Figure((sum(widths) + 0.4, 2.1), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=widths, sharey=True)
    _draw_bars(left, subset_rows, subset_rows["classes"].astype(str).tolist())
    left.set(xlabel="Conditions decoded", ylabel="Accuracy", yticks=np.linspace(0, 1, 6))
    _draw_bars(right, area_rows, area_rows["region"].tolist())
    right.tick_params("x", rotation=90 * (len(area_rows) > 1))
    q_values = tests[tests["family"] == "accuracy"].set_index("region")["q"]
    for position, row in enumerate(area_rows.itertuples()):
        if q_values[row.region] <= SIGNIFICANCE_LEVEL:
            right.text(position, row.score + row.sem, "*", ha="center", size=9)
    return figure


def plot_confusions(regions: list[RegionConfusion]) -> Figure:
    """Plot a row with both confusion matrices for each of `regions`."""
    condition_count = len(regions[0].conditions)
    panel_size = float(
        np.clip(0.3 * condition_count, 1.4, 2.7)
        if condition_count <= 25
        else 0.11 * condition_count
    )
    margin = 0.06 * max(map(len, regions[0].conditions))
    size = 2 * (panel_size + margin) + 1.4, len(regions) * (panel_size + margin + 0.75)
    figure = Figure(size, layout="constrained")
    subfigures = figure.subfigures(len(regions), squeeze=False).ravel()
    for subfigure, region in zip(subfigures, regions, strict=True):
        subfigure.suptitle(f"{region.name}: {region.test_summary}")
        left, right = subfigure.subplots(1, 2)
        _draw_matrix(left, region.get_matrix("share"), "Decoded as")
        off_diagonal = region.get_matrix("strongest_wrong").mask(
            np.eye(condition_count, dtype=bool)
        )
        _draw_matrix(right, off_diagonal, "Strongest wrong condition")
        left.set_ylabel("True condition")
        subfigure.colorbar(
            right.collections[0], ax=[left, right], label="Share of trials", aspect=25
        )
    return figure


def plot_links(regions: list[RegionConfusion]) -> Figure:
    """Plot the links between conditions, in a panel for each of `regions`."""
    condition_count = len(regions[0].conditions)
    panel_size = max(2.4, 0.09 * condition_count)
    column_count = min(len(regions), max(1, min(2, int(PAGE_WIDTH / panel_size))))
    row_count = -(-len(regions) // column_count)
    figure = Figure((panel_size * column_count, panel_size * row_count), layout="constrained")
    for panel_number, region in enumerate(regions, 1):
        axes = figure.add_subplot(row_count, column_count, panel_number, aspect="equal")
        axes.set_axis_off()
        axes.set_title(f"{region.name}\n{region.test_summary}")
        if set(region.conditions) == set(VOWEL_POSITIONS):
            positions = _draw_vowel_chart(axes)
        else:
            positions = _draw_condition_circle(axes, region.conditions)
        is_linked = region.get_matrix("link") == "True"
        style = (COLOURS[0], "-") if region.has_significant_order else (GREY, ":")
        for first, second in combinations(region.conditions, 2):
            if is_linked.loc[first, second] or is_linked.loc[second, first]:
                x, y = zip(positions[first], positions[second], strict=True)
                axes.plot(x, y, color=style[0], ls=style[1], lw=1.5)
    return figure


def _iter_regions(confusion: pd.DataFrame, order: pd.DataFrame) -> Iterator[RegionConfusion]:
    for name, cells in confusion.groupby("region", sort=False):
        yield RegionConfusion(name, cells, order[order["region"] == name])


def _split_pages(regions: list[RegionConfusion], page_size: int) -> list[list[RegionConfusion]]:
    return [regions[first : first + page_size] for first in range(0, len(regions), page_size)]


def _draw_bars(axes: Axes, rows: pd.DataFrame, labels: list[str]) -> None:
    positions = np.arange(len(rows))
    axes.bar(
        positions, rows["score"], 0.7, yerr=rows["sem"], color=COLOURS[4], error_kw={"lw": 0.7}
    )
    axes.hlines(rows["chance"], positions - 0.45, positions + 0.45, WARNING_COLOUR, "--", lw=0.8)
    axes.set_xticks(positions, labels)
    axes.set_ylim(0, 1.1)
    axes.spines["left"].set_bounds(0, 1)


def _draw_matrix(axes: Axes, table: pd.DataFrame, label: str) -> None:
    colours = colormaps["Blues"].with_extremes(bad=LIGHT_GREY)
    axes.pcolormesh(table, cmap=colours, vmin=0, vmax=1, edgecolors="white", lw=0.4)
    centres = np.arange(len(table)) + 0.5
    axes.set_xticks(centres, table.index, rotation=90 * (max(map(len, table.index)) > 2))
    axes.set_yticks(centres, table.index)
    axes.set(xlabel=label, aspect="equal", ylim=(len(table), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(table) <= MAX_ANNOTATED_CONDITIONS:
        for (row, column), value in np.ndenumerate(table):
            if value >= 0.005:
                style = {"color": "white" if value > 0.55 else FOREGROUND, "size": 5.5}
                axes.text(column + 0.5, row + 0.5, f"{value:.2f}", style, ha="center", va="center")


def _draw_vowel_chart(axes: Axes) -> dict[str, tuple[float, float]]:
    for height, name in zip(np.linspace(0, 1, 4), ("Open", "", "", "Close"), strict=True):
        axes.plot([(1 - height) / 2, 1], [height, height], color=LIGHT_GREY, lw=0.8)
        axes.text((1 - height) / 2 - 0.06, height, name, color=GREY, ha="right", va="center")
    for backness, name in (0, "Front"), (0.5, "Central"), (1, "Back"):
        axes.plot([backness, 0.5 + backness / 2], [1, 0], color=LIGHT_GREY, lw=0.8)
        axes.text(backness, 1.04, name, color=GREY, ha="center")
    label_box = {"boxstyle": "circle,pad=0.25", "fc": "white", "ec": FOREGROUND, "lw": 0.6}
    for vowel, position in VOWEL_POSITIONS.items():
        axes.text(*position, vowel, size=9, ha="center", va="center", bbox=label_box)
    axes.set(xlim=(-0.25, 1.12), ylim=(-0.05, 1.14))
    return VOWEL_POSITIONS


def _draw_condition_circle(axes: Axes, conditions: list[str]) -> dict[str, tuple[float, float]]:
    angles = 2 * np.pi * np.arange(len(conditions)) / len(conditions)
    positions = dict(zip(conditions, zip(np.sin(angles), np.cos(angles), strict=True), strict=True))
    for name, (x, y) in positions.items():
        alignment = "center" if abs(x) < 0.01 else "left" if x > 0 else "right"
        axes.text(1.13 * x, 1.15 * y, name, ha=alignment, va="center")
    axes.scatter(np.sin(angles), np.cos(angles), s=14, c=FOREGROUND, zorder=3)
    axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
    return {name: (float(x), float(y)) for name, (x, y) in positions.items()}
