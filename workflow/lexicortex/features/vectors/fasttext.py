"""fastText's binary models (`.bin`).

The file holds a header, a dictionary, and an input matrix with a row for each word followed by a
row for each hash bucket of character n-grams. A word's vector is the mean of its own row and the
rows of its n-grams. The output matrix after it is used only in training, and is not read.
"""

import struct
from collections.abc import Iterator, Set
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError
from lexicortex.features.vectors.word2vec import check_finite_vector
from lexicortex.io.archives import BUFFER_SIZE, open_decompressed

FASTTEXT_MAGIC = struct.pack("<i", 793712314)
# version, dim, model, bucket, minn, maxn; then the dictionary's entries, words and pruned buckets
FILE_HEADER = struct.Struct("<4x i i 24x i i i i 12x i i 12x q")
MATRIX_HEADER = struct.Struct("<? q q")  # is quantized, rows, columns
ENTRY_SUFFIX_SIZE = 10  # after each word: a NUL, a 64-bit count and a type byte
SUPERVISED_MODEL = 3
END_OF_SENTENCE = b"</s>"
FNV_OFFSET_BASIS, FNV_PRIME = 2166136261, 16777619


@dataclass(frozen=True)
class Dictionary:
    """All that precedes the values of the input matrix."""

    words: list[bytes]
    dimensions: int
    bucket_count: int
    ngram_lengths: range
    matrix_offset: int

    @property
    def row_count(self) -> int:
        return len(self.words) + self.bucket_count

    def get_row_indices(self, word_index: int) -> list[int]:
        """The rows of the input matrix whose mean is the vector of `words[word_index]`."""
        word = self.words[word_index]
        if word == END_OF_SENTENCE or not self.bucket_count:
            return [word_index]
        hashes = _hash_ngrams(b"<" + word + b">", self.ngram_lengths)
        return [word_index, *(len(self.words) + value % self.bucket_count for value in hashes)]


def read_fasttext(path: Path, requested_words: Set[str]) -> dict[str, Floats]:
    """The vectors of those `requested_words` that are in the model's dictionary.

    No vector is built from n-grams alone, so a misspelled word is still reported as unknown.
    Only the matrix rows of these words are kept in memory.
    """
    dictionary = _read_dictionary(path)
    encoded = {word.encode(): word for word in requested_words}
    indices_by_word = {
        encoded[word]: dictionary.get_row_indices(index)
        for index, word in enumerate(dictionary.words)
        if word in encoded
    }
    row_indices = np.unique(
        np.array([index for indices in indices_by_word.values() for index in indices], int)
    )
    rows = _read_matrix_rows(path, dictionary, row_indices)
    return {
        word: _average_rows(path, word, rows[row_indices.searchsorted(indices)])
        for word, indices in indices_by_word.items()
    }


def iter_fasttext_words(path: Path) -> Iterator[str]:
    return (word.decode(errors="replace") for word in _read_dictionary(path).words)


def iter_fasttext_vectors(path: Path) -> Iterator[tuple[str, Floats]]:
    """Every word with its vector. This holds the whole input matrix in memory."""
    dictionary = _read_dictionary(path)
    rows = _read_matrix_rows(path, dictionary, np.arange(dictionary.row_count))
    for index, encoded in enumerate(dictionary.words):
        word = encoded.decode(errors="replace")
        yield word, _average_rows(path, word, rows[dictionary.get_row_indices(index)])


def _average_rows(path: Path, word: str, rows: NDArray[np.float32]) -> Floats:
    return check_finite_vector(path, word, rows.mean(axis=0, dtype=np.float64))


def _hash_ngrams(token: bytes, lengths: range) -> Iterator[int]:
    """The 32-bit FNV-1a hash of each n-gram of `token` whose length in characters is in `lengths`.

    The first and last characters are boundary markers, and are not n-grams by themselves.
    """
    bounds = [*(index for index, byte in enumerate(token) if byte & 0xC0 != 0x80), len(token)]
    character_count = len(bounds) - 1
    for start in range(character_count):
        value = FNV_OFFSET_BASIS
        for stop in range(start + 1, min(start + lengths.stop, character_count + 1)):
            for byte in token[bounds[stop - 1] : bounds[stop]]:
                # fastText hashes signed chars, so a non-ASCII byte is sign-extended to 32 bits.
                value = (value ^ (byte if byte < 128 else byte - 256)) * FNV_PRIME & 0xFFFFFFFF
            is_marker = stop == 1 or start == character_count - 1
            if stop - start >= lengths.start and not is_marker:
                yield value


def _read_dictionary(path: Path) -> Dictionary:
    with open_decompressed(path) as file:
        header = FILE_HEADER.unpack(_read_exactly(path, file, FILE_HEADER.size, "header"))
        version, dimensions, model, bucket_count, min_length, max_length = header[:6]
        entry_count, word_count, pruned_count = header[6:]
        if version not in (11, 12):
            raise _build_error(path, f"its format version is {version}, not 11 or 12")
        entries = _read_entries(path, file, entry_count)
        offset = FILE_HEADER.size + sum(map(len, entries)) + ENTRY_SUFFIX_SIZE * len(entries)
        file.seek(offset)
        matrix_header = _read_exactly(path, file, MATRIX_HEADER.size, "input matrix")
    is_quantized, *shape = MATRIX_HEADER.unpack(matrix_header)
    if is_quantized or pruned_count >= 0:
        raise InputError(
            f"{path}: this fastText model is quantized, as '.ftz' files are. "
            "Use the '.bin' or '.vec' file that it was made from."
        )
    if version == 11 and model == SUPERVISED_MODEL:
        max_length = 0  # these models record n-gram lengths that they were not trained with
    words = entries[:word_count]  # the remaining entries are a classifier's labels
    expected_shape = [len(words) + bucket_count, dimensions]
    if shape != expected_shape or dimensions < 1 or bucket_count < 0:
        raise _build_error(path, f"its input matrix has shape {shape}, not {expected_shape}")
    lengths = range(min_length, max_length + 1)
    return Dictionary(words, dimensions, bucket_count, lengths, offset + MATRIX_HEADER.size)


def _read_entries(path: Path, file: IO[bytes], entry_count: int) -> list[bytes]:
    entries, block, start = [], b"", 0
    for _ in range(entry_count):
        while (end := block.find(b"\0", start)) < 0 or end + ENTRY_SUFFIX_SIZE > len(block):
            if not (next_block := file.read(BUFFER_SIZE)):
                raise _build_error(path, "the file ends in its dictionary")
            block, start = block[start:] + next_block, 0
        entries.append(block[start:end])
        start = end + ENTRY_SUFFIX_SIZE
    return entries


def _read_matrix_rows(path: Path, dictionary: Dictionary, row_indices: Ints) -> NDArray[np.float32]:
    """(len(row_indices), dimensions), in one pass over the matrix. `row_indices` is sorted."""
    rows = np.empty((len(row_indices), dictionary.dimensions), np.float32)
    row_size = 4 * dictionary.dimensions
    rows_per_block = max(1, BUFFER_SIZE // row_size)
    with open_decompressed(path) as file:
        file.seek(dictionary.matrix_offset)
        for start in range(0, dictionary.row_count, rows_per_block):
            row_count = min(rows_per_block, dictionary.row_count - start)
            data = _read_exactly(path, file, row_count * row_size, "input matrix")
            block = np.frombuffer(data, "<f4").reshape(row_count, -1)
            selected = slice(*row_indices.searchsorted([start, start + row_count]))
            rows[selected] = block[row_indices[selected] - start]
    return rows


def _read_exactly(path: Path, file: IO[bytes], size: int, section: str) -> bytes:
    data = file.read(size)
    if len(data) < size:
        raise _build_error(path, f"the file ends in its {section}")
    return data


def _build_error(path: Path, reason: str) -> InputError:
    return InputError(
        f"{path}: this fastText model cannot be read: {reason}. "
        "Download it again, or use its '.vec' file."
    )
