"""A result table, as the page shows it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.report.findings import LOCATION_FORMATS
from lexicortex.tables import read_table

MAX_ROW_COUNT = 1000
"""A longer table is truncated in the page, which says so."""
ID_COLUMNS = {"participant", "session", "unit", "stimulus", "word", "region", "condition", "model"}
"""Columns that are text even where they look like numbers."""
DECIMAL = r"-?(?:\d+\.\d+|\d(?:\.\d+)?e[+-]\d+)"


@dataclass(frozen=True)
class HtmlTable:
    name: str
    size: int
    columns: dict[str, bool]
    """Whether each non-empty column is numeric."""
    rows: list[tuple[bool, list[str]]]
    """Whether each is significant, and its cells."""


def build_html_table(path: Path) -> HtmlTable:
    """Read and format the table at `path`. If truncated, it keeps the rows with the smallest q."""
    full_table = read_table(path, numbers=())
    q = pd.to_numeric(full_table.get("q", pd.Series("", full_table.index)), errors="coerce")
    row_indices = q.sort_values(kind="stable").index[:MAX_ROW_COUNT].sort_values()
    cells = full_table.loc[row_indices].loc[:, lambda rows: (rows != "").any()]
    column_order = {"family": -2, **dict.fromkeys(LOCATION_FORMATS, -1)} if "q" in cells else {}
    cells = cells[sorted(cells, key=lambda name: column_order.get(name, name == "note"))]
    columns = {}
    for name, column in cells.items():
        numbers = column.str.fullmatch(rf"{DECIMAL}|-?(?:\d+|inf)|")
        columns[name] = name not in ID_COLUMNS and bool(numbers.all())
        if columns[name]:
            is_decimal = column.str.fullmatch(DECIMAL)
            cells[name] = column.mask(is_decimal, column[is_decimal].map(_round_cell))
    rows = list(zip(q[row_indices] <= SIGNIFICANCE_LEVEL, cells.to_numpy().tolist(), strict=True))
    return HtmlTable(path.name, len(full_table), columns, rows)


def _round_cell(cell: str) -> str:
    value = float(cell)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
