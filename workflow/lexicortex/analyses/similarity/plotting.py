"""The figures of a `similarity` analysis: matrices of correlations between models."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.errors import InputError
from lexicortex.features.storage import expand_references
from lexicortex.plotting.style import FOREGROUND, LIGHT_GREY
from lexicortex.plotting.writer import FigureWriter

MAX_ANNOTATED_LAYERS = 18
"""The cells of larger matrices are too small for a number."""


def add_matrix_figure(
    writer: FigureWriter, name: str, tests: pd.DataFrame, references: Sequence[str]
) -> None:
    """Write the figure `name` of the models in `references`, from the rows of `tests.tsv`."""
    layer_names = expand_references(references, list(dict.fromkeys([*tests.model, *tests.versus])))
    if len(layer_names) < 2:
        raise InputError(f"The figure {name!r} needs two or more 'models' to compare.")
    writer.add(name, [draw_matrix(tests, layer_names)], format_caption(tests, layer_names))


def draw_matrix(tests: pd.DataFrame, layer_names: Sequence[str]) -> Figure:
    """Draw rho for each pair of `layer_names` as a lower triangular matrix."""
    rho, q = (_build_lower_triangle(tests, layer_names, column) for column in ("effect", "q"))
    size = len(rho)
    is_annotated = len(layer_names) <= MAX_ANNOTATED_LAYERS
    side_inches = max(size * (0.34 if is_annotated else 0.14), 1.0)
    figure = Figure((side_inches, side_inches))
    axes = figure.add_axes((0, 0, 1, 1))
    # A gray background remains visible where rho is NaN.
    background = np.where(np.tri(size), 0, np.nan)
    axes.pcolormesh(
        background, cmap=colormaps["Greys"].with_extremes(under=LIGHT_GREY), vmin=1, vmax=2
    )
    cells = axes.pcolormesh(rho, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white", lw=0.4)
    centers = np.arange(size) + 0.5
    axes.set_xticks(centers, layer_names[:-1], rotation=90)
    axes.set_yticks(centers, layer_names[1:])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if is_annotated:
        for row, column in zip(*np.tril_indices(size), strict=True):
            value = rho[row, column]
            text = "n/a" if np.isnan(value) else f"{value:z.2f}".replace("-", "−")
            text = f"({text})" if q[row, column] > SIGNIFICANCE_LEVEL else text
            style = {"color": "white" if abs(value) > 0.6 else FOREGROUND, "size": 6}
            axes.text(column + 0.5, row + 0.5, text, style, ha="center", va="center")
    else:
        rows, columns = np.nonzero(q > SIGNIFICANCE_LEVEL)
        axes.scatter(columns + 0.5, rows + 0.5, s=6, c=FOREGROUND, marker="x", linewidths=0.4)
    height = min(1.0, 1.5 / side_inches)
    bar_axes = figure.add_axes((1 + 0.08 / side_inches, 1 - height, 0.09 / side_inches, height))
    figure.colorbar(cells, bar_axes, label="Spearman’s ρ", ticks=[-1, -0.5, 0, 0.5, 1])
    return figure


def format_caption(tests: pd.DataFrame, layer_names: Sequence[str]) -> str:
    """Return the caption of `draw_matrix` for the same arguments."""
    text = (
        "Spearman’s ρ between every two models’ Pearson correlations of all pairs of the "
        f"{tests['n'].max()} stimuli."
    )
    drawn_tests = tests[tests["model"].isin(layer_names) & tests["versus"].isin(layer_names)]
    if (drawn_tests["q"] > SIGNIFICANCE_LEVEL).any():
        marks = "Brackets" if len(layer_names) <= MAX_ANNOTATED_LAYERS else "Crosses"
        text += f" {marks} mark pairs that are not significant (q > {SIGNIFICANCE_LEVEL})."
    elif drawn_tests["q"].notna().any():
        text += f" Every tested pair is significant (q ≤ {SIGNIFICANCE_LEVEL})."
    if drawn_tests["effect"].isna().any():
        text += " Grey pairs could not be compared."
    return text


def _build_lower_triangle(tests: pd.DataFrame, layer_names: Sequence[str], column: str) -> Floats:
    """Return `column` with rows `layer_names[1:]`, columns `layer_names[:-1]`, and NaN above."""
    table = tests.pivot(index="model", columns="versus", values=column)
    values = table.reindex(index=layer_names, columns=layer_names).to_numpy(float)
    symmetric = np.fmax(values, values.T)[1:, :-1]
    return np.where(np.tri(len(symmetric)), symmetric, np.nan)
