"""Reads selected rows of a table of features or of word ratings."""

from collections.abc import Iterable, Iterator, Set
from itertools import chain, islice
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.sheets.cells import Row, find_duplicates, normalize_column_name, normalize_id
from lexicortex.sheets.matrix import (
    Matrix,
    find_id_column,
    is_row_number_column,
    parse_matrix,
    read_matrix_rows,
)
from lexicortex.sheets.sheet import create_missing_column_error, find_header
from lexicortex.study.tables import Table


def read_rows(table: Table, requested_ids: Set[str]) -> dict[str, Floats]:
    """Return the features of each of `requested_ids` in `table`. Other rows are not validated."""
    (_, *columns), body = select_columns(table)
    requested_rows = (row for row in body if normalize_id(row[1][0]) in requested_ids)
    if (first_row := next(requested_rows, None)) is None:
        return {}
    matrix = parse_matrix(table.file, columns, chain([first_row], requested_rows))
    values = _fill_empty_cells(table, matrix)
    if table.duplicates == "error" and (duplicate_ids := find_duplicates(matrix.ids)):
        raise InputError(
            f"{table.file}: these ids are in more than one row: {format_list(duplicate_ids)}. "
            "If the rows are repeated measurements, give the table as "
            "{file: …, duplicates: mean}. If they are "
            "occurrences of a word whose values depend on context, such as surprisal, a mean "
            "would erase that: add them to the events, and use {kind: columns, columns: […]}."
        )
    indices_by_id: dict[str, list[int]] = {}
    for row, name in enumerate(matrix.ids):
        indices_by_id.setdefault(name, []).append(row)
    return {name: values[indices].mean(axis=0) for name, indices in indices_by_id.items()}


def list_row_ids(table: Table) -> list[str]:
    return [name for _, cells in select_columns(table)[1] if (name := normalize_id(cells[0]))]


def read_all_rows(table: Table) -> Iterable[tuple[str, Floats]]:
    return read_rows(table, set(list_row_ids(table))).items()


def list_feature_names(table: Table) -> list[str]:
    """Return the names of the feature columns, in the order of the features."""
    return select_columns(table)[0][1:]


def _fill_empty_cells(table: Table, matrix: Matrix) -> Floats:
    """Return the values with `table.empty` in empty cells, and reject any that is not finite."""
    values = matrix.values
    if table.empty is not None:
        values = np.where(np.isnan(values), table.empty, values)
    if len(invalid_cells := np.argwhere(~np.isfinite(values))):
        row, column = invalid_cells[0]
        reason = (
            "the cell is empty. Fill it, or leave the column out of 'columns'. If an empty cell "
            "means zero, and not an unknown value, give the table as {file: …, empty: 0}."
        )
        raise InputError(
            f"{table.file}, row {matrix.rows[row]}, column {matrix.columns[column]!r}: "
            + (reason if np.isnan(values[row, column]) else "the number is not finite.")
        )
    return values


def select_columns(table: Table) -> tuple[list[str], Iterator[Row]]:
    """Return the header and the rows, reduced to the id column and then the feature columns."""
    if table.id is None and table.columns is None:
        return read_matrix_rows(table.file)
    required_column = table.id or (table.columns or [""])[0].partition(":")[0].strip()
    header, body = find_header(table.file, [required_column])
    top_rows = list(islice(body, 30))
    samples = [cells for _, cells in top_rows]
    id_column = (
        _find_column_index(table.file, header, table.id)
        if table.id
        else find_id_column(table.file, header, samples)
    )
    columns = [
        index
        for entry in table.columns or []
        for index in _find_column_range(table.file, header, entry)
    ]
    default_columns = [
        index
        for index, name in enumerate(header)
        if index > id_column or (name and not is_row_number_column(header, samples, index))
    ]
    columns = [index for index in dict.fromkeys(columns or default_columns) if index != id_column]
    if not columns:
        raise InputError(
            f"{table.file}: there is no column of features beside {header[id_column]!r}."
        )
    columns = [id_column, *columns]
    rows = (
        (number, [cells[index] for index in columns]) for number, cells in chain(top_rows, body)
    )
    return [header[index] for index in columns], rows


def _find_column_range(path: Path, header: list[str], entry: str) -> range:
    """Return the indices of a column, or of a range `FIRST:LAST` of columns."""
    is_single_column = ":" not in entry or normalize_column_name(entry) in map(
        normalize_column_name, header
    )
    bounds = [
        _find_column_index(path, header, name)
        for name in ([entry] if is_single_column else entry.split(":", 1))
    ]
    if bounds[0] > bounds[-1]:
        raise InputError(f"{path}: the columns {entry!r} are in the reverse order. Swap the names.")
    return range(bounds[0], bounds[-1] + 1)


def _find_column_index(path: Path, header: list[str], name: str) -> int:
    indices = [
        index
        for index, cell in enumerate(header)
        if normalize_column_name(cell) == normalize_column_name(name.strip())
    ]
    if not indices:
        raise create_missing_column_error(path, name, header)
    if len(indices) > 1:
        raise InputError(f"{path}: the header names {name!r} more than once.")
    return indices[0]
