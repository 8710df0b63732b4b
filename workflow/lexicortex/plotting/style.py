"""The style of all figures, and saving them. Importing this module sets matplotlib's defaults."""

import textwrap
from pathlib import Path

import matplotlib
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox

from lexicortex.io.files import write_atomically
from lexicortex.plotting.stamp import PNG_STAMP_KEY

# A journal's column and page, in inches.
COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0
FOREGROUND, GREY, LIGHT_GREY = "#1a1a1a", "#8c8c8c", "#e3e3e3"
WARNING_COLOUR = "#b2182b"
DPI = 250

# Okabe and Ito's colour-blind-safe colours, then some of Paul Tol's.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#882255", "#999933", "#332288", "#44aa99", "#ddcc77"),
)

matplotlib.use("Agg")
matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "font.size": 7,
        "axes.titlesize": 7.5,
        "axes.titlepad": 4,
        "axes.labelsize": 7,
        "figure.titlesize": 8,
        "figure.labelsize": 7,
        "legend.fontsize": 6.5,
        "xtick.labelsize": 6.5,
        "ytick.labelsize": 6.5,
        "text.parse_math": False,  # users' names may hold `$`
        "text.color": FOREGROUND,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.formatter.useoffset": False,
        "xtick.major.width": 0.6,
        "ytick.major.width": 0.6,
        "xtick.major.size": 2.5,
        "ytick.major.size": 2.5,
        "xtick.major.pad": 2,
        "ytick.major.pad": 2,
        "lines.linewidth": 1,
        "legend.frameon": False,
        "legend.handlelength": 1.4,
        "legend.handletextpad": 0.4,
        "legend.columnspacing": 1.2,
        "pdf.fonttype": 42,  # text stays editable, as journals ask
    }
)


def get_model_colour(model_index: int) -> str:
    """Return the colour of the study's model at `model_index`. Later palette cycles are lighter."""
    cycle, index = divmod(model_index, len(COLOURS))
    return blend_with_white(COLOURS[index], 0.55 ** (cycle % 3))


def blend_with_white(colour: str, strength: float) -> str:
    """Mix `colour` with white. A `strength` of 1 leaves it unchanged, and 0 gives white."""
    red, green, blue = (1 - strength * (1 - value) for value in to_rgb(colour))
    return to_hex((red, green, blue))


def save_figure(figure: Figure, directory: Path, name: str, stamp: str) -> None:
    """Write `NAME.pdf` and `NAME.png` to `directory`, cropped, with any `stamp` below `figure`."""
    # Lay out and measure once, for both files.
    figure.set_dpi(DPI)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine("none")
    box = figure.get_tightbbox()
    if stamp:
        x, y = (box.x1, box.y0 - 0.04) / figure.get_size_inches()
        lines = textwrap.fill(stamp, max(20, int(box.width * 16)))
        text = figure.text(
            x, y, lines, color=WARNING_COLOUR, size=6.5, weight="bold", ha="right", va="top"
        )
        box = Bbox.union([box, text.get_window_extent().transformed(Affine2D().scale(1 / DPI))])
    for suffix, metadata in ("pdf", {"CreationDate": None}), ("png", {PNG_STAMP_KEY: stamp}):
        with write_atomically(directory / f"{name}.{suffix}") as partial_path:
            figure.savefig(partial_path, dpi=DPI, bbox_inches=box.padded(0.04), metadata=metadata)
