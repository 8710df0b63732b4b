"""Reads tables of numbers with an id in each row: features and recordings."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mode

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.sheets.cells import (
    Row,
    list_row_readers,
    normalize_column_name,
    normalize_id,
    read_first_rows,
)
from lexicortex.sheets.numbers import NumberParser, parse_number
from lexicortex.sheets.sheet import iter_body_rows, parse_header

ID_HEADER = re.compile(
    r"(?:stimulus|stimuli|stim|word|item|sentence|sent)(?:[\W_]*(?:id|number|num|no))?|id"
)
GENERATED_HEADER = re.compile(r"|Unnamed: \d+(?:\.\d+)?|X(?:\.\d+)?|\.\.\.\d+")
"""No name, or the one that pandas, R or readr gives to an unnamed column on reading it."""


def is_id_header(name: str) -> bool:
    """Return whether `name` is a usual header of a column of stimulus ids."""
    return ID_HEADER.fullmatch(normalize_column_name(name)) is not None


def has_integers(rows: Sequence[list[str]], column: int) -> bool:
    """Return whether `column` holds a non-negative integer in each of `rows`."""
    return bool(rows) and all(column < len(cells) and cells[column].isdecimal() for cells in rows)


def is_row_number_column(header: list[str], rows: Sequence[list[str]], column: int) -> bool:
    """Return whether `column` has integers under an empty or generated header.

    Row numbers need not be consecutive: R and pandas keep them on sorting and filtering.
    """
    return bool(GENERATED_HEADER.fullmatch(header[column])) and has_integers(rows, column)


def count_margin_columns(rows: Sequence[list[str]]) -> int:
    """Count the leading columns that are empty in all `rows`."""
    return min((next(i for i, cell in enumerate(cells) if cell) for cells in rows), default=0)


def find_id_column(path: Path, header: list[str], rows: Sequence[list[str]]) -> int:
    """Return the index of the first column that is neither empty nor row numbers.

    `rows` are the first rows below `header`. Row numbers would match numeric stimulus ids and
    silently permute the rows, so a column that may be either raises an `InputError`.
    """
    column = first = min(count_margin_columns(rows), len(header) - 1)
    while column + 1 < len(header) and is_row_number_column(header, rows, column):
        column += 1
    if column > first and not is_id_header(header[column]):
        raise _describe_ambiguity(path, "the first column has no name of its own")
    for other, name in enumerate(header[column + 1 :], column + 1):
        if normalize_column_name(name) == "stimulus":
            raise InputError(f"{path}: the 'stimulus' column, with the ids, must be the first.")
        if (
            is_id_header(name)
            and not is_id_header(header[column])
            and has_integers(rows, other)
            and all(parse_number(cells[column]) is not None for cells in rows)
        ):
            raise _describe_ambiguity(path, f"the column {header[column]!r} precedes {name!r}")
    return column


def check_headerless_ids(path: Path, rows: Sequence[list[str]]) -> None:
    """Reject consecutive integers that are followed by a column of other distinct integers."""
    if len(rows) > 2 and has_integers(rows, 0) and has_integers(rows, 1):
        is_consecutive = all(int(b[0]) == int(a[0]) + 1 for a, b in pairwise(rows))
        if is_consecutive and len({cells[1] for cells in rows}) == len(rows):
            raise _describe_ambiguity(path, "the first column has no header")


def _describe_ambiguity(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path}: {reason} and holds numbers, which may be row numbers or ids. If they are ids, "
        "name the column 'stimulus'. Otherwise put the ids in the first column (to omit row "
        "numbers, use row.names = FALSE in R, or index=False in pandas)."
    )


@dataclass(frozen=True)
class Matrix:
    """A table of numbers.

    `values` has shape (row_count, column_count), with NaN for an empty cell. `rows` has each row's
    number in the file.
    """

    ids: list[str]
    rows: list[int]
    columns: list[str]
    values: Floats


def read_matrix(path: Path) -> Matrix:
    """Read a table whose first column is the id and whose other columns are numbers."""
    header, body = read_matrix_rows(path)
    return parse_matrix(path, header[1:], body)


def parse_matrix(path: Path, columns: list[str], body: Iterator[Row]) -> Matrix:
    """Parse rows that each hold an id and then a cell for each of `columns`."""
    parser = NumberParser(path)
    ids, rows, values = [], [], []
    for row_number, cells in body:
        ids.append(parse_row_id(path, row_number, cells))
        rows.append(row_number)
        values.append(parser.row(row_number, cells[1:], columns))
    parser.check_decimal_commas()
    if not ids:
        raise InputError(f"{path}: there are no rows below the header.")
    return Matrix(ids, rows, columns, np.stack(values))


def parse_row_id(path: Path, row_number: int, cells: list[str]) -> str:
    """Return the normalized id in the first of `cells`, which must not be empty."""
    if not cells[0]:
        raise InputError(f"{path}, row {row_number}: the id cell is empty.")
    return normalize_id(cells[0])


def read_matrix_rows(path: Path) -> tuple[list[str], Iterator[Row]]:
    """Return the header of `path` (generated if absent) and its rows, from the id column on."""
    for reader in list_row_readers(path):
        top_rows = read_first_rows(reader)
        numeric_rows = [row for row in top_rows if _has_numbers_after_id(row[1])]
        if not numeric_rows or 2 * len(numeric_rows) < len(top_rows) - top_rows.index(
            numeric_rows[0]
        ):
            continue
        column_count = mode(len(cells) for _, cells in numeric_rows)
        # Only narrower rows are titles. Whatever else is above the numbers must parse or fail.
        row_number, first_row = next(
            row for row in top_rows if len(row[1]) >= max(column_count - 1, 2)
        )
        if _is_header(first_row):
            first_row = parse_header(path, reader, (row_number, first_row), column_count)
            header = [""] * (column_count - len(first_row)) + first_row  # R omits the first name
            samples = [
                cells for other, cells in numeric_rows if other > row_number and cells != header
            ]
            id_column = find_id_column(path, header, samples)
        else:
            row_number, header = (
                row_number - 1,
                ["", *map(str, range(1, max(column_count, len(first_row))))],
            )
            id_column = count_margin_columns([cells for _, cells in numeric_rows])
            check_headerless_ids(path, [cells[id_column:] for _, cells in numeric_rows])
        body = iter_body_rows(path, reader, row_number, header)
        return header[id_column:], ((row_number, cells[id_column:]) for row_number, cells in body)
    raise InputError(
        f"{path}: found no table with an id and then numbers in each row. Separate the columns "
        "with tabs, commas or semicolons, and leave out any other column of text."
    )


def _has_numbers_after_id(cells: list[str]) -> bool:
    values = [parse_number(cell) for cell in list(filter(None, cells))[1:200]]
    return bool(values) and 2 * values.count(None) <= len(values)


def _is_header(cells: list[str]) -> bool:
    """Return whether `cells`, a table's first row, name or number its columns."""
    if not _has_numbers_after_id(cells):
        return True
    name, *other_cells = filter(None, cells)
    sequences = [[str(n) for n in range(start, start + len(other_cells))] for start in (0, 1)]
    has_empty_corner = not cells[0] and all(cell.isdigit() for cell in (name, *other_cells))
    is_named = is_id_header(name) or normalize_column_name(name) == "index"
    return has_empty_corner or is_named or (other_cells in sequences and len(other_cells) > 4)
