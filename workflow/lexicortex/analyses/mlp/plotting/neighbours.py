"""Each model's nearest words, as ranked bars."""

import textwrap
from collections.abc import Iterator
from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from lexicortex.plotting.panels import (
    LINE_HEIGHT,
    add_axes_in_inches,
    measure_text_width,
    wrap_label,
)
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import GREY, PAGE_WIDTH

SEARCH_SPACE_TITLES = {
    "vocabulary": "nearest words",
    "features": "largest features",
    "stimuli": "nearest stimuli",
}
MAX_LABEL_LENGTH = 44
WORDS_PER_PAGE = 4


def draw_neighbour_pages(table: pd.DataFrame, results: ResultTables) -> Iterator[Figure]:
    """Yield pages with a row per word and a column per model, showing each pair's first list."""
    table = table[table.among == table.groupby(["word", "model"]).among.transform("first")]
    table = table.assign(label=[_truncate_label(text) for text in table.neighbour])
    words, models = list(table.word.unique()), list(table.model.unique())
    column_width = max(measure_text_width(table.label.unique(), 6) + 0.42, 1.15)
    columns_per_page, list_height = (
        max(int(PAGE_WIDTH / column_width), 1),
        0.105 * table["rank"].max(),
    )
    row_height = list_height + 3 * LINE_HEIGHT + 0.15
    for first_word, first_model in product(
        range(0, len(words), WORDS_PER_PAGE), range(0, len(models), columns_per_page)
    ):
        rows, columns = (
            words[first_word : first_word + WORDS_PER_PAGE],
            models[first_model : first_model + columns_per_page],
        )
        width, height = column_width * len(columns), row_height * len(rows)
        figure = Figure((width, height))
        axes = add_axes_in_inches(figure, 0, 0, width, height)
        axes.set(xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        for (row, word), (column, model) in product(enumerate(rows), enumerate(columns)):
            x, y = column * column_width, row * row_height
            if not column:
                axes.text(x, y, wrap_label(word, width), va="top", weight="bold")
            if (entries := table[(table.word == word) & (table.model == model)]).empty:
                continue
            axes.text(x, y + 1.1 * LINE_HEIGHT, _truncate_label(results.name(model)), va="top")
            axes.text(
                x,
                y + 2 * LINE_HEIGHT,
                SEARCH_SPACE_TITLES[entries.among.iloc[0]],
                va="top",
                size=5.5,
                color=GREY,
            )
            positions = y + 3 * LINE_HEIGHT + 0.105 * (entries["rank"] - 0.5)
            lengths = (
                entries.value.clip(lower=0) / max(entries.value.max(), 1) * (column_width - 0.12)
            )
            axes.barh(positions, lengths, 0.09, x, color=results.get_colour(model), alpha=0.4, lw=0)
            for position, label, value in zip(positions, entries.label, entries.value, strict=True):
                axes.text(x + 0.02, position, label, size=6, va="center")
                axes.text(
                    x + column_width - 0.13,
                    position,
                    f"{value:.2f}",
                    size=6,
                    va="center",
                    ha="right",
                )
        yield figure


def _truncate_label(text: str) -> str:
    return textwrap.fill(text, MAX_LABEL_LENGTH, max_lines=1, placeholder="…")
