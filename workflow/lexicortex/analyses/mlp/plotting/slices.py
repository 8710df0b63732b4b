"""Observed and predicted images, as rows of horizontal slices."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.figure import Figure
from nibabel.orientations import apply_orientation, io_orientation

from lexicortex.arrays import Bools, Floats
from lexicortex.plotting.panels import add_axes_in_inches, measure_text_width, wrap_label
from lexicortex.plotting.style import LIGHT_GREY, PAGE_WIDTH
from lexicortex.recordings.geometry import Geometry, compute_voxel_sizes

COLOUR_MAP = colormaps["RdBu_r"]
DEFAULT_SLICE_COUNT, ROWS_PER_PAGE = 5, 8
MAX_ROW_HEIGHT = 0.95


def draw_slice_pages(
    geometry: Geometry,
    images: Mapping[str, Floats],
    slice_numbers: Sequence[int] | None,
    title: str,
) -> Iterator[Figure]:
    """Yield pages with a row of slices for each image.

    Args:
        geometry: The grid of the channels.
        images: Arrays of shape (channel_count,), by label. The first is the observed image.
        slice_numbers: The slices, counted from 1 at the bottom, or None for the default.
        title: The title of each page.
    """
    mask = ~np.isnan(_build_volume(geometry, np.zeros(len(geometry.index))))
    volumes = {name: _build_volume(geometry, values) for name, values in images.items()}
    observed, *predicted = volumes
    slice_indices = (
        [n - 1 for n in slice_numbers] if slice_numbers else _select_slices(volumes[observed])
    )
    x, y, _ = np.nonzero(mask)
    bounding_box = slice(x.min(), x.max() + 1), slice(y.min(), y.max() + 1), np.array(slice_indices)
    scales = [
        _build_colour_scale([volumes[name] for name in names]) for names in ([observed], predicted)
    ]

    labels = {name: wrap_label(name, 1.2) for name in volumes}
    left_margin = measure_text_width(labels.values(), 7) + 0.1
    sizes = _get_oriented_voxel_sizes(geometry)
    slice_width, slice_height = (
        (mask[bounding_box].shape[0] + 2) * sizes[0],
        (mask[bounding_box].shape[1] + 2) * sizes[1],
    )
    row_height = min(
        MAX_ROW_HEIGHT,
        (PAGE_WIDTH - left_margin - 0.8) / len(slice_indices) * slice_height / slice_width,
    )
    row_width = row_height * slice_width / slice_height * len(slice_indices)
    for start in range(0, len(predicted), ROWS_PER_PAGE - 1):
        names = [observed, *predicted[start : start + ROWS_PER_PAGE - 1]]
        figure = Figure((left_margin + row_width + 0.8, row_height * len(names) + 0.45))
        figure.text(0, 1, wrap_label(title, left_margin + row_width), va="top", weight="bold")
        axes = add_axes_in_inches(figure, left_margin, 0, row_width, row_height * len(names))
        rows = [
            _render_row(volumes[n][bounding_box], mask[bounding_box], scales[n != observed])
            for n in names
        ]
        extent = 0, len(slice_indices), len(names), 0
        axes.imshow(np.vstack(rows), extent=extent, aspect="auto", interpolation="none")
        axes.set_xticks(
            np.arange(len(slice_indices)) + 0.5, [f"slice {z + 1}" for z in slice_indices]
        )
        axes.set_yticks(np.arange(len(names)) + 0.5, [labels[name] for name in names], size=7)
        axes.tick_params(length=0, labeltop=True, labelbottom=False)
        axes.spines[:].set_visible(False)
        for index, label in enumerate(["Observed", "Predicted"]):
            colour_bar_axes = add_axes_in_inches(
                figure,
                left_margin + row_width + 0.12,
                row_height * (len(names) - index - 0.9),
                0.06,
                row_height * 0.8,
            )
            figure.colorbar(scales[index], colour_bar_axes, label=label).outline.set_linewidth(0.4)
        yield figure


def _build_volume(geometry: Geometry, values: Floats) -> Floats:
    """Return `values` on the grid, in RAS orientation if there is an affine."""
    volume = np.full(geometry.shape, np.nan, np.float32)
    volume.flat[geometry.index] = values
    if geometry.affine is None:
        return volume
    return apply_orientation(volume, io_orientation(geometry.affine))


def _get_oriented_voxel_sizes(geometry: Geometry) -> Floats:
    if geometry.affine is None:
        return np.ones(3)
    return compute_voxel_sizes(geometry.affine)[np.argsort(io_orientation(geometry.affine)[:, 0])]


def _select_slices(volume: Floats) -> list[int]:
    """Return slice indices at evenly spaced quantiles of the voxels' heights."""
    slice_indices = np.nonzero(~np.isnan(volume))[2]
    quantiles = (np.arange(DEFAULT_SLICE_COUNT) + 0.5) / DEFAULT_SLICE_COUNT
    return np.unique(np.quantile(slice_indices, quantiles, method="nearest")).astype(int).tolist()


def _build_colour_scale(volumes: Sequence[Floats]) -> ScalarMappable:
    values = np.concatenate([volume[~np.isnan(volume)] for volume in volumes])
    limit = float(np.percentile(np.abs(values), 99)) or 1
    return ScalarMappable(Normalize(-limit, limit), COLOUR_MAP)


def _render_row(slices: Floats, mask: Bools, scale: ScalarMappable) -> Floats:
    """Return an RGBA image of the `slices`, concatenated horizontally."""
    colours = np.ones((*slices.shape, 4))
    colours[mask] = to_rgba(LIGHT_GREY)
    colours[~np.isnan(slices)] = scale.to_rgba(slices[~np.isnan(slices)])
    padded = np.pad(colours, ((1, 1), (1, 1), (0, 0), (0, 0)), constant_values=1)
    return np.hstack(list(padded.transpose(2, 1, 0, 3)[:, ::-1]))
