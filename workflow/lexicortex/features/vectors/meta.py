"""A meta-embedding by normalised concatenation and SVD (Yin and Schütze 2016)."""

from collections.abc import Sequence

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.execution.progress import logger
from lexicortex.features.vectors.reading import choose_reader
from lexicortex.study.tables import Table

MAX_VALUE_COUNT = 1_000_000_000
"""Shared words × joined dimensions: 4 GB."""
BLOCK_ROW_COUNT = 4096


def fit_meta(sources: Sequence[Table], dimensions: int) -> dict[str, Floats]:
    """Return a unit vector of length `dimensions` for each word that all `sources` have."""
    files = format_list(source.file for source in sources)
    readers = [choose_reader(source) for source in sources]
    shared_words = set(readers[0].words())
    for reader in readers[1:]:
        shared_words = shared_words.intersection(reader.words())
    shared_words = {
        word for word in shared_words if "\ufffd" not in word
    }  # bytes that were not UTF-8
    if not shared_words:
        raise InputError(f"These files have no word in common: {files}.")
    words, matrices = sorted(shared_words), list[Floats]()
    for source, reader in zip(sources, readers, strict=True):
        logger.info("Reading %d shared words of %s", len(words), source.file)
        matrices.append(_stack_vectors(reader.read(shared_words), words))
        if sum(matrix.size for matrix in matrices) > MAX_VALUE_COUNT:
            raise InputError(
                f"The {len(words):,} words that {files} share have more than the limit of "
                f"{MAX_VALUE_COUNT:,} values. Keep only the commoner words of one file."
            )
    try:
        return dict(zip(words, reduce_dimensions(matrices, dimensions), strict=True))
    except InputError as error:
        raise InputError(f"{files}: {error}") from None


def reduce_dimensions(matrices: Sequence[Floats], dimensions: int) -> Floats:
    """Return the meta-embeddings, of shape (word_count, dimensions).

    `matrices` has shape (word_count, source_dimensions) for each source. Their normalized rows are
    concatenated block by block. A word's meta-embedding is its normalized row of the first left
    singular vectors.
    """
    blocks = [
        slice(start, start + BLOCK_ROW_COUNT)
        for start in range(0, len(matrices[0]), BLOCK_ROW_COUNT)
    ]

    def concatenate_rows(rows: slice) -> Floats:
        return np.hstack([normalize_rows(matrix[rows].astype(np.float64)) for matrix in matrices])

    eigenvalues, axes = np.linalg.eigh(
        sum(block.T @ block for block in map(concatenate_rows, blocks))
    )
    if (rank := (eigenvalues > 1e-10 * eigenvalues[-1]).sum()) < dimensions:
        raise InputError(
            f"the {len(matrices[0]):,} shared words span only {rank} dimensions, not {dimensions}. "
            "Lower 'dimensions'."
        )
    axes = (axes / np.sqrt(eigenvalues.clip(1e-300)))[:, ::-1][:, :dimensions]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dimensions)])
    return np.vstack(
        [normalize_rows(concatenate_rows(rows) @ axes).astype(np.float32) for rows in blocks]
    )


def normalize_rows(vectors: Floats) -> Floats:
    """Scale each row of `vectors` to a norm of 1. A row of zeros is unchanged."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def _stack_vectors(vectors: dict[str, Floats], words: list[str]) -> Floats:
    return np.array([vectors[word] for word in words], np.float32)
