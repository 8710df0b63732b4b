"""Reads the runs sheet, which lists each BOLD time series with its events."""

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from lexicortex.sheets.bids import find_hemisphere_words, get_version_independent_name
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.sheets.numbers import is_missing, parse_number
from lexicortex.sheets.recordings import Order, parse_choice, resolve_sheet_path
from lexicortex.sheets.sheet import Sheet, read_sheet, reject_misspelt_columns

REQUIRED_COLUMNS = ("participant", "session", "file", "events", "tr")
PATH_COLUMNS = ("file", "events", "mask", "confounds", "reference")
MIN_TR, MAX_TR = 0.02, 30
MAX_START_TIME = 86_400


class Run(BaseModel):
    """One row of the sheet, with its paths made relative to the working directory."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    participant: str
    session: str
    file: Path
    events: Path
    tr: float
    mask: Path | None = None
    confounds: Path | None = None
    confound_columns: str | None = None
    condition: str | None = None
    space: str | None = None
    start_time: float = 0
    """When the first volume was sampled, in seconds on the events' clock."""
    variable: str | None = None
    axes: str | None = None
    reference: Path | None = None
    voxel_order: Order | None = None


def read_runs(path: Path) -> dict[str, list[Run]]:
    """Return each participant's runs in the sheet `path`, sorted by session id and then by file."""
    sheet = read_sheet(path, REQUIRED_COLUMNS)
    reject_misspelt_columns(sheet, Run.model_fields, numeric=["start_time"])
    sheet.reject_formula_errors(Run.model_fields)
    runs = [_parse_run(sheet, index) for index in range(len(sheet.rows))]
    index_by_key: dict[object, int] = {}
    for index, run in enumerate(runs):
        if (first := index_by_key.setdefault((run.file.resolve(), run.variable), index)) != index:
            message = f"{run.file} is already in row {sheet.rows[first]}. List it once."
            raise sheet.error(index, message)
        name = get_version_independent_name(run.file)
        hemisphere_words = find_hemisphere_words(run.file)
        key = (run.participant, run.session, run.events, run.variable, name, hemisphere_words)
        if name and (first := index_by_key.setdefault(key, index)) != index:
            raise sheet.error(
                index,
                f"by their BIDS names, {run.file} and {runs[first].file} in row "
                f"{sheet.rows[first]} are versions of one acquisition. List only one. If they are "
                "separate runs, give their names different run-N entities.",
            )
        if bool(run.condition) != bool(runs[0].condition):
            raise sheet.error(index, "give a 'condition' in every row, or in none.")
    runs_by_participant: dict[str, list[Run]] = {}
    for run in sorted(runs, key=get_run_sort_key):
        runs_by_participant.setdefault(run.participant, []).append(run)
    return runs_by_participant


def get_run_sort_key(run: Run) -> list[tuple[list[str | int], str]]:
    """Return the key that sorts `run` by participant, session, file and variable."""
    names = run.participant, run.session, str(run.file), run.variable or ""
    return [get_natural_sort_key(name) for name in names]


def _parse_run(sheet: Sheet, index: int) -> Run:
    row: dict[str, str | float | Path] = {}
    for name in Run.model_fields:
        cell = sheet.columns[name][index] if name in sheet.columns else ""
        if name not in REQUIRED_COLUMNS and _is_empty(sheet, name, cell):
            continue
        if name in ("tr", "start_time"):
            row[name] = _parse_seconds(sheet, index, name)
        elif name == "voxel_order":
            row[name] = parse_choice(sheet, index, name)
        else:
            row[name] = resolve_sheet_path(sheet.path, cell) if name in PATH_COLUMNS else cell
    if "confound_columns" in row and "confounds" not in row:
        raise sheet.error(index, "'confound_columns' needs the 'confounds' file that has them.")
    return Run.model_validate(row)


def _is_empty(sheet: Sheet, name: str, cell: str) -> bool:
    """Return whether `cell` of the optional column `name` is a missing value, such as R's `NA`."""
    if name == "condition":  # `NA` and `none` are valid labels beside other conditions
        return cell in ("", "n/a") or all(map(is_missing, sheet.columns[name]))
    # An empty cell selects the default confounds, which is not what `none` means.
    return is_missing(cell) and (name, cell.casefold()) != ("confound_columns", "none")


def _parse_seconds(sheet: Sheet, index: int, name: str) -> float:
    cell = sheet.columns[name][index]
    value = parse_number(cell)
    minimum, maximum = (MIN_TR, MAX_TR) if name == "tr" else (-MAX_START_TIME, MAX_START_TIME)
    if value is None or math.isnan(value) or not minimum <= value <= maximum:
        raise sheet.error(
            index,
            f"{name!r} is {cell!r}. Give seconds, not milliseconds, from {minimum} to {maximum}.",
        )
    return value
