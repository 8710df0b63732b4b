"""Writers of the binary formats of word vectors, and a slow reference for fastText's vectors."""

import struct

import numpy as np


def encode_word2vec(vectors, row_terminator=b"\n"):
    """The bytes of word2vec's binary file for `vectors`, a mapping of words to arrays."""
    rows = [
        word.encode() + b" " + vector.astype("<f4").tobytes() + row_terminator
        for word, vector in vectors.items()
    ]
    return f"{len(rows)} {len(next(iter(vectors.values())))}\n".encode() + b"".join(rows)


def encode_fasttext(words, matrix, min_length, max_length, labels=(), version=12, quantized=False):
    """The bytes of a fastText model. `matrix` has a row for each word, then for each bucket."""
    row_count, dimensions = matrix.shape
    model = 3 if labels else 2  # supervised or skip-gram
    arguments = dimensions, 5, 1, 1, 5, 1, 2, model, row_count - len(words), min_length, max_length
    entries = [(word, 0) for word in words] + [(label, 1) for label in labels]
    output_shape = len(labels or words), dimensions
    return b"".join(
        [
            struct.pack("<2i12id", 793712314, version, *arguments, 100, 1e-4),
            struct.pack("<3i2q", len(entries), len(words), len(labels), 7 * len(entries), -1),
            *(text.encode() + struct.pack("<xqb", 7, kind) for text, kind in entries),
            struct.pack("<?2q", quantized, *matrix.shape) + matrix.astype("<f4").tobytes(),
            struct.pack("<?2q", False, *output_shape) + np.ones(output_shape, "<f4").tobytes(),
        ]
    )


def hash_ngram(ngram):
    value = np.array([2166136261], np.uint32)
    for signed_char in np.frombuffer(ngram.encode(), np.int8):
        value = (value ^ signed_char.astype(np.uint32)) * np.uint32(16777619)
    return int(value[0])


def compute_fasttext_vector(word, words, matrix, min_length, max_length):
    token = f"<{word}>"
    ngrams = [
        token[start : start + length]
        for length in range(max(min_length, 1), max_length + 1)
        for start in range(len(token) - length + 1)
        if word != "</s>" and (length > 1 or 0 < start < len(token) - 1)
    ]
    buckets = matrix[len(words) :]
    rows = [buckets[hash_ngram(ngram) % len(buckets)] for ngram in ngrams]
    return np.mean([matrix[words.index(word)], *rows], axis=0)
