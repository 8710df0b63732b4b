"""Maximum intensity projections of volumes, on pages with titles and a colour bar."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.transforms import Affine2D, Bbox
from nibabel.nifti1 import Nifti1Image
from nibabel.processing import resample_to_output

from lexicortex.arrays import Floats
from lexicortex.plotting.panels import LINE_HEIGHT, add_axes_in_inches, wrap_label
from lexicortex.plotting.style import COLUMN_WIDTH, GREY, PAGE_WIDTH
from lexicortex.recordings.geometry import TEMPLATE_SPACES, Geometry

SIDES = ("left", "top", "right")


@dataclass(frozen=True)
class View:
    """One projection of a volume, from one of `SIDES`."""

    side: str
    depth: Floats
    """(row_count, column_count): the number of mask voxels projected onto each pixel."""
    values: Floats
    """(row_count, column_count): the maximum of their values."""
    box: Bbox
    """The pixels' extent, in millimetres rightward and upward."""
    is_mni: bool


class VolumeProjector:
    """Projects values of the channels of `geometry`, after resampling to RAS orientation."""

    def __init__(self, geometry: Geometry) -> None:
        assert geometry.affine is not None
        voxels = np.array(np.unravel_index(geometry.index, geometry.shape))
        corner = voxels.min(axis=1) - 1
        voxels -= corner[:, None]
        channels = np.zeros(voxels.max(axis=1) + 2, np.int32)
        channels[tuple(voxels)] = np.arange(1, len(geometry.index) + 1)
        affine = geometry.affine.astype(float)
        affine[:3, 3] += affine[:3, :3] @ corner
        self.voxel_sizes = np.abs(affine[:3, :3]).max(axis=1)
        ras_image = resample_to_output(Nifti1Image(channels, affine), self.voxel_sizes, order=0)
        x, y, z = np.nonzero(ras_image.dataobj)
        ras_image = ras_image.slicer[
            x.min() : x.max() + 1, y.min() : y.max() + 1, z.min() : z.max() + 1
        ]
        self.channels = np.asarray(ras_image.dataobj)
        """Each voxel's channel, counted from 1; 0 outside the mask."""
        self.origin = ras_image.affine[:3, 3] - self.voxel_sizes / 2
        self.is_mni = geometry.space == "MNI"
        x_coordinates = ras_image.affine[0, 3] + self.voxel_sizes[0] * np.arange(len(self.channels))
        self.is_left = x_coordinates < (
            0 if geometry.space in TEMPLATE_SPACES else x_coordinates.mean()
        )
        """Which sagittal slices are in the left hemisphere, or in native space the left half."""

    def project_values(self, values: Floats, sides: Sequence[str] = SIDES) -> list[View]:
        """Project non-negative (channel_count,) `values`. A side view shows only its hemisphere."""
        volume, mask = self._to_volume(values), self.channels > 0
        x0, y0, z0 = self.origin
        x1, y1, z1 = self.origin + self.voxel_sizes * volume.shape
        views = []
        for side in sides:
            half = {"left": self.is_left, "right": ~self.is_left, "top": slice(None)}[side]
            axis = 2 if side == "top" else 0
            depth, maxima = mask[half].sum(axis).T, volume[half].max(axis, initial=0).T
            extents = (x0, y0, x1, y1) if side == "top" else (y0, z0, y1, z1)
            if side == "left":
                depth, maxima, extents = depth[:, ::-1], maxima[:, ::-1], (-y1, z0, -y0, z1)
            views.append(View(side, depth, maxima, Bbox.from_extents(*extents), self.is_mni))
        return views

    def get_dominant_hemisphere(self, values: Floats) -> str:
        """Return the side, `left` or `right`, with the larger sum of (channel_count,) `values`."""
        slices = self._to_volume(values).sum(axis=(1, 2))
        return "left" if slices[self.is_left].sum() >= slices[~self.is_left].sum() else "right"

    def _to_volume(self, values: Floats) -> Floats:
        return np.concatenate([[0], values]).astype(np.float32)[self.channels]


def draw_views(
    axes: Axes, views: Sequence[View], colormap: Colormap, has_letters: bool = True
) -> None:
    """Draw `views` side by side: the mask in grey, and values in (0, 1] in `colormap`.

    With `has_letters`, L and R mark the hemispheres.
    """
    boxes = [Bbox.union([v.box, _load_outline(v.side)[1]]) if v.is_mni else v.box for v in views]
    height, x = max(box.height for box in boxes), 0.0
    for view, box in zip(views, boxes, strict=True):
        shift = Affine2D().translate(x - box.x0, -(box.y0 + box.y1) / 2)
        shade = 0.95 - 0.12 * view.depth / max(1, float(view.depth.max()))
        pixels = np.dstack([shade, shade, shade, view.depth > 0])
        pixels[view.values > 0] = colormap(view.values[view.values > 0])
        left, bottom, right, top = view.box.transformed(shift).extents
        axes.imshow(pixels, origin="lower", extent=(left, right, bottom, top), interpolation="none")
        if view.is_mni:
            paths = [shift.transform_path(path) for path in _load_outline(view.side)[0]]
            axes.add_collection(PathCollection(paths, fc="none", ec="#6e6e6e", lw=0.2), False)
        if has_letters:
            letters = {"left": "L ", "top": "LR", "right": " R"}[view.side]
            for letter, fraction, align in zip(letters, (0, 1), ("left", "right"), strict=True):
                axes.text(
                    x + fraction * box.width, height / 2, letter, _LETTER_STYLE, ha=align, va="top"
                )
        x += box.width * 1.04
    axes.set(xlim=(-1, x), ylim=(-height / 2 - 1, height / 2 + 1), anchor="W")
    axes.set_axis_off()


_LETTER_STYLE = {"size": 5.5, "color": GREY}


@cache
def _load_outline(side: str) -> tuple[list[Path], Bbox]:
    """Return nilearn's outline of the MNI template, in a view's millimetres, and its bounds."""
    from nilearn.plotting.glass_brain import plot_brain_schematics  # slow, and for MNI alone

    axes = Figure().add_subplot()
    plot_brain_schematics(axes, "z" if side == "top" else "x")
    mirror = Affine2D().scale(-1 if side == "left" else 1, 1)
    paths = [
        (patch.get_transform() - axes.transData + mirror).transform_path(patch.get_path())
        for patch in axes.patches
    ]
    outline = Path.make_compound_path(*paths)
    return [outline], outline.get_extents()


PROJECTION_CAPTION = (
    "The views see through the left hemisphere, the whole brain from above, and the right "
    "hemisphere; grey is the mask."
)
MAXIMUM_PROJECTION_CAPTION = (
    f"{PROJECTION_CAPTION} Colour is the highest value along each line of sight."
)
SEQUENTIAL_COLORMAP = ListedColormap(colormaps["magma_r"](np.linspace(0.1, 0.9, 256)))
TITLES_PER_PAGE = 21

ViewsByTitle = Mapping[str, Sequence[View]]


def plot_views(
    views_by_title: ViewsByTitle, colormap: Colormap, paired: bool = False
) -> Iterator[Figure]:
    """Yield pages of titled views. With `paired`, each row has two titles."""
    titles = list(views_by_title)
    width, column_count = (
        (COLUMN_WIDTH, 1) if len(titles) == 1 else (PAGE_WIDTH, 2 if len(titles) in (2, 4) else 3)
    )
    column_count, per_page = (2, 12) if paired else (column_count, TITLES_PER_PAGE)
    column_width = width / column_count
    names = {title: wrap_label(title, column_width) for title in titles}
    title_height = LINE_HEIGHT * max((name.count("\n") + 1 for name in names.values()), default=0)
    row_height = title_height + column_width / 3 + 0.12
    for start in range(0, len(titles), per_page):
        page = titles[start : start + per_page]
        page_height = math.ceil(len(page) / column_count) * row_height
        figure = Figure((width, page_height))
        for index, title in enumerate(page):
            x = index % column_count * column_width
            y = page_height - index // column_count * row_height
            figure.text(x / width, y / page_height, names[title], va="top", weight="bold")
            axes = add_axes_in_inches(
                figure,
                x,
                y - title_height - column_width / 3,
                column_width * 0.94,
                column_width / 3,
            )
            draw_views(axes, views_by_title[title], colormap)
        yield figure


def plot_views_with_colorbar(
    views_by_title: ViewsByTitle,
    colormap: Colormap,
    limits: tuple[float, float],
    label: str,
    extend: str = "neither",
    paired: bool = False,
) -> Iterator[Figure]:
    """Yield the pages of `plot_views`, each with a colour bar.

    Args:
        views_by_title: Views with values from 0 to 1.
        colormap: The colours of those values.
        limits: The values that the colour bar shows for 0 and 1.
        label: The colour bar's label.
        extend: Matplotlib's option for the colour bar's pointed ends.
        paired: Whether each row has two titles.
    """
    for figure in plot_views(views_by_title, colormap, paired):
        bar = add_axes_in_inches(figure, figure.get_figwidth() / 2 - 0.8, -0.12, 1.6, 0.07)
        scale = ScalarMappable(Normalize(*limits), colormap)
        figure.colorbar(scale, bar, orientation="horizontal", label=label, extend=extend)
        yield figure


def plot_positive_views(views_by_title: ViewsByTitle, label: str) -> Iterator[Figure]:
    """Yield pages of the views' positive values, on one colour bar with this `label`."""
    maximum = (
        max(float(view.values.max()) for views in views_by_title.values() for view in views) or 0.1
    )
    scaled = {
        title: [replace(view, values=view.values / maximum) for view in views]
        for title, views in views_by_title.items()
    }
    return plot_views_with_colorbar(scaled, SEQUENTIAL_COLORMAP, (0, maximum), label)
