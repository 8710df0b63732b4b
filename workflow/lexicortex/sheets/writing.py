"""Writes sheets in the form in which users supply them."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from os.path import relpath
from pathlib import Path

from lexicortex.constants import FORMULA_PATTERN
from lexicortex.errors import InputError
from lexicortex.io.files import write_atomically
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.runs import Run


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a TSV whose text reads back unchanged, so that its ids can be joined."""
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerows(map(_escape_formula, row) for row in chain([header], rows))


def _escape_formula(cell: object) -> object:
    """Prefix a formula with a space, so that no spreadsheet evaluates it. Readers strip it."""
    return f" {cell}" if isinstance(cell, str) and re.match(FORMULA_PATTERN, cell) else cell


def write_recordings(path: Path, recordings: Mapping[str, list[Recording]]) -> None:
    """Write the sheet `path` for each participant's `recordings`, which are in its directory."""
    columns = ["file", "trials", "mask"]
    rows = [
        [participant, *(getattr(row, column).name for column in columns)]
        for participant, participant_rows in recordings.items()
        for row in participant_rows
    ]
    write_sheet(path, ["participant", *columns], rows)


def write_runs_sheet(path: Path, runs: Sequence[Run]) -> None:
    """Write the columns that some run fills, with paths relative to the sheet."""

    def format_cell(value: object) -> object:
        return relpath(value, path.parent) if isinstance(value, Path) else value

    columns = [name for name in Run.model_fields if any(getattr(run, name) for run in runs)]
    write_sheet(
        path, columns, ([format_cell(getattr(run, name)) for name in columns] for run in runs)
    )


def check_new_sheet_path(path: Path) -> None:
    """Raise `InputError` unless `path` is a `.tsv` file that does not exist yet."""
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten. Name a new file.")
    if path.suffix.lower() != ".tsv":
        raise InputError(f"{path}: the sheet is written with tabs, so its name must end in .tsv.")
