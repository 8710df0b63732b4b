"""The figure of the layers that `MODEL.best` selected."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lexicortex.plotting.layers import get_layer_index
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.results import ResultTables


def plot_best_layers(
    results: ResultTables, model: str, table: pd.DataFrame, grid: RegionGrid
) -> Iterator[Figure]:
    """Yield pages with a panel for each region of `grid`. `table` is `best-MODEL.tsv`."""
    fractions = (
        table.assign(layer=table.layer.map(get_layer_index))
        .groupby(["region", "layer"])
        .share.mean()
    )
    layer_indices = fractions.index.get_level_values("layer")
    for figure, panels in grid.create_pages(
        1.2 if len(grid.regions) <= 2 else 0.8, 0.48, min_width=1.2
    ):
        for panel in panels:
            axes = panel.axes
            axes.set(
                xlim=(layer_indices.min() - 0.7, layer_indices.max() + 0.7),
                ylim=(0, 1.05 * fractions.max()),
            )
            axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 4, 6, 10], integer=True))
            axes.tick_params(labelleft=panel.is_leftmost)
            if panel.is_leftmost:
                axes.set_ylabel("Share of folds")
            if panel.is_bottom:
                axes.set_xlabel(f"Layer of {results.name(model)}")
            if panel.region in fractions:
                region_fractions = fractions[panel.region]
                axes.bar(
                    region_fractions.index, region_fractions, color=results.get_colour(model), lw=0
                )
        yield figure


def describe_best_layers(model: str) -> str:
    """Return the caption of `plot_best_layers` for `model`."""
    return (
        f"The layers behind {model}.best: how often each was chosen, over all participants' folds. "
        "A fold chooses without its test stimuli."
    )
