"""Reads the trials sheet, which gives the stimulus of each volume of an image or array."""

import re
from pathlib import Path
from typing import NamedTuple

from lexicortex.sheets.numbers import is_missing
from lexicortex.sheets.sheet import read_sheet, reject_misspelt_columns

BOOLEANS = dict.fromkeys(("1", "true", "t", "yes", "y"), True) | dict.fromkeys(
    ("", "0", "false", "f", "no", "n"), False
)


class Trial(NamedTuple):
    stimulus: str
    repeat: str = ""
    """The repeat's label, which is empty unless a sheet states it."""


def read_trials(path: Path) -> list[Trial | None]:
    """Return each volume's trial in the sheet `path`, or None if it is marked `skip`."""
    sheet = read_sheet(path, ["stimulus"], allow_empty=["stimulus"])
    reject_misspelt_columns(sheet, ["repeat", "skip"], numeric=["repeat", "skip"])
    sheet.reject_formula_errors(["repeat"])
    empty = [""] * len(sheet.rows)
    repeats, skips = (sheet.columns.get(name, empty) for name in ("repeat", "skip"))
    trials: list[Trial | None] = []
    for i, stimulus in enumerate(sheet.columns["stimulus"]):
        if (is_skipped := BOOLEANS.get(normalize_label(skips[i]).lower())) is None:
            raise sheet.error(i, f"'skip' must be true, false or empty, not {skips[i]!r}.")
        if not stimulus and not is_skipped:
            raise sheet.error(i, "the 'stimulus' cell is empty. Fill it, or set 'skip' to true.")
        trials.append(None if is_skipped else Trial(stimulus, normalize_label(repeats[i])))
    return trials


def normalize_label(cell: str) -> str:
    """Map `01`, `1.0` and `1,0` to `1`, and a missing value such as `NA` to the empty string."""
    if is_missing(cell):
        return ""
    integer = re.fullmatch(r"(\d+)(?:[.,]0+)?", cell)
    return str(int(integer[1])) if integer else cell
