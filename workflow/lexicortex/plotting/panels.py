"""Lay out a panel for each region, with labelled rows and a point for each participant.

All lengths are in inches.
"""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import imread
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from lexicortex.arrays import Floats
from lexicortex.plotting.style import COLUMN_WIDTH, FOREGROUND, GREY, PAGE_WIDTH

MAX_PAGE_HEIGHT = 8.6
MIN_PANEL_WIDTH = 0.75

LINE_HEIGHT = 0.125
"""The height of a line of text."""
INSET_SIZE = (0.96, 0.46)
"""The size of the image of a region's location on the brain."""
TICK_HEIGHT, PANEL_GAP, FOOTER_HEIGHT = 0.28, 0.14, 0.3


@dataclass(frozen=True)
class Panel:
    region: str
    axes: Axes
    is_leftmost: bool
    is_bottom: bool


@dataclass(frozen=True)
class RegionGrid:
    """A panel for each region, below its name and its inset."""

    regions: Sequence[str]
    inset_paths: Mapping[str, Path]
    """The inset image of each region that has one."""

    def create_pages(
        self,
        height: float,
        left_margin: float,
        right_margin: float = 0,
        *,
        min_width: float = MIN_PANEL_WIDTH,
        key: Sequence[Artist] = (),
    ) -> Iterator[tuple[Figure, list[Panel]]]:
        """Yield each page with its empty panels.

        Args:
            height: The height of each panel's axes.
            left_margin: The space to the left of each row.
            right_margin: The space to the right of each panel.
            min_width: The minimum width of a panel's axes.
            key: The legend handles.
        """
        region_count = len(self.regions)
        min_width = max(min_width, INSET_SIZE[0] - right_margin) if self.inset_paths else min_width
        max_column_count = max(
            1, int((PAGE_WIDTH - left_margin + PANEL_GAP) / (min_width + right_margin + PANEL_GAP))
        )
        column_count = math.ceil(region_count / math.ceil(region_count / min(max_column_count, 4)))
        preferred_width = left_margin + column_count * (1.6 + right_margin + PANEL_GAP) - PANEL_GAP
        width = (
            COLUMN_WIDTH
            if preferred_width <= COLUMN_WIDTH
            else max(PAGE_WIDTH, left_margin + min_width + right_margin)
        )
        column_width = (width - left_margin + PANEL_GAP) / column_count
        titles = {
            region: "" if self.regions == ["all"] else wrap_label(region, column_width - PANEL_GAP)
            for region in self.regions
        }
        title_height = (
            max(title.count("\n") + 1 if title else 0 for title in titles.values()) * LINE_HEIGHT
        )
        header_height = title_height + 0.06 + (INSET_SIZE[1] if self.inset_paths else 0)
        row_height = header_height + height + TICK_HEIGHT
        row_count = math.ceil(region_count / column_count)
        row_count = math.ceil(
            row_count
            / math.ceil(row_count / max(1, int((MAX_PAGE_HEIGHT - FOOTER_HEIGHT) / row_height)))
        )
        for start in range(0, region_count, row_count * column_count):
            regions = self.regions[start : start + row_count * column_count]
            page_height = math.ceil(len(regions) / column_count) * row_height + FOOTER_HEIGHT
            figure, panels = Figure((width, page_height)), []
            for index, region in enumerate(regions):
                row, column = divmod(index, column_count)
                x, y = left_margin + column * column_width, page_height - row * row_height
                figure.text(x / width, y / page_height, titles[region], va="top", weight="bold")
                if region in self.inset_paths:
                    inset = add_axes_in_inches(
                        figure, x, y - title_height - INSET_SIZE[1], *INSET_SIZE
                    )
                    inset.imshow(imread(self.inset_paths[region]), interpolation="none")
                    inset.set_axis_off()
                axes = add_axes_in_inches(
                    figure,
                    x,
                    y - header_height - height,
                    column_width - PANEL_GAP - right_margin,
                    height,
                )
                panels.append(
                    Panel(region, axes, column == 0, index + column_count >= len(regions))
                )
            if key:
                legend_column_count = min(
                    len(key), 2 if width == COLUMN_WIDTH and len(key) > 3 else 4
                )
                anchor = (0.5, (FOOTER_HEIGHT - 0.14) / page_height)
                figure.legend(
                    handles=key,
                    loc="upper center",
                    bbox_to_anchor=anchor,
                    ncols=legend_column_count,
                )
            yield figure, panels


def add_axes_in_inches(figure: Figure, x: float, y: float, width: float, height: float) -> Axes:
    """Add axes to `figure`, with their lower left corner at (`x`, `y`)."""
    figure_width, figure_height = figure.get_size_inches()
    return figure.add_axes(
        (x / figure_width, y / figure_height, width / figure_width, height / figure_height)
    )


def wrap_label(text: str, width: float) -> str:
    """Wrap `text` to at most three lines of about `width` inches."""
    return textwrap.fill(text, max(8, int(width * 15)), max_lines=3, placeholder="…")


def measure_text_width(texts: Iterable[str], size: float = 6.5) -> float:
    """Return the width in inches of the longest line in `texts`, at the font `size` in points."""
    font = FontProperties(size=size)
    lines = {line for text in texts for line in text.splitlines()}
    measure = text_to_path.get_text_width_height_descent
    return max((measure(line, font, ismath=False)[0] for line in lines), default=0) / 72


PARTICIPANT_STYLE: dict[str, Any] = {
    "ls": "",
    "marker": "o",
    "ms": 2.4,
    "mfc": "white",
    "mec": FOREGROUND,
    "mew": 0.35,
}


def label_rows(
    panel: Panel,
    names: Sequence[str],
    axis_label: str,
    ticks: int | Literal["auto"] = "auto",
    margin: float = 0.6,
) -> None:
    """Label the rows of `panel` with `names`, from the top. Row i is at y = i.

    `ticks` limits the intervals on the x axis, and `margin` pads the y axis, in rows.
    """
    axes, labels = panel.axes, names if panel.is_leftmost else []
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(names) - 1 + margin, -margin)
    axes.tick_params(axis="y", length=0, pad=3)
    axes.spines.left.set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    axes.set_xlabel(axis_label if panel.is_bottom else "")


def compute_offsets(count: int, width: float) -> Floats:
    """Return `count` offsets that divide `width` evenly about 0, one for each participant."""
    return ((np.arange(count) + 0.5) / count - 0.5) * width


def draw_participant_points(
    axes: Axes, points: Floats, mean: Floats, sem: Floats, size: float
) -> None:
    """Draw (participant_count, row_count) `points` of marker `size`, and each `mean` ± `sem`."""
    rows = np.arange(len(mean))
    heights = rows + compute_offsets(len(points), 0.6)[:, None]
    style: dict[str, Any] = PARTICIPANT_STYLE | {"ms": size, "mew": size / 7}
    axes.plot(points.ravel(), heights.ravel(), **style)
    axes.hlines(rows, mean - sem, mean + sem, FOREGROUND, lw=0.9, zorder=4)


def label_empty_axes(axes: Axes, reason: str = "not scorable") -> None:
    """Write the `reason` that `axes` have no data at their centre."""
    axes.text(0.5, 0.5, reason, transform=axes.transAxes, ha="center", color=GREY)
