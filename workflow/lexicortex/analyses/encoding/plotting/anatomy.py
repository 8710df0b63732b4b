"""The figure of the anatomical labels in which each region's selected voxels lie."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lexicortex.plotting.panels import RegionGrid, measure_text_width

MIN_FRACTION, MAX_LABEL_COUNT = 0.05, 7
"""A panel always shows its first label, and shows others within these limits."""
ANATOMY_CAPTION = (
    "Where each region's selected voxels lie: the share of selections, over all folds, that fell "
    f"in each anatomical label, averaged over participants. Up to {MAX_LABEL_COUNT} labels "
    f"of {MIN_FRACTION:.0%} or more are shown; anatomy.tsv has them all. Above the bars is the "
    "number of voxels that any fold selected (mean ± SD)."
)


def plot_anatomy(table: pd.DataFrame, grid: RegionGrid) -> Iterator[Figure]:
    """Yield pages with a panel for each region of `grid`. `table` is `anatomy.tsv`."""
    rank = table.groupby("region").cumcount()
    top_labels = table[(rank == 0) | ((rank < MAX_LABEL_COUNT) & (table.share >= MIN_FRACTION))]
    top_labels = top_labels.assign(
        anatomy=top_labels.anatomy.str.replace(r"(?<=^.{60}).+", "…", regex=True)
    )
    row_count = top_labels.groupby("region").size().max() + 1
    min_width = max(1.3, measure_text_width(top_labels.anatomy, 6) + 0.05)
    for figure, panels in grid.create_pages(0.13 * row_count, 0.3, 0.16, min_width=min_width):
        for panel in panels:
            axes, labels = panel.axes, top_labels[top_labels.region == panel.region]
            first_row, positions = labels.iloc[0], np.arange(1, len(labels) + 1)
            sd_text = f" ± {first_row.voxels_sd:.0f}" if first_row.n > 1 else ""
            axes.text(
                0, 0, f"{first_row.voxels:.0f}{sd_text} voxels", style="italic", va="center", size=6
            )
            axes.barh(positions, 100 * labels.share, 0.86, color="#b3d4ea")
            axes.set_yticks(positions, [f"{fraction:.0%}" for fraction in labels.share], size=6)
            for row, name in enumerate(labels.anatomy, 1):
                axes.text(0, row, f" {name}", size=6, va="center")
            axes.set(xlim=(0, min(100, 105 * top_labels.share.max())), ylim=(row_count - 0.3, -0.5))
            axes.tick_params(axis="y", length=0)
            axes.spines.left.set_visible(False)
            if panel.is_bottom:
                axes.set_xlabel("% of selected voxels")
        yield figure
