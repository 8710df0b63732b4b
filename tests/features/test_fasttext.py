import gzip
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from lexicortex.errors import InputError
from lexicortex.features.vectors import fasttext
from lexicortex.features.vectors.reading import choose_reader, read_vectors
from lexicortex.study.tables import Table
from tests.features.vector_writers import compute_fasttext_vector, encode_fasttext

WORDS = ["</s>", "a", "dog", "café", "naïveté", "日本語", "🙂", "banana", "<b>"]
MATRIX = np.random.default_rng(0).integers(-40, 40, (len(WORDS) + 53, 4)) / 8
MODEL = encode_fasttext(WORDS, MATRIX, 3, 6)


def open_reader(directory, content, name="model.bin"):
    (directory / name).write_bytes(content)
    return choose_reader(Table(file=directory / name))


def assert_matches_reference(reader, min_length, max_length, matrix=MATRIX):
    assert list(reader.words()) == WORDS
    for vectors in reader.read({*WORDS, "dogg", "__label__x"}), dict(reader.vectors()):
        assert list(vectors) == WORDS
        for word, vector in vectors.items():
            expected = compute_fasttext_vector(word, WORDS, matrix, min_length, max_length)
            assert_allclose(vector, expected, atol=1e-12)


@pytest.mark.parametrize("buffer_size", [1, 50, 2**20])
@pytest.mark.parametrize("lengths", [(3, 6), (5, 5), (1, 2), (0, 0)])
def test_vectors_match_the_reference(tmp_path, monkeypatch, lengths, buffer_size):
    monkeypatch.setattr(fasttext, "BUFFER_SIZE", buffer_size)
    reader = open_reader(tmp_path, encode_fasttext(WORDS, MATRIX, *lengths))
    assert_matches_reference(reader, *lengths)


def test_a_model_without_buckets_gives_the_word_rows(tmp_path):
    matrix = MATRIX[: len(WORDS)]
    reader = open_reader(tmp_path, encode_fasttext(WORDS, matrix, 3, 6))
    assert_matches_reference(reader, 0, 0, matrix)


@pytest.mark.parametrize(("version", "effective_lengths"), [(12, (3, 6)), (11, (0, 0))])
def test_classifier_labels_are_not_words(tmp_path, version, effective_lengths):
    content = encode_fasttext(WORDS, MATRIX, 3, 6, labels=["__label__x"], version=version)
    assert_matches_reference(open_reader(tmp_path, content), *effective_lengths)


def test_compressed_models_are_read(tmp_path):
    assert_matches_reference(open_reader(tmp_path, gzip.compress(MODEL), "model.bin.gz"), 3, 6)
    with zipfile.ZipFile(tmp_path / "model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("model.bin", MODEL)
    assert_matches_reference(choose_reader(Table(file=tmp_path / "model.zip")), 3, 6)


def test_truncation_before_the_end_of_the_input_matrix_is_an_error(tmp_path):
    output_matrix_size = 17 + 4 * len(WORDS) * MATRIX.shape[1]
    for size in range(len(MODEL) - output_matrix_size - 1, 3, -7):
        with pytest.raises(InputError, match=r"model.bin: .* the file ends in its"):
            open_reader(tmp_path, MODEL[:size]).read({"dog"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (encode_fasttext(WORDS, MATRIX, 3, 6, quantized=True), "is quantized"),
        (encode_fasttext(WORDS, MATRIX, 3, 6, version=13), "version is 13"),
        (encode_fasttext(WORDS, MATRIX * np.nan, 3, 6), "'dog' is not all finite"),
        (MODEL[:8] + b"\5" + MODEL[9:], r"shape \[62, 4\], not \[62, 5\]"),
    ],
    ids=["quantized", "version", "nan", "shape"],
)
def test_unusable_models_are_errors_that_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        open_reader(tmp_path, content).read({"dog"})


def test_memory_does_not_grow_with_the_matrix(tmp_path):
    path = tmp_path / "model.bin"
    path.write_bytes(encode_fasttext(WORDS, np.ones((20_000, 300), np.float32), 3, 6))  # 24 MB
    tracemalloc.start()
    vectors = read_vectors(Table(file=path), {"dog"})
    peak_size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(vectors["dog"], np.ones(300))
    assert peak_size < 6e6
