"""Reads sheets with named columns, and detects misspelt column names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import dropwhile
from pathlib import Path

from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.sheets.cells import (
    Row,
    RowReader,
    find_duplicates,
    list_row_readers,
    normalize_column_name,
    normalize_id,
    read_first_rows,
)

SPREADSHEET_ERRORS = frozenset({"#N/A", "#NAME?", "#REF!", "#VALUE!", "#DIV/0!"})


@dataclass(frozen=True)
class Sheet:
    """Columns of text by lower-case name, with each row's number in the file."""

    path: Path
    rows: list[int]
    columns: dict[str, list[str]]
    duplicate_names: frozenset[str] = frozenset()
    """Names that occur more than once in the header. They are not in `columns`."""

    def check_unique(self, names: Iterable[str]) -> None:
        """Raise `InputError` if the header has one of `names` more than once."""
        if duplicates := self.duplicate_names.intersection(names):
            raise create_duplicate_columns_error(self.path, duplicates)

    def error(self, index: int, message: str) -> InputError:
        """Return an `InputError` with `message` that names the file and the row at `index`."""
        return InputError(f"{self.path}, row {self.rows[index]}: {message}")

    def reject_formula_errors(self, names: Iterable[str]) -> None:
        """Reject cells such as `#REF!` in the columns `names`, which would be read as text."""
        for name in names:
            for index, cell in enumerate(self.columns.get(name, [])):
                if cell in SPREADSHEET_ERRORS:
                    raise self.error(index, f"the {name!r} cell holds the formula error {cell}.")

    def require_column(self, name: str) -> list[str]:
        """Return the cells of the column `name`, which must exist and have no empty cell."""
        if (key := normalize_column_name(name)) not in self.columns:
            raise create_missing_column_error(self.path, name, self.columns)
        if "" in self.columns[key]:
            raise self.error(self.columns[key].index(""), f"the {name!r} cell is empty.")
        return self.columns[key]


def create_duplicate_columns_error(path: Path, names: Iterable[str]) -> InputError:
    """Return the error for the column `names` that occur twice in the sheet `path`."""
    return InputError(
        f"{path}: the header names {format_list(sorted(names))} more than once, ignoring case. "
        "Rename or remove the extra columns."
    )


def create_missing_column_error(path: Path, name: str, valid_names: Iterable[str]) -> InputError:
    """Return the error for the missing column `name`, with a suggestion from `valid_names`."""
    suggestion = format_suggestion(name, valid_names)
    return InputError(f"{path}: there is no column {name!r}. {suggestion}")


def read_sheet(path: Path, required: Sequence[str], allow_empty: Sequence[str] = ()) -> Sheet:
    """Read the sheet `path`. Its `required` columns must be full, except those in `allow_empty`."""
    sheet = read_columns(path, required)
    sheet.check_unique(sheet.duplicate_names)
    names = [normalize_column_name(name) for name in required]
    if len(names) > 1 and all(
        normalize_column_name(sheet.columns[name][0]) == name for name in names
    ):
        raise sheet.error(0, "the header continues in this row. Keep a single header row.")
    for name in required:
        if name not in allow_empty:
            sheet.require_column(name)
    sheet.reject_formula_errors(names)
    return sheet


def read_columns(path: Path, required: Sequence[str]) -> Sheet:
    """Like `read_sheet`, but allow empty cells, and omit columns whose name is not unique."""
    header, body = find_header(path, required)
    rows = list(body)
    if not rows:
        raise InputError(f"{path}: there are no rows below the header.")
    names = [normalize_column_name(cell) for cell in header]
    duplicate_names = frozenset(find_duplicates(filter(None, names)))
    columns = {
        name: [normalize_id(cells[i]) for _, cells in rows]
        for i, name in enumerate(names)
        if name and name not in duplicate_names
    }
    return Sheet(path, [row_number for row_number, _ in rows], columns, duplicate_names)


def find_header(path: Path, required: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """Return the first row of `path` that names the `required` columns, and the rows below it."""
    expected_names = {normalize_column_name(name) for name in required}
    closest_row: list[str] = []
    for reader in list_row_readers(path):
        for row_number, cells in read_first_rows(reader):
            matched_names = expected_names.intersection(map(normalize_column_name, cells))
            if matched_names == expected_names:
                return cells, iter_body_rows(path, reader, row_number, cells)
            if not closest_row or len(matched_names) > len(
                expected_names.intersection(map(normalize_column_name, closest_row))
            ):
                closest_row = cells
    if not closest_row:
        raise InputError(f"{path}: the file is empty.")
    missing = sorted(expected_names.difference(map(normalize_column_name, closest_row)))
    raise InputError(
        f"{path}: no header row has the column(s) {format_list(missing)}. "
        f"The nearest reads {format_list(cell[:40] for cell in closest_row)}."
    )


def parse_header(path: Path, reader: RowReader, row: Row, column_count: int) -> list[str]:
    """Return the names in the header `row` of a table of numbers with `column_count` columns."""
    row_number, (first_name, *other_names) = row
    if first_name == "#" and reader.separator == " ":  # as `numpy.savetxt` writes a header
        names = other_names
    else:
        names = [first_name.removeprefix("# "), *other_names]
    if reader.separator == " " and len(names) > column_count:
        raise InputError(
            f"{path}, row {row_number}: the header has {len(names)} words for {column_count} "
            "column(s). Separate the columns with tabs, or write each name without spaces."
        )
    return names


def iter_body_rows(
    path: Path, reader: RowReader, header_row_number: int, header: list[str]
) -> Iterator[Row]:
    """Yield the rows below `header_row_number`, padded to `header`, except repeated headers."""
    for row_number, cells in dropwhile(lambda row: row[0] <= header_row_number, reader()):
        if len(cells) > len(header):
            raise InputError(
                f"{path}, row {row_number}: {len(cells)} cells, but the header has {len(header)}. "
                "Name every column in the header (in R, write with row.names = FALSE), and put "
                "quotation marks around a cell that holds the separator."
            )
        if cells != header:
            yield row_number, cells + [""] * (len(header) - len(cells))


def reject_misspelt_columns(
    sheet: Sheet, valid_names: Iterable[str], numeric: Iterable[str] = ()
) -> None:
    """Reject an extra column whose name resembles one of `valid_names` that `sheet` lacks.

    A column of integers is compared only with the names in `numeric`.
    """
    valid_names = list(valid_names)
    for name, cells in sheet.columns.items():
        if name in valid_names or not any(cells):
            continue
        has_integers = all(cell.isdigit() for cell in cells if cell)
        for valid_name in numeric if has_integers else valid_names:
            if valid_name not in sheet.columns and _is_similar_name(name, valid_name):
                raise InputError(
                    f"{sheet.path}: the column {name!r} would be ignored. Did you mean "
                    f"{valid_name!r}? If not, give it a less similar name."
                )


def _is_similar_name(name: str, valid_name: str) -> bool:
    """Return whether `name`, without affixes such as `_file`, is similar to `valid_name`."""
    stem = re.sub(r"^brain[\W_]*|[\W_]*(file(name)?|path|sheet|image|name|number|id)$", "", name)
    return stem[:1] == valid_name[0] and SequenceMatcher(None, stem, valid_name).ratio() >= 0.75
