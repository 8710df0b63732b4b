"""Text files with a word and its numbers in each row: GloVe, word2vec and fastText's `.vec`."""

import codecs
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path
from statistics import mode

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.io.archives import open_decompressed

COUNT_LINE = re.compile(rb"(\d+)[ \t]+(\d+)[ \t\r]*\n")
NUMBER = re.compile(rb"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
DECIMAL_COMMA = re.compile(rb"[ \t][-+]?\d+,\d+\s")


@dataclass(frozen=True)
class TextLayout:
    """The format of a text file, as inferred from its first rows."""

    row_count: int | None
    """The number of rows that its first line announces, if it does."""
    dimensions: int
    separator: bytes
    """What follows the word."""
    min_decimals: int
    """The minimum number of decimal places in the first rows."""


def detect_text_layout(header: bytes) -> TextLayout | None:
    """Infer the layout from a file's first bytes. Return None if they are not word vectors."""
    header = header.removeprefix(codecs.BOM_UTF8)
    count_line = COUNT_LINE.match(header)
    lines = [line for line in header.split(b"\n", 21)[:21] if line.strip()]
    rows = lines[bool(count_line) : max(len(lines) - 1, 1 + bool(count_line))]
    numbers = [_get_trailing_numbers(row) for row in rows]
    if not rows or not numbers[0] or b"\r" in rows[0].strip():
        return None
    if any(map(DECIMAL_COMMA.search, rows)):
        return None
    dimensions = mode(map(len, numbers))
    if len(numbers[0]) < dimensions and not count_line:
        return None
    column_numbers = [
        [b"%d" % (start + offset) for offset in range(dimensions)] for start in (0, 1)
    ]
    if dimensions > 4 and numbers[0] in column_numbers and not count_line:
        return None  # a table's header, such as `word 0 1 2 …`
    if count_line and dimensions == 1 and count_line[2] != b"1":
        count_line = None  # the first row of a file with one number to a word
    return TextLayout(
        int(count_line[1]) if count_line else None,
        int(count_line[2]) if count_line else dimensions,
        b"\t" if b"\t" in rows[0].strip() else b" ",
        min(_count_decimals(number) for row in numbers for number in row),
    )


def read_text_vectors(
    path: Path, layout: TextLayout, requested_words: Set[str]
) -> dict[str, Floats]:
    """Parse only the rows of `requested_words` and the last row. A word's first row is used."""
    separator = layout.separator
    words_by_bytes = {word.encode(): word for word in requested_words}
    first_parts = {encoded_word.partition(separator)[0] for encoded_word in words_by_bytes}
    vectors: dict[str, Floats] = {}
    for row_number, line in _iter_lines(path, layout):
        if line[: line.find(separator)] in first_parts:
            encoded_word, vector = _parse_row(path, layout, row_number, line)
            if encoded_word in words_by_bytes:
                vectors.setdefault(words_by_bytes[encoded_word], vector)
    return vectors


def iter_text_words(path: Path, layout: TextLayout) -> Iterator[str]:
    for _, line in _iter_lines(path, layout):
        yield line.rsplit(None, layout.dimensions)[0].decode(errors="replace")


def iter_text_vectors(path: Path, layout: TextLayout) -> Iterator[tuple[str, Floats]]:
    for row in _iter_lines(path, layout):
        encoded_word, vector = _parse_row(path, layout, *row)
        yield encoded_word.decode(errors="replace"), vector


def _iter_lines(path: Path, layout: TextLayout) -> Iterator[tuple[int, bytes]]:
    row_count, last_row = 0, (0, b"")
    with open_decompressed(path) as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        if layout.row_count is not None:
            file.readline()
        for last_row in filter(_has_content, enumerate(file, 1 if layout.row_count is None else 2)):
            row_count += 1
            yield last_row
    _check_last_row(path, layout, row_count, *last_row)


def _has_content(row: tuple[int, bytes]) -> bool:
    return not row[1].isspace()


def _parse_row(
    path: Path, layout: TextLayout, row_number: int, line: bytes
) -> tuple[bytes, Floats]:
    """Split from the right, since a token may hold spaces, as GloVe's `. . .` does."""
    encoded_word, *cells = line.rsplit(None, layout.dimensions)
    if len(cells) < layout.dimensions:
        raise InputError(
            f"{path}, row {row_number}: {len(cells)} numbers, but the other rows have "
            f"{layout.dimensions}. The file is truncated or damaged: download or save it again."
        )
    try:
        vector = np.array(cells, dtype=np.float64)
    except ValueError:
        vector = np.array([np.nan])
    if not np.isfinite(vector).all():
        word = encoded_word.decode(errors="replace")[:50]
        raise InputError(
            f"{path}, row {row_number}: the vector of {word!r} is not all finite numbers."
        )
    return encoded_word, vector


def _check_last_row(
    path: Path, layout: TextLayout, row_count: int, row_number: int, line: bytes
) -> None:
    _parse_row(path, layout, row_number, line)
    cells = line.split()[-layout.dimensions :]
    min_decimals = min([layout.min_decimals, *map(_count_decimals, cells[:-1])])
    if not line[-1:].isspace() and _count_decimals(cells[-1]) < min_decimals:
        raise InputError(
            f"{path}, row {row_number}: the file seems truncated in its last number. "
            "Download or save it again. If it is complete, end it with a line break."
        )
    if layout.row_count not in (None, row_count):
        raise InputError(
            f"{path}: the first line announces {layout.row_count} words, but {row_count} follow. "
            "If the file is truncated, download it again. If you edited it, remove that line."
        )


def _get_trailing_numbers(row: bytes) -> list[bytes]:
    cells = row.split()
    start = len(cells)
    while start > 1 and NUMBER.fullmatch(cells[start - 1]):
        start -= 1
    return cells[start:]


def _count_decimals(number: bytes) -> int:
    return len(number.partition(b".")[2])
