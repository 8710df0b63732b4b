"""The library's side of ELMo. tests/workflow/test_networks.py runs the network itself."""

import json

import h5py
import numpy as np
import pytest

from lexicortex.errors import InputError
from lexicortex.features.elmo import embed_stimuli, tokenize_text, validate_model
from lexicortex.features.embedding import EmbeddingContext
from lexicortex.study.network_models import ElmoModel
from tests.features.networks import create_stimuli

OPTIONS = {
    "lstm": {"n_layers": 2, "dim": 8, "projection_dim": 4},
    "char_cnn": {"filters": [[1, 6]]},
}


@pytest.fixture
def model(tmp_path):
    model = ElmoModel(kind="elmo", options=tmp_path / "o.json", weights=tmp_path / "w.hdf5")
    model.options.write_text(json.dumps(OPTIONS))
    with h5py.File(model.weights, "w") as file:
        file["CNN_proj/W_proj"] = np.zeros((6, 4))
        for layer in 0, 1:
            file[f"RNN_0/RNN/MultiRNNCell/Cell{layer}/LSTMCell/W_P_0"] = np.zeros((8, 4))
    return model


def test_punctuation_is_read_as_tokens():
    assert tokenize_text("The cafe\u0301 didn’t, no.") == ["The", "café", "didn't", ",", "no", "."]


def test_words_are_averaged_without_punctuation(model, tmp_path):
    states = np.random.default_rng(0).standard_normal((7, 3, 4))
    np.save(tmp_path / "states.npy", states)
    context = EmbeddingContext(inputs={"states": tmp_path / "states.npy"})
    result = embed_stimuli(model, create_stimuli(["Dogs, run.", "++", "é" * 25]), context)
    expected = np.stack([states[[0, 2]].mean(0), states[4:6].mean(0), states[6]], axis=1)
    assert (
        list(result.layers) == validate_model(model, create_stimuli(["dog"])) == ["L1", "L2", "L3"]
    )
    np.testing.assert_allclose(list(result.layers.values()), expected)
    assert "first 48 bytes of 'ééé" in result.notes[0]


@pytest.mark.parametrize(
    ("file", "corrupt", "message"),
    [
        ("weights", lambda _: b"<html>403</html>", r"w\.hdf5: this is not a complete HDF5 file"),
        ("weights", lambda content: content[:-100], r"w\.hdf5: this is not a complete HDF5 file"),
        ("options", lambda _: b"<html>403</html>", r"o\.json: this is not ELMo's options"),
        ("options", lambda _: b"[]", r"o\.json: this is not ELMo's options"),
        ("options", lambda content: content.replace(b"8", b"9"), r"do not match .*o\.json"),
    ],
)
def test_invalid_files_are_rejected(model, file, corrupt, message):
    path = getattr(model, file)
    path.write_bytes(corrupt(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        validate_model(model, create_stimuli(["dog"]))
