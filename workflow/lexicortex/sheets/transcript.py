"""Conventions of transcripts that are not part of the text: capitals and aligners' marks."""

import re
from pathlib import Path

from lexicortex.errors import InputError
from lexicortex.sheets.trials import BOOLEANS, normalize_label

Columns = dict[str, list[str]]

MARK_NAMES = "sp|sil|spn|br|lg|ls|ns|cg|!sil|sentence_start|sentence_end"
PAUSE_MARK = re.compile(rf"{MARK_NAMES}|{MARK_NAMES.upper()}|[#_*]|<.+>|\{{.*|.*\}}|\[.+\]|\+.+\+")
"""What aligners write for a pause, breath, laugh, lip smack, noise, cough or unknown word."""
R_MISSING_VALUE = re.compile("NA")
MIN_CAPITALS_FRACTION = 0.9
"""The fraction of cells in capitals from which that is a convention, not an acronym or emphasis."""
ORIGINAL_SUFFIX = " as typed"
"""A column that is changed keeps its original cells under its name with this suffix."""


def normalize_words(path: Path, columns: Columns) -> Columns:
    """Return events' `columns`, with pause marks in `word` emptied and capitals in lower case."""
    if "word" not in columns:
        return columns
    columns = convert_capitals_to_lowercase(path, _clear_words(path, columns, PAUSE_MARK), "word")
    # In a transcript in capitals, NA may be a word, and is now in lower case.
    return _clear_words(path, columns, R_MISSING_VALUE)


def _clear_words(path: Path, columns: Columns, pattern: re.Pattern[str]) -> Columns:
    """Return `columns`, with the non-verbatim `word` cells that match `pattern` emptied."""
    cells = zip(columns["word"], read_verbatim(path, columns, "word"), strict=True)
    words = [
        "" if pattern.fullmatch(word) and not is_verbatim else word for word, is_verbatim in cells
    ]
    return _replace_column(columns, "word", words)


def convert_capitals_to_lowercase(path: Path, columns: Columns, name: str) -> Columns:
    """Return `columns`, with the column `name` in lower case if it is in capitals throughout."""
    cells = list(zip(columns[name], read_verbatim(path, columns, name), strict=True))
    cased = [
        text for text, is_verbatim in cells if not is_verbatim and text.lower() != text.upper()
    ]
    capitals = [text for text in cased if text.isupper()]
    # In a study of single letters, their case is the stimulus.
    has_word = any(sum(map(str.isalpha, text)) > 1 for text in capitals)
    if not has_word or len(capitals) < MIN_CAPITALS_FRACTION * len(cased):
        return columns
    texts = [
        text.lower() if text.isupper() and not is_verbatim else text for text, is_verbatim in cells
    ]
    return _replace_column(columns, name, texts)


def describe_changes(columns: Columns, name: str) -> list[str]:
    """Return a note for each way in which the column `name` differs from the file."""
    pairs = zip(columns.get(name + ORIGINAL_SUFFIX, []), columns.get(name, []), strict=False)
    changes = [(original, text) for original, text in pairs if original != text]
    notes = []
    if marks := sorted({original for original, text in changes if not text}):
        notes.append(f"These are read as pauses or noises, not words: {' '.join(marks)}.")
    if any(text for _, text in changes):
        notes.append(f"The column {name!r} is in capitals, and is read in lower case.")
    return notes


def _replace_column(columns: Columns, name: str, cells: list[str]) -> Columns:
    if cells == columns[name]:
        return columns
    return {name + ORIGINAL_SUFFIX: columns[name]} | columns | {name: cells}


def read_verbatim(path: Path, columns: Columns, name: str) -> list[bool]:
    """Return for each row whether the optional column `verbatim` exempts its cell in `name`."""
    cells = list(map(normalize_label, columns.get("verbatim", [""] * len(columns[name]))))
    if invalid := [cell for cell in cells if cell.lower() not in BOOLEANS]:
        raise InputError(f"{path}: 'verbatim' must be true, false or empty, not {invalid[0]!r}.")
    return [BOOLEANS[cell.lower()] for cell in cells]
