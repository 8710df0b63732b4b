import json
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError
from scipy.special import expit

from lexicortex.errors import InputError
from lexicortex.features.infersent import encoder
from lexicortex.features.infersent.encoder import load_encoder
from lexicortex.features.infersent.tokens import tokenize_sentence
from lexicortex.features.legacy_checkpoint import read_legacy_state_dict
from tests.features.words import (
    ANY_MODEL,
    SENTENCES,
    VOCABULARY,
    compute_embedding,
    compute_features,
    generate_vectors,
    validate_settings,
    write_stimuli,
    write_vectors,
)

VECTORS = generate_vectors([*VOCABULARY, "The", ".", "did", "n't", "<s>", "</s>", "<p>", "</p>"])


@pytest.fixture
def model(tmp_path):
    """Weights laid out and saved as the published ones are."""
    rng = np.random.default_rng(0)
    shapes = {"weight_ih": (24, 5), "weight_hh": (24, 6), "bias_ih": 24, "bias_hh": 24}
    state = {
        f"enc_lstm.{name}_l0{direction}": torch.tensor(
            rng.normal(0, 0.5, shape), dtype=torch.float32
        )
        for direction in ("", "_reverse")
        for name, shape in shapes.items()
    }
    torch.save(state, tmp_path / "weights.pkl", _use_new_zipfile_serialization=False)
    vectors = write_vectors(tmp_path / "vectors.txt", VECTORS)
    return {"kind": "infersent", "vectors": vectors, "weights": tmp_path / "weights.pkl"}


def compute_reference_features(weights, sentence):
    """The LSTM's equations, one token at a time."""
    state = {
        name: values.numpy() for name, values in torch.load(weights, weights_only=False).items()
    }
    halves = []
    for direction, order in ("", sentence.split()), ("_reverse", sentence.split()[::-1]):
        w, u, b, c = (
            state[f"enc_lstm.{name}_l0{direction}"]
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        outputs, cell = [np.zeros(6)], np.zeros(6)
        for token in order:
            input_gate, forget_gate, candidate, output_gate = np.split(
                w @ VECTORS[token] + u @ outputs[-1] + b + c, 4
            )
            cell = expit(forget_gate) * cell + expit(input_gate) * np.tanh(candidate)
            outputs.append(expit(output_gate) * np.tanh(cell))
        halves.append(np.max(outputs[1:], axis=0))
    return np.concatenate(halves)


@pytest.mark.parametrize(
    ("version", "short", "negated"),
    [
        (1, "<s> The dog ran . </s>", "<s> The artist did n't paint . </s>"),
        (2, "<p> The dog ran . </p>", "<p> The artist didn't paint . </p>"),
    ],
)
@pytest.mark.parametrize("batch", [1, 20, 4096])
def test_features_match_reference(tmp_path, monkeypatch, model, version, short, negated, batch):
    monkeypatch.setattr(encoder, "BATCH_TOKENS", batch)
    actual = compute_features(tmp_path, version=version, **model)
    expected = [
        compute_reference_features(model["weights"], sentence) for sentence in (short, negated)
    ]
    assert np.min(expected) < -1e-3, "padding with zeros would go unnoticed"
    assert_allclose(actual[[0, 3]], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The dog’s bowl, I can't see!", "The dog 's bowl , I ca n't see !"),
        ('"Go," he said... “now”', "`` Go , '' he said ... `` now ''"),
        ("A well-fed cat (3.5 kg) costs $1,200.", "A well-fed cat ( 3.5 kg ) costs $ 1,200 ."),
        ("the dog 's dogs' o'clock", "the dog 's dogs ' o'clock"),
    ],
)
def test_tokenization_follows_penn_treebank(text, expected):
    assert tokenize_sentence(text, 1) == ["<s>", *expected.split(), "</s>"]


def test_an_unknown_word_stops_but_unknown_punctuation_is_only_reported(tmp_path, model):
    for run_model in validate_settings, compute_features:
        with pytest.raises(InputError, match="'wug'"):
            run_model(tmp_path, ["The wug ran!"], **model)
    result = compute_embedding(tmp_path, ["The wug ran!"], unknown="skip", **model)
    assert_allclose(
        result.layers[""][0],
        compute_reference_features(model["weights"], "<s> The ran </s>"),
        atol=1e-6,
    )
    assert ["'wug'" in result.notes[0], "'!'" in result.notes[1]] == [True, True]


@pytest.mark.parametrize("alias", [{"didn't": "paint"}, {"wug's": "paint"}])
def test_an_alias_replaces_a_word_before_it_is_split(tmp_path, model, alias):
    actual = compute_features(tmp_path, [f"dog {next(iter(alias))}"], aliases=alias, **model)
    assert_allclose(
        actual[0], compute_reference_features(model["weights"], "<s> dog paint </s>"), atol=1e-6
    )


def test_the_untrained_control_follows_the_seed_and_is_labelled(tmp_path, model):
    settings = model | {"weights": None, "untrained": True, "units": 8}
    first, repeated, other = (
        compute_features(tmp_path, seed=seed, **settings) for seed in (1, 1, 2)
    )
    assert first.shape == (len(SENTENCES), 16)
    assert_array_equal(first, repeated)
    assert np.abs(first - other).max() > 0.1
    assert ANY_MODEL.validate_python(settings).label == "untrained"
    assert ANY_MODEL.validate_python(model).label == ""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "exactly one"),
        ({"weights": "w.pkl", "untrained": True}, "exactly one"),
        ({"weights": "infersent2.pkl"}, "needs 'version: 2'"),
    ],
)
def test_contradictory_settings_are_rejected(settings, message):
    with pytest.raises(ValidationError, match=message):
        ANY_MODEL.validate_python({"kind": "infersent", "vectors": "v.txt"} | settings)


@pytest.mark.parametrize("run_model", [validate_settings, compute_features])
def test_error_page_as_weights_is_rejected(tmp_path, model, run_model):
    model["weights"].write_text("<!DOCTYPE html><html><body>403 Forbidden</body></html>")
    with pytest.raises(InputError, match=r"weights.pkl: this is a web page"):
        run_model(tmp_path, **model)


@pytest.mark.parametrize("zipped", [False, True])
def test_truncated_weights_are_rejected(tmp_path, model, zipped):
    path = model["weights"]
    torch.save(torch.load(path, weights_only=False), path, _use_new_zipfile_serialization=zipped)
    content = path.read_bytes()
    for size in range(16, len(content), len(content) // 23):
        path.write_bytes(content[:size])
        with pytest.raises(InputError, match="truncated"):
            compute_features(tmp_path, **model)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"enc_lstm.weight_ih_l0": Fraction(1, 3)}, "more than a plain state dict"),
        ({"linear.weight": torch.zeros(2, 2)}, "not InferSent's weights"),
        ({"enc_lstm.weight_ih_l0": torch.zeros(8, 5)}, "not InferSent's weights"),
        (torch.zeros(3), "not InferSent's weights"),
    ],
)
@pytest.mark.parametrize("zipped", [False, True])
def test_other_torch_files_are_rejected(tmp_path, model, content, message, zipped):
    torch.save(content, model["weights"], _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match=message):
        compute_features(tmp_path, **model)


@pytest.mark.parametrize("zipped", [False, True])
def test_code_in_a_weights_file_is_not_run(tmp_path, zipped):
    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "created"),)

    path = tmp_path / "weights.pkl"
    torch.save({"weight": DirectoryCreator()}, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="Other objects are never loaded"):
        load_encoder(path)
    assert not (tmp_path / "created").exists()
    torch.load(path, weights_only=False)
    assert (tmp_path / "created").exists()


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
def test_legacy_tensors_may_share_a_gpu_storage(tmp_path, monkeypatch, dtype):
    """cuDNN keeps all of an LSTM's weights in one storage."""
    storage = torch.arange(40, dtype=dtype)
    expected = torch.nn.Linear(2, 2).state_dict()  # an OrderedDict with `_metadata`
    expected |= {"first": storage[:12].view(3, 4), "transposed": storage[20:].view(4, 5).T}
    expected["parameter"] = torch.nn.Parameter(storage[3:9])
    monkeypatch.setattr(torch.serialization, "location_tag", lambda _: "cuda:0")
    torch.save(expected, tmp_path / "weights.pkl", _use_new_zipfile_serialization=False)
    with (tmp_path / "weights.pkl").open("rb") as file:
        torch.testing.assert_close(read_legacy_state_dict(file), expected, rtol=0, atol=0)


def test_dimensions_must_match_the_weights(tmp_path, model):
    with pytest.raises(InputError, match="has 6 units, not 7"):
        compute_features(tmp_path, units=7, **model)
    write_vectors(model["vectors"], generate_vectors(list(VECTORS), 4))
    with pytest.raises(InputError, match=r"vectors of 5 dimensions, but .* have 4"):
        compute_features(tmp_path, **model)


def test_the_check_does_not_import_torch(tmp_path, model):
    script = """
import json, pathlib, sys
from lexicortex.features.infersent.embed import InferSentModel, validate_model
from lexicortex.sheets.stimuli import read_stimuli
validate_model(InferSentModel(**json.loads(sys.argv[1])), read_stimuli(pathlib.Path(sys.argv[2])))
print(sorted({"torch", "pandas"} & set(sys.modules)))
"""
    command = [
        sys.executable,
        "-c",
        script,
        json.dumps(model, default=str),
        write_stimuli(tmp_path),
    ]
    assert subprocess.check_output(command, text=True).strip() == "[]"
