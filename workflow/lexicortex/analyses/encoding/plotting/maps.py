"""Brain views of regions and of selected voxels, and each region's inset."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from lexicortex.arrays import Floats
from lexicortex.errors import format_list
from lexicortex.io.files import read_json, write_json
from lexicortex.plotting.brain import (
    SEQUENTIAL_COLORMAP,
    View,
    ViewsByTitle,
    VolumeProjector,
    draw_views,
    plot_views,
    plot_views_with_colorbar,
)
from lexicortex.plotting.panels import INSET_SIZE, measure_text_width, wrap_label
from lexicortex.plotting.style import WARNING_COLOUR
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.group import find_common_geometry
from lexicortex.recordings.selection import Selection


def compute_selection_frequency(selection: Selection) -> Floats:
    """Return the (channel_count,) fraction of folds in which any region selected each channel."""
    frequencies = np.zeros(len(selection.geometry.index))
    if regions := list(selection.scorable.values()):
        channels = np.unique(np.concatenate([region.used for region in regions]))
        is_selected = np.zeros((len(regions[0].chosen), len(channels)), bool)
        for region in regions:
            is_selected[:, np.searchsorted(channels, region.used)] |= region.chosen
        frequencies[channels] = is_selected.mean(axis=0)
    return frequencies


def compute_group_mean(maps: Iterable[tuple[Geometry, Floats]]) -> tuple[Geometry, Floats] | None:
    """Average participants' `maps`, or return None unless several share a template and grid."""
    geometries, values = zip(*maps, strict=True)
    index = np.unique(np.concatenate([geometry.index for geometry in geometries]))
    common = find_common_geometry([replace(geometry, index=index) for geometry in geometries])
    if common is None or common.affine is None:
        return None
    total = np.zeros(len(index))
    for geometry, channel_values in zip(geometries, values, strict=True):
        total[np.searchsorted(index, geometry.index)] += channel_values
    return common, total / len(values)


@dataclass(frozen=True)
class RegionInsets:
    pictures: dict[str, str]
    """The file name of each region's inset."""
    participants: list[str]
    """The participants whose brains the insets show."""
    simulated: bool
    """Whether any participant's recordings are simulated."""

    @property
    def caption(self) -> str:
        if not self.pictures:
            return ""
        noun = "participants" if len(self.participants) > 1 else "participant"
        return (
            f"Insets show each region in {noun} {format_list(self.participants)}, from its own "
            "side and from above (left is left)."
        )

    def save(self, directory: Path) -> None:
        write_json(directory / "places.json", asdict(self))

    @classmethod
    def load(cls, directory: Path) -> RegionInsets:
        return cls(**read_json(directory / "places.json"))


# Paul Tol's colour-blind-safe muted and vibrant sets.
REGION_COLOURS = (
    *("#88ccee", "#332288", "#117733", "#ddcc77", "#cc6677", "#44aa99", "#882255", "#999933"),
    *("#aa4499", "#ee7733", "#0077bb", "#ffaabb", "#cc3311", "#bbcc33", "#555555", "#aaaaff"),
)


def project_regions(
    brain: VolumeProjector, selection: Selection, names: Sequence[str]
) -> list[View]:
    """Project the regions of `selection`, coloured by index in `names`, smaller ones in front."""
    regions = list(selection.regions.values())
    colours = np.array([names.index(name) for name in selection.regions]) % len(REGION_COLOURS)
    order = np.argsort([-len(region.channels) for region in regions], kind="stable")
    layer = np.zeros(len(selection.geometry.index))
    for rank, index in enumerate(order, 1):
        layer[regions[index].channels] = rank
    shades = np.concatenate([[0], (colours[order] + 0.5) / len(REGION_COLOURS)])
    return [
        View(view.side, view.depth, shades[view.values.astype(int)], view.box, view.is_mni)
        for view in brain.project_values(layer)
    ]


def plot_regions(views_by_title: ViewsByTitle, regions: Sequence[str]) -> Iterator[Figure]:
    """Yield pages of `project_regions` views, with a legend if all `regions` differ in colour."""
    names = [wrap_label(region, 1.6) for region in regions]
    handles = [Patch(color=c, label=name) for c, name in zip(REGION_COLOURS, names, strict=False)]
    for figure in plot_views(views_by_title, ListedColormap(REGION_COLOURS)):
        if len(handles) == len(regions):
            max_column_count = max(
                1, int(figure.get_figwidth() / (measure_text_width(names) + 0.35))
            )
            figure.legend(
                handles=handles,
                loc="upper center",
                bbox_to_anchor=(0.5, 0),
                ncols=math.ceil(len(handles) / math.ceil(len(handles) / max_column_count)),
                handlelength=0.8,
            )
        yield figure


def plot_selection_frequency(views_by_title: ViewsByTitle, maximum: float = 1) -> Iterator[Figure]:
    """Yield pages of selection frequencies, which the views hold as fractions of `maximum`."""
    return plot_views_with_colorbar(
        views_by_title, SEQUENTIAL_COLORMAP, (0, 100 * maximum), "Selected in % of folds"
    )


def write_region_inset(
    path: Path, brain: VolumeProjector, selection: Selection, region: str
) -> None:
    """Write the image of `region` that appears above its panels to `path`."""
    mask = np.zeros(len(selection.geometry.index))
    mask[selection.regions[region].channels] = 1
    figure = Figure(INSET_SIZE)
    views = brain.project_values(mask, (brain.get_dominant_hemisphere(mask), "top"))
    draw_views(
        figure.add_axes((0, 0, 1, 1)), views, ListedColormap([WARNING_COLOUR]), has_letters=False
    )
    figure.savefig(path, dpi=500)
