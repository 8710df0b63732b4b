"""Reads text files and workbooks as rows of cells, and normalizes and sorts the ids in them."""

import csv
import gzip
import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from lexicortex.errors import InputError, check_exists


def read_worksheets(path: Path) -> list[list[list[str]]]:
    """Return the cells of each visible worksheet, starting at A1.

    A cell that is merged over several rows is repeated in each. It is not repeated over columns,
    since a merged title would then be as wide as the header.
    """
    is_ods = path.suffix.lower() == ".ods"
    worksheets = []
    try:
        workbook = CalamineWorkbook.from_path(path)
        if is_ods:
            _reject_merged_ods_rows(path)
        for metadata in workbook.sheets_metadata:
            if metadata.visible != SheetVisibleEnum.Visible:
                continue
            worksheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=not is_ods)
            values = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            rows = [[_format_cell(value) for value in row] for row in values]
            for (top, column), (bottom, _) in [] if is_ods else worksheet.merged_cell_ranges:
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            worksheets.append(rows)
    except (CalamineError, BadZipFile) as error:
        raise InputError(f"{path}: this is not a readable workbook ({error}).") from None
    return worksheets


def _format_cell(value: object) -> str:
    if isinstance(value, CellError):  # such as #DIV/0!, which must not be read as an empty cell
        return value.value
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _reject_merged_ods_rows(path: Path) -> None:
    """calamine does not report the merged ranges of an ODS file, and returns empty cells."""
    with ZipFile(path) as archive:
        content = archive.read("content.xml")
    if re.search(rb'number-rows-spanned="(?!1")', content):
        raise InputError(
            f"{path}: some cells are merged over several rows, which cannot be read from an ODS "
            "file. Save it as .xlsx."
        )


Row = tuple[int, list[str]]
"""A row's number in the file, from 1, and its cells without trailing empty ones."""

SEPARATORS = ("\t", ";", ",", "|", " ")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')


@dataclass(frozen=True)
class RowReader:
    """One way to split a file into rows. Each call iterates over the rows from the start."""

    read_rows: Callable[[], Iterator[Row]]
    separator: str = ""
    """The cell separator, which is empty for a worksheet."""

    def __call__(self) -> Iterator[Row]:
        return self.read_rows()


def list_row_readers(path: Path) -> list[RowReader]:
    """Return a reader for each visible worksheet or separator of `path`, the most likely first."""
    check_exists(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return [RowReader(partial(_iter_worksheet_rows, rows)) for rows in read_worksheets(path)]
    return [
        RowReader(partial(_iter_text_rows, path, separator), separator) for separator in SEPARATORS
    ]


def normalize_id(cell: str) -> str:
    """Return `cell` in Unicode NFC, the form in which ids are compared."""
    return unicodedata.normalize("NFC", cell)


def normalize_column_name(cell: str) -> str:
    """Return `cell` in NFC and case-folded, the form in which column names are compared."""
    return normalize_id(cell).casefold()


def _iter_worksheet_rows(rows: list[list[str]]) -> Iterator[Row]:
    return _strip_rows(enumerate(rows, 1))


def _iter_text_rows(path: Path, separator: str) -> Iterator[Row]:
    with open_text(path) as lines:
        if separator == "\t":
            yield from _strip_rows(_iter_tsv_rows(path, lines))
        else:
            yield from _strip_rows(_iter_csv_rows(path, lines, separator))


@contextmanager
def open_text(path: Path) -> Iterator[Iterable[str]]:
    """Yield the lines of a UTF-8 file, which may be gzipped. Read errors raise `InputError`."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            yield lines
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. Save it as UTF-8 (in Excel, 'CSV UTF-8' or .xlsx)."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the file cannot be read ({error}).") from None


def _iter_tsv_rows(path: Path, lines: Iterable[str]) -> Iterator[Row]:
    """Split `lines` at tabs. Quotation marks are text unless they enclose a whole cell."""
    previous_cell = ""
    for row_number, line in enumerate(lines, 1):
        cells = line.rstrip("\n").split("\t")
        if previous_cell.startswith('"') and QUOTED_CELL.fullmatch(f"{previous_cell}\n{cells[0]}"):
            raise InputError(
                f"{path}, row {row_number}: a quoted cell from the row above continues here. "
                "Remove its line break, or save the sheet as CSV or .xlsx."
            )
        previous_cell = cells[-1] if len(cells) > 1 else previous_cell
        if '"' in line:
            cells = [
                cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell
                for cell in cells
            ]
        yield row_number, cells


class QuoteError(InputError):
    """The quotation marks do not pair up under this separator."""


def _iter_csv_rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    stripped_lines = (row_number.strip(" \n") + "\n" for row_number in lines)
    reader = csv.reader(stripped_lines, delimiter=separator, skipinitialspace=True, strict=True)
    row_number = 1
    while True:
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if reader.line_num > row_number and any(
                separator in cell.partition("\n")[2] for cell in cells
            ):
                raise csv.Error("a quoted cell runs over other rows")
        except csv.Error as error:
            raise QuoteError(
                f"{path}, row {row_number}: the quotation marks do not pair up ({error}). "
                'Put the whole cell in quotes, and double ("") each one inside it.'
            ) from None
        yield row_number, cells
        row_number = reader.line_num + 1


def _strip_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the non-empty `rows`, with cells stripped and trailing empty cells removed."""
    for row_number, raw_cells in rows:
        cells = [cell.strip() for cell in raw_cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield row_number, cells


def read_first_rows(reader: RowReader, max_row_count: int = 30) -> list[Row]:
    """Return up to `max_row_count` rows from `reader`, stopping at the first `QuoteError`."""
    rows: list[Row] = []
    try:
        for row in reader():
            rows.append(row)
            if len(rows) == max_row_count:
                break
    except QuoteError:
        pass
    return rows


def get_natural_sort_key(name: str) -> tuple[list[str | int], str]:
    """Return a sort key for `name` that orders `s2` before `s10`."""
    parts = re.split(r"([0-9]{1,18})", name)
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], name


def find_duplicates(ids: Iterable[str]) -> list[str]:
    """Return the `ids` that occur more than once, in the order of their first occurrence."""
    return [name for name, count in Counter(ids).items() if count > 1]
