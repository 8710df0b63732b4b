"""Significance marks and noise ceilings, with their legend entries and captions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, Transform

from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import GREY
from lexicortex.stats.table import LOW_POWER_PREFIX

CEILING_COLOUR = "#6b4c2a"


def draw_ceilings(axes: Axes, results: ResultTables, region: str, is_vertical: bool) -> None:
    """Draw the mean ceiling of `region` as a vertical or horizontal line, in a band of ± SEM."""
    line, band = (axes.axvline, axes.axvspan) if is_vertical else (axes.axhline, axes.axhspan)
    means = results.summarize_ceilings()
    for row in means[means.region == region].itertuples():
        band(row.low, row.high, color=CEILING_COLOUR, alpha=0.13, lw=0, zorder=0)
        line(row.mean, color=CEILING_COLOUR, lw=0.8, zorder=1)


def build_ceiling_legend(results: ResultTables) -> list[Line2D]:
    """Return the legend handle of the ceilings, if `results` has any."""
    return (
        []
        if results.ceilings.empty
        else [Line2D([], [], color=CEILING_COLOUR, lw=0.8, label="ceiling")]
    )


def describe_ceilings(results: ResultTables) -> str:
    """Return the caption's sentence on the ceilings, if `results` has any."""
    caption = "Brown lines are noise ceilings from repeats, mean ± SEM and unclipped."
    return "" if results.ceilings.empty else caption


MARK_COLUMN_WIDTH = 0.24
"""The width of the column of marks, in inches."""
NOT_SIGNIFICANT, UNDERPOWERED, BELOW_CHANCE = "n.s.", "n/a", "†"
MARK_DESCRIPTIONS = {
    UNDERPOWERED: "marks a test with too few participants or permutations to be significant.",
    BELOW_CHANCE: (
        f"marks a score that exceeds its permutation null (q ≤ {SIGNIFICANCE_LEVEL}), but is "
        "not above chance."
    ),
}


def format_significance(q: float) -> str:
    """Return the stars for the corrected p-value `q`, or an empty string if it is NaN."""
    if np.isnan(q):
        return ""
    return "*" * sum(q <= level for level in (SIGNIFICANCE_LEVEL, 0.01, 0.001)) or NOT_SIGNIFICANT


def assign_marks(tests: pd.DataFrame) -> pd.Series[str]:
    """Return the mark of each row of `tests` that is against chance."""
    tests = tests[tests.versus == "chance"]
    symbols = pd.Series([format_significance(q) for q in tests.q], tests.index, str)
    is_underpowered = tests.note.astype(str).str.startswith(LOW_POWER_PREFIX) & (
        symbols == NOT_SIGNIFICANT
    )
    is_below_chance = (
        (tests.test == "permutation") & (tests.q <= SIGNIFICANCE_LEVEL) & (tests.effect <= 0)
    )
    return symbols.mask(is_underpowered, UNDERPOWERED).mask(is_below_chance, BELOW_CHANCE)


def draw_marks(axes: Axes, tests: pd.DataFrame, column: str, rows: list[str]) -> None:
    """Draw each test's mark to the right of `axes`, at the index of its `column` in `rows`."""
    symbols = assign_marks(tests)
    for name, mark in zip(tests[column][symbols.index], symbols, strict=True):
        text_arguments, transform = (0.03, rows.index(name), mark), get_margin_transform(axes)
        if mark in (NOT_SIGNIFICANT, UNDERPOWERED):
            axes.text(*text_arguments, transform=transform, size=5.5, color=GREY, va="center")
        elif mark:
            axes.text(*text_arguments, transform=transform, va="center_baseline")


def describe_chance_tests(tests: pd.DataFrame) -> str:
    """Return the names of the `tests` against chance, or an empty string if none was run."""
    kinds = tests.test[(tests.versus == "chance") & tests.q.notna()].unique()
    return f"{' or '.join(kinds)} test, FDR-corrected" if len(kinds) else ""


def describe_marks(tests: pd.DataFrame) -> str:
    """Return the caption's sentences on the marks of `tests`."""
    if not (test_description := describe_chance_tests(tests)):
        return "No score was tested against chance."
    levels = f"* q ≤ {SIGNIFICANCE_LEVEL}, ** q ≤ 0.01, *** q ≤ 0.001"
    other_marks = (
        f" {mark} {text}"
        for mark, text in MARK_DESCRIPTIONS.items()
        if mark in set(assign_marks(tests))
    )
    return f"Stars mark scores above chance ({test_description}): {levels}.{''.join(other_marks)}"


def get_margin_transform(axes: Axes) -> Transform:
    """Return the transform with x in inches to the right of `axes`, and y in data units."""
    return (
        Affine2D().scale(1 / get_axes_width(axes), 1).translate(1, 0) + axes.get_yaxis_transform()
    )


def get_axes_width(axes: Axes) -> float:
    """Return the width of `axes` in inches."""
    return axes.bbox.width / axes.figure.dpi
