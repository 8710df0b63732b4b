"""Detects the format of a file of word vectors, and reads the requested words."""

import re
from collections.abc import Callable, Iterable, Set
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.features.table_rows import list_row_ids, read_all_rows, read_rows
from lexicortex.features.vectors.fasttext import (
    FASTTEXT_MAGIC,
    iter_fasttext_vectors,
    iter_fasttext_words,
    read_fasttext,
)
from lexicortex.features.vectors.text_format import (
    COUNT_LINE,
    detect_text_layout,
    iter_text_vectors,
    iter_text_words,
    read_text_vectors,
)
from lexicortex.features.vectors.word2vec import (
    iter_word2vec_vectors,
    iter_word2vec_words,
    read_word2vec,
)
from lexicortex.io.archives import BUFFER_SIZE, is_web_page, open_decompressed
from lexicortex.sheets.cells import WORKBOOK_SUFFIXES
from lexicortex.study.tables import Table

TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")


class VectorReader(NamedTuple):
    """The functions that read one file: selected vectors, all words, or all words with vectors."""

    read: Callable[[Set[str]], dict[str, Floats]]
    words: Callable[[], Iterable[str]]
    vectors: Callable[[], Iterable[tuple[str, Floats]]]


def read_vectors(source: Table, requested_words: Set[str]) -> dict[str, Floats]:
    """Return the vector of each of `requested_words` that `source` has in that exact spelling."""
    return choose_reader(source).read(requested_words)


def choose_reader(source: Table) -> VectorReader:
    """Return the reader for the format of `source`, which is detected from its first megabyte."""
    path = source.file
    with open_decompressed(path) as file:
        header = file.read(BUFFER_SIZE)
    if description := _describe_failed_download(header):
        raise InputError(
            f"{path}: this is {description}, not word vectors. Download the file again."
        )
    table_reader = _bind_reader([read_rows, list_row_ids, read_all_rows], source)
    if source != Table(file=path) or path.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES):
        return table_reader
    if header.startswith(FASTTEXT_MAGIC):
        return _bind_reader([read_fasttext, iter_fasttext_words, iter_fasttext_vectors], path)
    if CONTROL_BYTE.search(header[:4096]):
        if COUNT_LINE.match(header):
            return _bind_reader([read_word2vec, iter_word2vec_words, iter_word2vec_vectors], path)
        raise _build_format_error(path)
    if layout := detect_text_layout(header):
        return _bind_reader([read_text_vectors, iter_text_words, iter_text_vectors], path, layout)
    return table_reader


def _bind_reader(functions: list[Callable[..., Any]], *arguments: object) -> VectorReader:
    return VectorReader(*(partial(function, *arguments) for function in functions))


def _describe_failed_download(header: bytes) -> str | None:
    """Describe the file if `header` shows it to be the result of a failed download."""
    if header.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer"
    if not header.strip():
        return "an empty file"
    return "a web page" if is_web_page(header) else None


def _build_format_error(path: Path) -> InputError:
    return InputError(
        f"{path}: this is not UTF-8 text, nor a binary file of word2vec or fastText. A compressed "
        "file must be named '.gz', '.bz2', '.xz' or '.zip'. Pickles, such as gensim's own files, "
        "are never loaded: convert them with gensim's 'save_word2vec_format'."
    )
