import numpy as np
import pytest
from sklearn.preprocessing import normalize

from lexicortex.errors import InputError
from lexicortex.features import meta as meta_model
from lexicortex.features.composed import compose_features
from lexicortex.features.vectors import meta
from lexicortex.features.vectors.reading import choose_reader
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.tables import Table
from lexicortex.study.word_models import MetaModel
from tests.features.vector_writers import encode_word2vec

SHARED = [f"w{i:02}" for i in range(30)]


def save_vector_file(path, words, values):
    """As a table, as word2vec's binary file, or as GloVe's text."""
    if path.suffix == ".bin":
        path.write_bytes(encode_word2vec(dict(zip(words, values, strict=True))))
        return Table(file=path)
    rows = [[word, *map(repr, row)] for word, row in zip(words, values.tolist(), strict=True)]
    if path.suffix == ".csv":
        rows.insert(0, ["word", *(f"d{i}" for i in range(values.shape[1]))])
    path.write_text("".join((" ", ",")[path.suffix == ".csv"].join(row) + "\n" for row in rows))
    return Table(file=path)


@pytest.fixture
def files(tmp_path):
    """Three files with one unshared word each, and the shared words' vectors in them."""
    rng, sources, matrices = np.random.default_rng(0), [], []
    for name, dimensions in ("a.txt", 6), ("b.bin", 4), ("c.csv", 5):
        values, order = (
            rng.normal(size=(31, dimensions)).astype("f4") * dimensions,
            rng.permutation(31),
        )
        words = np.array([*SHARED, name])[order].tolist()
        sources.append(save_vector_file(tmp_path / name, words, values[order]))
        matrices.append(values[:30].astype(float))
    return sources, matrices


def test_every_format_gives_all_its_words_and_vectors(files, tmp_path):
    spaced = save_vector_file(tmp_path / "d.txt", [*SHARED[:29], ". . ."], files[1][0])
    for source, count in zip([*files[0], spaced], [31, 31, 31, 30], strict=True):
        reader = choose_reader(source)
        words, vectors = list(reader.words()), dict(reader.vectors())
        assert words == list(vectors)
        assert len(words) == count
        np.testing.assert_equal(vectors, reader.read(set(words)))


def test_meta_embedding_matches_svd_of_concatenated_unit_vectors(files, monkeypatch):
    monkeypatch.setattr(meta, "BLOCK_ROW_COUNT", 7)
    actual = meta.fit_meta(files[0], 8)
    assert list(actual) == SHARED
    left = np.linalg.svd(np.hstack([normalize(matrix) for matrix in files[1]]))[0][:, :8]
    values = np.array(list(actual.values()))
    np.testing.assert_allclose(values * np.sign(values[0] * left[0]), normalize(left), atol=1e-6)


def test_a_stimulus_is_the_mean_of_its_shared_words(files, tmp_path):
    (tmp_path / "stimuli.tsv").write_text("stimulus\ttext\ns1\tW01 w02 other.\ns2\tw03\n")
    stimuli = read_stimuli(tmp_path / "stimuli.tsv")
    model = MetaModel(kind="meta", vectors=files[0], dimensions=3)
    with pytest.raises(InputError, match=r"shared vocabulary of .*a\.txt.*'other'"):
        meta_model.validate_model(model, stimuli)
    vectors = meta.fit_meta(files[0], 3)
    actual = compose_features(model.model_copy(update={"unknown": "skip"}), stimuli, vectors)
    expected = [(vectors["w01"] + vectors["w02"]) / 2, vectors["w03"]]
    np.testing.assert_allclose(actual.layers[""], expected)


def test_errors_name_the_unusable_files(files, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"a\.txt.*span only 15 dimensions, not 16"):
        meta.fit_meta(files[0], 16)
    with pytest.raises(InputError, match="no word in common"):
        meta.fit_meta(
            [files[0][0], save_vector_file(tmp_path / "e.txt", ["x", "y"], np.eye(2) / 3)], 1
        )
    monkeypatch.setattr(meta, "MAX_VALUE_COUNT", 200)
    with pytest.raises(InputError, match="more than the limit"):
        meta.fit_meta(files[0], 2)
