"""Word vectors, and feature tables made from them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.io.files import write_text
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.sampling import create_rng
from lexicortex.simulate.sentences import CATEGORIES
from lexicortex.text import split_lowercase_words

# The length of the word vectors from which feature tables are computed.
TABLE_INPUT_DIMENSIONS = 50


def simulate_word_vectors(texts: Sequence[str], dimensions: int, seed: int) -> dict[str, Floats]:
    """Return a vector of length `dimensions` for each word in `texts`.

    It is the normalized sum of a random vector for the word and one for each of its categories.
    """

    def simulate_vector(word: str) -> Floats:
        keys = [("word", word), *(("category", name) for name in CATEGORIES.get(word, ()))]
        parts = [create_rng(seed, *key).standard_normal(dimensions) for key in keys]
        return np.sum(parts, axis=0) / np.sqrt(len(parts))

    return {
        word: simulate_vector(word)
        for word in sorted({token for text in texts for token in split_lowercase_words(text)})
    }


def write_vectors(path: Path, texts: Sequence[str], dimensions: int, seed: int) -> None:
    """Write the result of `simulate_word_vectors` to `path`, in GloVe's text format."""
    vectors = simulate_word_vectors(texts, dimensions, seed)
    lines = ([word, *(f"{x:.5f}" for x in vector)] for word, vector in vectors.items())
    write_text(path, "".join(" ".join(line) + "\n" for line in lines))


def simulate_sentence_features(
    texts: Sequence[str], name: str, feature_count: int, seed: int
) -> Floats:
    """Return (text_count, feature_count) features from a random one-layer network on word bigrams.

    `name` selects the weights. All tables share the word vectors, so they are correlated.
    """
    vectors = simulate_word_vectors(texts, TABLE_INPUT_DIMENSIONS, seed)
    weights = create_rng(seed, "table", name).standard_normal(
        (2, TABLE_INPUT_DIMENSIONS, feature_count)
    )
    current, previous = weights / np.sqrt(TABLE_INPUT_DIMENSIONS)
    rows = []
    for text in texts:
        words = np.stack([vectors[word] for word in split_lowercase_words(text)])
        hidden = words @ current
        hidden[1:] += words[:-1] @ previous
        rows.append(np.maximum(hidden, 0).mean(axis=0))
    return np.stack(rows)


def write_features(path: Path, stimuli: Stimuli, name: str, feature_count: int, seed: int) -> None:
    """Write `simulate_sentence_features` of `stimuli` to `path`, as a feature table."""
    features = simulate_sentence_features(stimuli.texts, name, feature_count, seed).round(5)
    rows = ([id_, *row.tolist()] for id_, row in zip(stimuli.ids, features, strict=True))
    write_sheet(path, ["stimulus", *(f"f{i}" for i in range(1, feature_count + 1))], rows)
