"""word2vec's binary files."""

from collections.abc import Iterator, Set
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.io.archives import BUFFER_SIZE, open_decompressed


def read_word2vec(path: Path, requested_words: Set[str]) -> dict[str, Floats]:
    """Return the vectors of `requested_words`. The file is streamed, as it may be several GB."""
    words_by_bytes = {word.encode(): word for word in requested_words}
    vectors: dict[str, Floats] = {}
    for encoded_word, data in _iter_rows(path):
        if encoded_word in words_by_bytes:
            vectors.setdefault(
                words_by_bytes[encoded_word],
                _parse_vector(path, words_by_bytes[encoded_word], data),
            )
    return vectors


def iter_word2vec_words(path: Path) -> Iterator[str]:
    return (encoded_word.decode(errors="replace") for encoded_word, _ in _iter_rows(path))


def iter_word2vec_vectors(path: Path) -> Iterator[tuple[str, Floats]]:
    for encoded_word, data in _iter_rows(path):
        word = encoded_word.decode(errors="replace")
        yield word, _parse_vector(path, word, data)


def _parse_vector(path: Path, word: str, data: bytes) -> Floats:
    return check_finite_vector(path, word, np.frombuffer(data, "<f4").astype(np.float64))


def check_finite_vector(path: Path, word: str, vector: Floats) -> Floats:
    """Return `vector`, or raise an `InputError` if it has a NaN or an infinity."""
    if not np.isfinite(vector).all():
        raise InputError(f"{path}: the vector of {word!r} is not all finite.")
    return vector


def _iter_rows(path: Path) -> Iterator[tuple[bytes, bytes]]:
    with open_decompressed(path) as file:
        word_count, dimensions = map(int, file.readline().split())
        block, start, vector_size = b"", 0, 4 * dimensions
        for row in range(word_count):
            while (space_index := block.find(b" ", start)) < 0 or space_index + vector_size >= len(
                block
            ):
                if not (next_block := file.read(BUFFER_SIZE)):
                    raise InputError(
                        f"{path}: the file ends in word {row + 1} of {word_count}. "
                        "It is truncated or damaged: download it again."
                    )
                block, start = block[start:] + next_block, 0
            yield (
                block[start:space_index].lstrip(b"\n"),
                block[space_index + 1 : space_index + 1 + vector_size],
            )
            start = space_index + 1 + vector_size
        if (block[start:] + file.read(BUFFER_SIZE)).strip():
            raise InputError(
                f"{path}: the file does not end after the {word_count} vectors of {dimensions} "
                "32-bit numbers that its first line announces. Download or save it again."
            )
