"""Draw a `glm` analysis's maps, and its contrasts by region."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.plotting.brain import (
    PROJECTION_CAPTION,
    View,
    VolumeProjector,
    plot_views_with_colorbar,
)
from lexicortex.plotting.marks import MARK_COLUMN_WIDTH, draw_marks
from lexicortex.plotting.panels import (
    RegionGrid,
    draw_participant_points,
    label_rows,
    measure_text_width,
    wrap_label,
)
from lexicortex.plotting.style import COLOURS, FOREGROUND

DIVERGING_COLOUR_MAP = ListedColormap(colormaps["RdBu_r"](np.r_[0.02:0.36:128j, 0.64:0.98:128j]))
PROJECTION_CAPTION = (
    f"{PROJECTION_CAPTION} Colour is the most extreme value along each line of sight."
)
GROUP_CAPTION = (
    f"{{}}: the voxels that differ from 0 across participants (q ≤ {SIGNIFICANCE_LEVEL}). "
    f"{PROJECTION_CAPTION}"
)
PARTICIPANT_CAPTION = (
    f"{{}}: each participant's t, where q ≤ {SIGNIFICANCE_LEVEL} after allowing for "
    f"autocorrelation. {PROJECTION_CAPTION}"
)
MAX_REGION_COUNT = 40


def draw_map_pages(
    maps: Mapping[str, tuple[VolumeProjector, Floats]], label: str
) -> Iterator[Figure]:
    """Yield pages of signed `maps`, by title, on one colour scale. Zeros are not drawn."""
    finite_maps = {title: (brain, np.nan_to_num(values)) for title, (brain, values) in maps.items()}
    magnitudes = np.abs(
        np.concatenate([[], *(values[values != 0] for _, values in finite_maps.values())])
    )
    limit = float(np.percentile(magnitudes, 99)) if len(magnitudes) else 5
    projections = {
        title: _project_signed_values(brain, values / limit)
        for title, (brain, values) in finite_maps.items()
    }
    return plot_views_with_colorbar(
        projections, DIVERGING_COLOUR_MAP, (-limit, limit), wrap_label(label, 3), "both"
    )


def _project_signed_values(brain: VolumeProjector, values: Floats) -> list[View]:
    views = []
    for positive, negative in zip(
        *(brain.project_values((sign * values).clip(0, 1)) for sign in (1, -1)), strict=True
    ):
        signed = np.where(positive.values >= negative.values, positive.values, -negative.values)
        views.append(replace(positive, values=np.where(signed == 0, 0, 0.5 + 0.499 * signed)))
    return views


def build_region_caption(tests: pd.DataFrame) -> str:
    caption = (
        "Each contrast's t in each region. Bars are the mean of the participants (circles), with "
        f"its standard error. Stars: the test across participants, "
        f"q ≤ {SIGNIFICANCE_LEVEL}, 0.01 and 0.001."
    )
    if (region_count := tests.region.nunique()) > MAX_REGION_COUNT:
        caption += (
            f" These are the {MAX_REGION_COUNT} of {region_count:,} regions with the largest means."
        )
    return caption


def draw_region_pages(scores: pd.DataFrame, tests: pd.DataFrame) -> Iterator[Figure]:
    """Yield pages with a panel for each contrast and a bar for each region."""
    max_effects = tests.effect.abs().groupby(tests.region, sort=False).max()
    regions = [
        region
        for region in max_effects.index
        if region in max_effects.fillna(0).nlargest(MAX_REGION_COUNT).index
    ]
    names = [wrap_label(region, 4)[:40] for region in regions]
    points = scores[(scores.metric == "t") & scores.region.isin(regions)]
    grid = RegionGrid(list(tests.model.unique()), {})
    for figure, panels in grid.create_pages(
        0.2 * len(regions) + 0.1, measure_text_width(names) + 0.1, MARK_COLUMN_WIDTH
    ):
        for panel in panels:
            label_rows(panel, names, "t within participant", ticks=5)
            contrast_scores = points[points.model == panel.region]
            table = contrast_scores.pivot(index="participant", columns="region", values="score")
            _draw_bars(panel.axes, table.reindex(columns=regions))
            contrast_tests = tests[(tests.model == panel.region) & tests.region.isin(regions)]
            draw_marks(panel.axes, contrast_tests, "region", regions)
        yield figure


def _draw_bars(axes: Axes, table: pd.DataFrame) -> None:
    mean = table.mean().to_numpy()
    axes.barh(np.arange(len(mean)), mean, 0.74, color=COLOURS[4], lw=0)
    axes.axvline(0, color=FOREGROUND, lw=0.8)
    draw_participant_points(axes, table.to_numpy(), mean, table.sem().to_numpy(), size=2)
