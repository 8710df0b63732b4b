"""Parses cells as numbers, with a decimal point or a decimal comma."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError

MISSING_VALUES = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})
THOUSANDS_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def is_missing(cell: str) -> bool:
    """Return whether `cell` is empty, or a missing value as R, pandas, BIDS or Excel writes it."""
    return cell.casefold() in MISSING_VALUES


def parse_number(cell: str) -> float | None:
    """Return the value of `cell`: NaN if it is missing, and None if it is not a number."""
    if is_missing(cell):
        return np.nan
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None


class NumberParser:
    """Parses the rows of the file `path`. Ambiguous commas are reported after the last row."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_point = False
        self.first_comma: tuple[int, str] | None = None
        self.has_decimal_comma = False

    def row(self, row_number: int, cells: Sequence[str], columns: Sequence[str]) -> Floats:
        """Return `cells` as floats. `row_number` and the names `columns` are for error messages."""
        self.has_point = self.has_point or any("." in cell for cell in cells)
        try:
            return np.array(cells, dtype=np.float64)
        except ValueError:
            values = [parse_number(cell) for cell in cells]
        if None in values:
            index = values.index(None)
            raise InputError(
                f"{self.path}, row {row_number}, column {columns[index]!r}: {cells[index]!r} "
                "is not a number. Write numbers like -1234.5, with no unit or thousands separator, "
                "and remove any column of text."
            )
        if comma_cells := [cell for cell in cells if "," in cell]:
            self.first_comma = self.first_comma or (row_number, comma_cells[0])
            self.has_decimal_comma = self.has_decimal_comma or not all(
                map(THOUSANDS_GROUPED.fullmatch, comma_cells)
            )
        return np.array(values, dtype=np.float64)

    def check_decimal_commas(self) -> None:
        """Raise `InputError` if a comma in the parsed rows may be a thousands separator."""
        if self.first_comma and (self.has_point or not self.has_decimal_comma):
            row_number, cell = self.first_comma
            reason = "other cells use a point" if self.has_point else "it could separate thousands"
            raise InputError(
                f"{self.path}, row {row_number}: the comma in {cell!r} is ambiguous, since "
                f"{reason}. Write every number with a decimal point and no thousands separator."
            )
