"""A network's score at each of its layers."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, MaxNLocator

from lexicortex.constants import RANK, SIGNIFICANCE_LEVEL, get_model_name, get_nominal_chance
from lexicortex.plotting.marks import build_ceiling_legend, draw_ceilings, get_axes_width
from lexicortex.plotting.panels import RegionGrid, label_empty_axes
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import FOREGROUND, GREY


def plot_layer_curves(
    results: ResultTables,
    layers: Sequence[str],
    grid: RegionGrid,
    metric: str = RANK,
    axis_label: str = "Rank score",
    controls: Sequence[str] = (),
) -> Iterator[Figure]:
    """Yield pages with a panel per region, of the score against the layer index.

    Args:
        results: The analysis's tables.
        layers: One model's layers, such as `bert.L0` to `bert.L12`.
        grid: The regions.
        metric: The metric to plot.
        axis_label: The label of the score axis.
        controls: Models to draw as horizontal lines.
    """
    layers = sorted(layers, key=get_layer_index)
    results = results.select_scores(metric, [*layers, *controls])
    colour, name = results.get_colour(layers[0]), results.name(get_model_name(layers[0]))
    legend_handles = [
        Line2D([], [], color=GREY, lw=0.4, label="participant"),
        Line2D([], [], color=FOREGROUND, lw=0.8, ls=(0, (3, 1.5)), label="chance"),
        Line2D(
            [], [], color=colour, marker="o", ms=3, label=f"above chance, q ≤ {SIGNIFICANCE_LEVEL}"
        ),
        Line2D(
            [],
            [],
            color=colour,
            marker="o",
            ms=3,
            mfc="white",
            label="not significant, or untested",
        ),
        *(
            Line2D([], [], color=results.get_colour(control), label=results.name(control))
            for control in controls
        ),
        *build_ceiling_legend(results),
    ]
    layer_indices = [get_layer_index(layer) for layer in layers]
    limits = results.compute_axis_limits(get_nominal_chance(metric))
    margin = 0.04 * (layer_indices[-1] - layer_indices[0])
    height = 1.6 if len(grid.regions) <= 2 else 0.95
    for figure, panels in grid.create_pages(height, 0.48, min_width=1.2, key=legend_handles):
        for panel in panels:
            axes = panel.axes
            axes.set(xlim=(layer_indices[0] - margin, layer_indices[-1] + margin), ylim=limits)
            round_locator = MaxNLocator("auto", steps=[1, 2, 4, 6, 10], integer=True)
            axes.xaxis.set_major_locator(
                FixedLocator(layer_indices) if len(layer_indices) < 6 else round_locator
            )
            axes.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            axes.tick_params(labelleft=panel.is_leftmost)
            if panel.is_leftmost:
                axes.set_ylabel(axis_label)
            if panel.is_bottom:
                axes.set_xlabel(f"Layer of {name}" if len(panels) == 1 else "Layer")
            draw_ceilings(axes, results, panel.region, is_vertical=False)
            for model, mean in (
                results.summarize_region(panel.region, controls)["mean"].dropna().items()
            ):
                axes.axhline(mean, color=results.get_colour(model))
            _draw_curve(axes, results, panel.region, layers)
        if len(panels) > 1:
            figure.text(0, 1, f"Layers of {name}\n", size=8, va="bottom", linespacing=0.8)
        yield figure


def get_layer_index(layer: str) -> int:
    """Return the number in a `layer` name, such as 12 for `bert.L12`."""
    return int(layer.rpartition(".L")[2])


def _draw_curve(axes: Axes, results: ResultTables, region: str, layers: Sequence[str]) -> None:
    table = results.summarize_region(region, layers)
    points = results.get_participant_scores(region, layers).to_numpy()
    if not len(points):
        label_empty_axes(axes)
        return
    layer_indices = np.array([get_layer_index(layer) for layer in layers])
    colour = results.get_colour(layers[0])
    mean = table["mean"]
    sem = table["sem"]
    is_significant = (table.q <= SIGNIFICANCE_LEVEL).to_numpy()
    lines = [np.column_stack([layer_indices, scores]) for scores in points]
    alpha = min(0.6, 2 / len(points) ** 0.5)
    axes.add_collection(LineCollection(lines, color=GREY, lw=0.35, alpha=alpha))
    axes.fill_between(
        layer_indices, mean - sem, mean + sem, color=colour, alpha=0.25, lw=0, zorder=2
    )
    axes.plot(layer_indices, table.chance, color=FOREGROUND, lw=0.8, ls=(0, (3, 1.5)))
    marker_size = float(np.clip(45 * get_axes_width(axes) / len(layers), 1.5, 3.2))
    axes.plot(
        layer_indices, mean, "o-", color=colour, ms=marker_size, mfc="white", mew=marker_size / 5
    )
    axes.plot(
        layer_indices[is_significant],
        mean[is_significant],
        "o",
        color=colour,
        ms=marker_size,
        mew=marker_size / 5,
    )
