"""Reads the recordings sheet."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

from lexicortex.errors import format_suggestion
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.sheets.numbers import is_missing
from lexicortex.sheets.sheet import Sheet, read_sheet, reject_misspelt_columns
from lexicortex.sheets.trials import normalize_label

Preset = Literal["mitchell2008", "pereira2018"]
Order = Literal["numpy", "matlab"]

PATH_COLUMNS = ("file", "trials", "mask", "reference")
CHOICES = {"preset": get_args(Preset), "voxel_order": get_args(Order)}


class Recording(BaseModel):
    """One row of the sheet, with its paths made relative to the working directory."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    file: Path
    trials: Path | None = None
    stimulus: str | None = None
    repeat: str | None = None
    mask: Path | None = None
    space: str | None = None
    variable: str | None = None
    axes: str | None = None
    reference: Path | None = None
    voxel_order: Order | None = None
    preset: Preset | None = None


def read_recordings(
    path: Path, download: Callable[[str], Path] | None = None
) -> dict[str, list[Recording]]:
    """Return each participant's rows of the sheet `path`, in the natural order of their ids.

    `download` maps a URL in the sheet to the local path of its download.
    """
    sheet = read_sheet(path, ["participant", "file"])
    reject_misspelt_columns(sheet, Recording.model_fields, numeric=["stimulus", "repeat"])
    sheet.reject_formula_errors(Recording.model_fields)
    rows_by_participant: dict[str, list[Recording]] = {}
    for index, participant in enumerate(sheet.columns["participant"]):
        rows_by_participant.setdefault(participant, []).append(
            _parse_recording(sheet, index, download)
        )
    return {
        name: rows_by_participant[name]
        for name in sorted(rows_by_participant, key=get_natural_sort_key)
    }


def resolve_sheet_path(sheet: Path, cell: str) -> Path:
    """Return the path in `cell`, which is relative to `sheet` and may have Windows separators."""
    path = re.sub(r"(\+(?:orig|acpc|tlrc))\.?$", r"\1.HEAD", cell)  # as AFNI names a dataset
    path = path.replace("\\", "/")
    return Path(path).expanduser() if path.startswith("~/") else sheet.parent / path


def parse_choice(sheet: Sheet, index: int, name: str) -> str:
    """Return row `index` of column `name` in lower case. It must be one of `CHOICES[name]`."""
    cell = sheet.columns[name][index]
    if cell.lower() not in CHOICES[name]:
        raise sheet.error(
            index, f"unknown {name} {cell!r}. {format_suggestion(cell, CHOICES[name])}"
        )
    return cell.lower()


def _parse_recording(sheet: Sheet, index: int, download: Callable[[str], Path] | None) -> Recording:
    row: dict[str, str | Path] = {}
    for name in Recording.model_fields:
        cell = sheet.columns[name][index] if name in sheet.columns else ""
        # `NA` and `null` are valid stimulus ids, unless a trials sheet gives the ids.
        is_id = name == "stimulus" and cell not in ("", "n/a") and "trials" not in row
        if is_missing(cell) and name != "file" and not is_id:
            continue
        if name in PATH_COLUMNS and download and cell.startswith(("http://", "https://")):
            row[name] = download(cell)
        elif name in PATH_COLUMNS:
            row[name] = resolve_sheet_path(sheet.path, cell)
        elif name in CHOICES:
            row[name] = parse_choice(sheet, index, name)
        else:
            row[name] = normalize_label(cell) if name == "repeat" else cell
    if "trials" in row and "stimulus" in row:
        raise sheet.error(index, "give 'trials' or 'stimulus', not both.")
    return Recording.model_validate(row)
