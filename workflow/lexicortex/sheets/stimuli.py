"""Reads the stimuli sheet, and saves it in the form that jobs load."""

import re
from dataclasses import dataclass
from pathlib import Path

from lexicortex.errors import InputError, format_list
from lexicortex.io.files import read_json, write_json
from lexicortex.sheets.cells import (
    WORKBOOK_SUFFIXES,
    find_duplicates,
    get_natural_sort_key,
    normalize_id,
    open_text,
)
from lexicortex.sheets.sheet import Sheet, read_sheet
from lexicortex.sheets.transcript import convert_capitals_to_lowercase, read_verbatim
from lexicortex.text import UNSEGMENTED_WORD

MAX_UNSEGMENTED_LETTER_COUNT = 12
"""More consecutive letters of a script without spaces are taken for a phrase, not a word."""


@dataclass(frozen=True)
class Stimuli(Sheet):
    """The stimuli in the order of their ids, so that no result depends on the order of rows."""

    @property
    def ids(self) -> list[str]:
        return self.columns["stimulus"]

    @property
    def texts(self) -> list[str]:
        return self.columns["text"]


def read_stimuli(path: Path) -> Stimuli:
    """Read and validate the stimuli sheet `path`, and normalize its texts."""
    sheet = read_sheet(path, ["stimulus", "text"])
    ids = sheet.columns["stimulus"]
    if duplicates := find_duplicates(ids):
        raise InputError(
            f"{path}: these stimulus ids are in more than one row: {format_list(duplicates)}. "
            "List each stimulus once: its repeats belong in the recordings."
        )
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        _reject_split_texts(sheet)
    _reject_unsegmented_texts(sheet)
    order = sorted(range(len(ids)), key=lambda i: get_natural_sort_key(ids[i]))
    columns = {name: [cells[i] for i in order] for name, cells in sheet.columns.items()}
    # A doubled or no-break space is invisible in a sheet, but changes a network's tokens.
    columns["text"] = [" ".join(text.split()) for text in columns["text"]]
    columns = convert_capitals_to_lowercase(path, columns, "text")
    if "roles" in columns:
        columns = convert_capitals_to_lowercase(path, columns, "roles")
    return Stimuli(path, [sheet.rows[i] for i in order], columns)


def _reject_unsegmented_texts(sheet: Sheet) -> None:
    """Reject texts in a script such as Javanese unless the sheet marks their word boundaries.

    Each sentence would be one word, so word-disjoint folds and the controls would have no effect.
    """
    is_verbatim = read_verbatim(sheet.path, sheet.columns, "text")
    words_by_index = {
        index: row_words
        for index, text in enumerate(sheet.columns["text"])
        if not is_verbatim[index] and (row_words := UNSEGMENTED_WORD.findall(text))
    }
    has_boundaries = 2 * sum(len(w) > 1 for w in words_by_index.values()) > len(words_by_index)
    max_letter_count = MAX_UNSEGMENTED_LETTER_COUNT if has_boundaries else 1
    for index, row_words in words_by_index.items():
        for word in row_words:
            if sum(map(str.isalpha, word)) > max_letter_count:
                raise sheet.error(
                    index,
                    f"{word!r} would be one word, since its script cannot be segmented "
                    "automatically. Put a space or a zero-width space (U+200B) between the words "
                    "of every text. If it is one word, put 'true' in a column 'verbatim'.",
                )


def save_stimuli(path: Path, stimuli: Stimuli) -> None:
    """Save `stimuli` as JSON at `path`, with the sheet's path and row numbers for messages."""
    fields = [str(stimuli.path), stimuli.rows, stimuli.columns, sorted(stimuli.duplicate_names)]
    write_json(path, fields)


def load_stimuli(path: Path) -> Stimuli:
    """Load the stimuli that `save_stimuli` wrote to `path`."""
    sheet_path, rows, columns, duplicate_names = read_json(path)
    return Stimuli(Path(sheet_path), rows, columns, frozenset(duplicate_names))


def _reject_split_texts(sheet: Sheet) -> None:
    """Reject an unquoted comma that moved the end of a text into an otherwise empty next column.

    A space follows such a comma, unlike the separators in the header and before the text.
    """
    names = list(sheet.columns)
    if names[-1] == "text":
        return
    next_name = names[names.index("text") + 1]
    with open_text(sheet.path) as file:
        lines = list(map(normalize_id, file))
    if not re.search(r'text"?,\S', "".join(lines[: sheet.rows[0] - 1]), re.IGNORECASE):
        return
    cells = zip(sheet.rows, sheet.columns["text"], sheet.columns[next_name], strict=True)
    for index, (row_number, text, next_cell) in enumerate(cells):
        pattern = rf"(^|,){re.escape(text)}, {re.escape(next_cell)}"
        if next_cell and re.search(pattern, lines[row_number - 1]):
            raise sheet.error(
                index,
                f"the text would be {text!r}, and the {next_name!r} cell {next_cell!r}. Put "
                "quotation marks around a text that contains a comma. If these are two cells, "
                "remove the space after the comma.",
            )
