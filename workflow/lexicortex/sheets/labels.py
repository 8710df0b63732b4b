"""The sheet that names an atlas's labels."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

from lexicortex.errors import InputError, format_list
from lexicortex.sheets.cells import (
    Row,
    list_row_readers,
    normalize_column_name,
    normalize_id,
    read_first_rows,
)

LABEL_NUMBER = re.compile(r"(-?\d+)(?:[.,]0+)?")
NUMBER_OR_COLOUR = re.compile(r"-?[\d.]+|#[0-9a-fA-F]{6}")
HEADER_PREFIX = r"(?:(?:roi|region|parcel|label|structure|area)[\W_]*)?"
NUMBER_HEADER = re.compile(
    HEADER_PREFIX + r"(?:index|idx|id|label|value|number|num|no\.?|code|key)?"
)
NAME_HEADER = re.compile(HEADER_PREFIX + r"(?:name|label)?")
HEMISPHERE_HEADERS = ("hemisphere", "hemi", "side")
DELIMITERS = {",": ", ", " ": " "}
"""The separators that occur unquoted in names, each with the text that it stands for."""


class Label(NamedTuple):
    row_number: int
    number: str
    name: str
    hemisphere: str = ""
    other_cells: tuple[str, ...] = ()
    """The cells that may distinguish two labels of one name, if no header identifies them."""


def read_labels(path: Path) -> dict[int, str]:
    """Return the names by number. A header and `#` comments are optional.

    The columns are found by their headers, or else are the first (numbers) and second (names).
    """
    for reader in list_row_readers(path):
        top_rows = read_first_rows(reader, 100)
        delimiter = DELIMITERS.get(reader.separator)
        for row_number, header in takewhile(lambda row: not _is_label(row[1]), top_rows):
            if _is_header(header):
                rows = [row for row in reader() if row[0] > row_number and row[1] != header]
                if labels := _parse_by_header(path, header, _drop_comments(rows), delimiter):
                    return _index_names(path, labels)
        if any(_is_label(cells) for _, cells in top_rows):
            rows = _drop_comments(dropwhile(lambda row: not _is_label(row[1]), reader()))
            return _index_names(path, list(_parse_by_position(path, rows, delimiter)))
    raise InputError(
        f"{path}: expected rows with a label's number and then its name, or a header that names "
        "the columns 'index' and 'name'."
    )


def _is_label(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and LABEL_NUMBER.fullmatch(filled[0]) is not None


def _is_header(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(_match_columns(cells, NAME_HEADER))


def _match_columns(header: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [
        i
        for i, cell in enumerate(header)
        if cell and pattern.fullmatch(normalize_column_name(cell))
    ]


def _drop_comments(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not next(filter(None, row[1])).startswith("#")]


def _parse_by_header(
    path: Path, header: list[str], rows: list[Row], delimiter: str | None
) -> list[Label]:
    """Return no labels unless `header` names a column of numbers and a column of names."""
    padded_rows = [cells + [""] * (len(header) - len(cells)) for _, cells in rows]

    def count_numbers(column: int) -> int:
        return sum(LABEL_NUMBER.fullmatch(cells[column]) is not None for cells in padded_rows)

    # A header such as `label` is used for both, so the cells decide.
    name_columns = [
        i for i in _match_columns(header, NAME_HEADER) if 2 * count_numbers(i) < len(rows)
    ]
    if not name_columns:
        return []
    name_column = name_columns[0]
    for cells in padded_rows if delimiter else []:
        # Surplus cells are the parts of a name that contains the separator.
        parts = slice(name_column, name_column + len(cells) - len(header) + 1)
        cells[parts] = [str(delimiter).join(cells[parts])]
    number_columns = [
        i for i in _match_columns(header, NUMBER_HEADER) if 2 * count_numbers(i) >= len(rows)
    ]
    number_columns = [i for i in number_columns if i < name_column] or number_columns
    if not number_columns:
        return []
    if len({tuple(cells[i] for cells in padded_rows) for i in number_columns}) > 1:
        raise InputError(
            f"{path}: the columns {format_list(header[i] for i in number_columns)} "
            "could each hold the labels' numbers. Keep only the one with the atlas's values."
        )
    side_columns = [
        i for i, cell in enumerate(header) if normalize_column_name(cell) in HEMISPHERE_HEADERS
    ]
    labels = []
    for (row_number, _), cells in zip(rows, padded_rows, strict=True):
        hemisphere = cells[side_columns[0]] if side_columns else ""
        used_columns = {name_column, *number_columns, *side_columns}
        others = tuple(
            c for i, c in enumerate(cells[: len(header)]) if header[i] and i not in used_columns
        )
        labels.append(
            Label(row_number, cells[number_columns[0]], cells[name_column], hemisphere, others)
        )
    return labels


def _parse_by_position(path: Path, rows: list[Row], delimiter: str | None) -> Iterator[Label]:
    rows = [(number, list(dropwhile(lambda cell: not cell, cells))) for number, cells in rows]
    if all(len(cells) > 2 and cells[1].isdigit() for _, cells in rows):
        raise InputError(
            f"{path}: the first two columns both hold numbers. Keep only the one with the atlas's "
            "values, followed by the names."
        )
    # Numbers or colours that end every row, as in FreeSurfer's tables, are no part of the names.
    suffix_length = min(
        len(list(takewhile(NUMBER_OR_COLOUR.fullmatch, reversed(cells[2:])))) for _, cells in rows
    )
    # Commas delimit a third column only if every row has one.
    if delimiter == ", " and all(len(cells) > 2 + suffix_length for _, cells in rows):
        delimiter = None
    for row_number, cells in rows:
        name_end = len(cells) - suffix_length if delimiter else 2
        name = (delimiter or "").join(cells[1:name_end])
        yield Label(row_number, cells[0], name, other_cells=tuple(cells[name_end:]))


def _index_names(path: Path, labels: list[Label]) -> dict[int, str]:
    """If a name occurs in both hemispheres, every name is prefixed with its hemisphere."""
    needs_prefix = len({(label.hemisphere, label.name) for label in labels}) > len(
        {label.name for label in labels}
    )
    names: dict[int, str] = {}
    other_cells: dict[str, tuple[str, ...]] = {}
    for label in labels:
        position = f"{path}, row {label.row_number}"
        if not (number := LABEL_NUMBER.fullmatch(label.number)) or not label.name:
            raise InputError(f"{position}: expected a label's number and its name.")
        prefix = f"{label.hemisphere}_" if needs_prefix and label.hemisphere else ""
        name = normalize_id(prefix + " ".join(label.name.split()))
        if names.setdefault(int(number[1]), name) != name:
            raise InputError(f"{position}: label {number[1]} already has another name.")
        if other_cells.setdefault(name, label.other_cells) != label.other_cells:
            raise InputError(
                f"{position}: an earlier label is named {name!r} too, but the rest of its row "
                "differs. Give each label its whole name in one tab-separated column. To join the "
                "labels into one region, remove the other columns."
            )
    return names
