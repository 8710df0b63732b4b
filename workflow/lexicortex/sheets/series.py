"""Reads tables with a row for each volume and no ids: regions' time series, and confounds."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from statistics import mode

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.sheets.cells import (
    Row,
    RowReader,
    find_duplicates,
    list_row_readers,
    normalize_id,
    read_first_rows,
)
from lexicortex.sheets.matrix import GENERATED_HEADER
from lexicortex.sheets.numbers import NumberParser, parse_number
from lexicortex.sheets.sheet import iter_body_rows, parse_header


@dataclass(frozen=True)
class SeriesTable:
    """A table of time series. `rows` has each volume's row number in the file."""

    names: list[str]
    """The column names, or numbers from 1 if the table has no header."""
    rows: list[int]
    values: Floats
    """Shape (volume_count, column_count), with NaN for an empty cell."""


def read_series(path: Path) -> SeriesTable:
    """Read the table `path`, without the row numbers that R and pandas may have added."""
    reader, header_row_number, header = _find_layout(path)
    parser, body = NumberParser(path), list(iter_body_rows(path, reader, header_row_number, header))
    if not body:
        raise InputError(f"{path}: there are no rows below the header.")
    values = np.stack([parser.row(row_number, cells, header) for row_number, cells in body])
    parser.check_decimal_commas()
    rows = [row_number for row_number, _ in body]
    increments = np.diff(rows)
    if len(set(increments)) > 1:
        raise InputError(
            f"{path}, row {rows[increments.argmax()] + 1}: this row has no values, and omitting "
            "it would shift the later volumes in time. Remove it, or fill it if it is a volume."
        )
    # An unnamed column is a margin, or the row numbers that pandas and R add.
    column_indices = [
        i
        for i, name in enumerate(header)
        if not (GENERATED_HEADER.fullmatch(name) and _is_margin(values[:, i]))
    ]
    names = [normalize_id(header[i]) for i in column_indices]
    if "" in names:
        column_number = column_indices[names.index("")] + 1
        raise InputError(f"{path}: column {column_number} has no name in the header.")
    if duplicates := find_duplicates(names):
        raise InputError(f"{path}: the header names {format_list(duplicates)} more than once.")
    return SeriesTable(names, rows, values[:, column_indices])


def _is_margin(column: Floats) -> bool:
    return bool(np.isnan(column).all() or (np.diff(column) == 1).all())


def _find_layout(path: Path) -> tuple[RowReader, int, list[str]]:
    """Return the reader, the number of the row above the values, and the header."""
    single_column_layout = None
    for reader in list_row_readers(path):
        top_rows = read_first_rows(reader, 100)
        if _is_afni_text(path):
            top_rows = [row for row in top_rows if not row[1][0].startswith("#")]
        numeric_rows = [cells for _, cells in top_rows if _is_numeric(cells)]
        if not numeric_rows or 2 * len(numeric_rows) < len(top_rows) - 3:
            continue
        column_count = mode(map(len, numeric_rows))
        row_number, header = _find_header(path, reader, top_rows, column_count)
        if len(header) == column_count - 1 and [c[0] for c in numeric_rows[:3]] == ["1", "2", "3"]:
            header = ["", *header]  # R omits the name of its row numbers
        if len(header) >= column_count > 1:
            return reader, row_number, header
        if len(header) == column_count:
            single_column_layout = single_column_layout or (reader, row_number, header)
    if single_column_layout:
        return single_column_layout
    raise InputError(
        f"{path}: expected a row of names, and then a row of numbers for each volume. Separate "
        "the columns with tabs, commas or semicolons, and leave out any column of text."
    )


def _find_header(path: Path, reader: RowReader, top_rows: list[Row], column_count: int) -> Row:
    """Return the header, or else the row number before the first values and generated names."""
    numeric_rows = [row for row in top_rows if _is_numeric(row[1])]
    row_number, first_row = numeric_rows[0]
    start = top_rows.index(numeric_rows[0])
    if not _is_afni_text(path) and _is_numeric_header(first_row, [c for _, c in numeric_rows[1:]]):
        if len(first_row) > 1:
            return row_number, first_row
        if not start:
            raise InputError(
                f"{path}, row {row_number}: {first_row[0]!r} may be the column's name or the "
                "first volume's value. If it is a name, such as pandas's default header, replace "
                "it with one that is not a number. If it is a value, insert a row with a name "
                "above it."
            )
    if not start:
        return row_number - 1, [str(n + 1) if cell else "" for n, cell in enumerate(first_row)]
    # Only narrower rows are titles. Whatever else is above the numbers must parse or fail.
    row = next(row for row in top_rows if len(row[1]) == len(top_rows[start - 1][1]))
    return row[0], parse_header(path, reader, row, column_count) if column_count > 1 else row[1]


def _is_afni_text(path: Path) -> bool:
    """A `.1D` file may begin with comments, and its first row of numbers is never a header."""
    return path.suffix.lower() == ".1d"


def _is_numeric(cells: list[str]) -> bool:
    values = [parse_number(cell) for cell in cells[:200]]
    number_count = sum(value is not None and not np.isnan(value) for value in values)
    return None not in values or 2 * number_count > len(values)


def _is_numeric_header(first_row: list[str], other_rows: list[list[str]]) -> bool:
    """Return whether `first_row` is a header of label numbers, such as an atlas's 3, 7, 200."""
    labels = [cell for cell in first_row if cell]
    if not all(cell.isdecimal() for cell in labels):
        return False
    is_increasing = all(int(a) < int(b) for a, b in pairwise(labels))
    is_sequence = len(labels) > 2 and int(labels[0]) < 2 and int(labels[-1]) <= len(labels)
    has_integer_row = any(all(cell.isdecimal() for cell in cells if cell) for cells in other_rows)
    return (is_increasing and is_sequence) or (
        len(set(labels)) == len(labels) and not has_integer_row
    )


MOTION_COLUMNS = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
NON_STEADY_STATE_PATTERN = "non_steady_state_outlier*"
FMRIPREP_COLUMNS = (
    "framewise_displacement",
    "FramewiseDisplacement",
    "global_signal",
    "a_comp_cor_00",
)
"""Columns that identify fMRIPrep's table of all candidate confounds, of which few are used."""


def read_confounds(path: Path, column_patterns: str | None) -> tuple[list[str], Floats]:
    """Return the names and values, shape (volume_count, confound_count), of a run's confounds.

    Args:
        path: The table of confounds.
        column_patterns: The names of the columns, which may contain `*`. None selects all columns
            or, in fMRIPrep's table, the motion parameters and non-steady-state volumes.
    """
    table = read_series(path)
    if column_patterns:
        patterns = re.findall(r"[^\s,;]+", column_patterns)
    elif set(table.names).isdisjoint(FMRIPREP_COLUMNS):
        patterns = ["*"]
    elif set(MOTION_COLUMNS) <= set(table.names):
        patterns = [*MOTION_COLUMNS, NON_STEADY_STATE_PATTERN]
    else:
        raise InputError(
            f"{path}: this looks like fMRIPrep's table, but lacks its motion columns. Name the "
            "ones to use under 'confound_columns' in the runs sheet."
        )
    for pattern in patterns:
        # A run that needs no outlier regressors has no such columns.
        if "outlier" not in pattern and not any(fnmatchcase(n, pattern) for n in table.names):
            raise InputError(
                f"{path}: no column matches {pattern!r}. {format_suggestion(pattern, table.names)}"
            )
    column_indices = [
        i for i, name in enumerate(table.names) if any(fnmatchcase(name, p) for p in patterns)
    ]
    names, values = [table.names[i] for i in column_indices], table.values[:, column_indices]
    is_invalid = ~np.isfinite(values)
    is_invalid[0] = np.isinf(values[0])
    for volume, column in np.argwhere(is_invalid):
        raise InputError(
            f"{path}, row {table.rows[volume]}: {names[column]!r} has no finite value. Only the "
            "first volume's may be empty. Fill it, or leave that column out of 'confound_columns'."
        )
    if len(values) > 1:  # a derivative has no value at the first volume
        values[0] = np.where(np.isfinite(values[0]), values[0], values[1])
    return names, values
