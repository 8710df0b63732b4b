"""The vectors that the rules `vectors` and `meta` save for their models."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.execution.progress import logger
from lexicortex.features.infersent.tokens import MARKERS, tokenize_sentence
from lexicortex.features.vectors.lookup import collect_spellings
from lexicortex.features.vectors.reading import read_vectors
from lexicortex.io.files import write_atomically
from lexicortex.study.tables import Table
from lexicortex.text import find_tokens


def read_stimulus_vectors(
    source: Table, texts: Iterable[str], aliases: Iterable[str]
) -> dict[str, Floats]:
    """Return the vectors in `source` of `aliases` and of every token of `texts`.

    The tokens of every model kind are included, so that adding a model does not re-read the file.
    """
    vocabulary = set(aliases)
    for text in texts:
        vocabulary.update(
            find_tokens(text), *(tokenize_sentence(text, version) for version in MARKERS)
        )
    logger.info("Reading %s", source.file)
    vectors = read_vectors(source, collect_spellings(vocabulary))
    logger.info("Kept %d vectors", len(vectors))
    return vectors


def save_vectors(path: Path, vectors: Mapping[str, Floats]) -> None:
    words = sorted(vectors)
    # As JSON, because an array of strings would pad every word to the length of the longest.
    encoded_words = np.array(json.dumps(words).encode())
    with write_atomically(path) as partial_path:
        np.savez(
            partial_path, words=encoded_words, values=np.array([vectors[word] for word in words])
        )


def load_vectors(path: Path) -> dict[str, Floats]:
    with np.load(path) as archive:
        return dict(zip(json.loads(archive["words"].item()), archive["values"], strict=True))
