import json
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.errors import InputError
from lexicortex.features import transformer_pooling
from lexicortex.features.embedding import EmbeddingContext
from lexicortex.features.transformer import embed_stimuli, validate_model
from lexicortex.features.transformer_pooling import TokenSequence, pool_layers
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.network_models import TransformerModel
from tests.features.networks import (
    MAX_TOKEN_COUNT,
    TEXTS,
    create_stimuli,
    require_hub_model,
    save_network,
)

FAMILIES = ("bert", "gpt2", "t5")


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    return {name: save_network(tmp_path_factory.mktemp(name), name) for name in FAMILIES}


@pytest.fixture
def model_directory(directories, tmp_path):
    return Path(shutil.copytree(directories["bert"], tmp_path / "my model"))


def create_model(model, **options):
    return TransformerModel(kind="transformer", model=str(model), **options)


def compute_features(model, sheet, seed=0, **options):
    """Return shape (stimulus_count, layer_count, feature_count)."""
    layers = embed_stimuli(create_model(model, **options), sheet, EmbeddingContext(seed)).layers
    return np.stack(list(layers.values()), axis=1)


def compute_reference_features(model, texts, contexts=None, pooling="mean"):
    """Run one text at a time, and select its tokens by their character offsets."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModel.from_pretrained(model).eval()
    network = network.encoder if network.config.is_encoder_decoder else network
    rows = []
    for text, context in zip(texts, contexts or [""] * len(texts), strict=True):
        prefix = "<|endoftext|> " * (network.config.model_type == "gpt2") + context
        encoded = tokenizer(prefix + text, return_offsets_mapping=True, return_tensors="pt")
        with torch.no_grad():
            layers = network(encoded.input_ids, output_hidden_states=True).hidden_states
        states = torch.cat(layers)
        text_states = states[:, encoded.offset_mapping[0, :, 1] > len(prefix)]
        rows.append(
            {"mean": text_states.mean(1), "last": text_states[:, -1], "cls": states[:, 0]}[pooling]
        )
    return torch.stack(rows).numpy()


@pytest.mark.parametrize(
    ("family", "pooling"),
    [*((family, p) for family in FAMILIES for p in ("mean", "last")), ("bert", "cls")],
)
def test_features_match_reference(directories, family, pooling):
    actual = compute_features(directories[family], create_stimuli(TEXTS), pooling=pooling)
    assert actual.shape == (len(TEXTS), 3, 16)
    np.testing.assert_allclose(
        actual, compute_reference_features(directories[family], TEXTS, pooling=pooling), atol=1e-5
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("untrained", [False, True])
def test_features_do_not_depend_on_batch_or_order(directories, family, untrained):
    def embed_texts(texts):
        return compute_features(directories[family], create_stimuli(texts), untrained=untrained)

    batched = embed_texts(TEXTS)
    np.testing.assert_array_equal(embed_texts(TEXTS[::-1])[::-1], batched)
    np.testing.assert_allclose(
        np.concatenate([embed_texts([text]) for text in TEXTS]), batched, atol=1e-5
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_pooling_matches_single_sequences(directories, family, monkeypatch):
    monkeypatch.setattr(transformer_pooling, "BATCH_TOKENS", 6)
    network = PretrainedSource(directories[family], None).load_trained()

    @given(st.lists(st.lists(st.integers(4, 5), min_size=1, max_size=4), min_size=1, max_size=8))
    def check_sequences(token_lists):
        sequences = [TokenSequence(tuple(s), list(range(len(s) // 2, len(s)))) for s in token_lists]
        expected = [pool_layers(network, [sequence], [2])[2][0] for sequence in sequences]
        np.testing.assert_allclose(pool_layers(network, sequences, [2])[2], expected, atol=1e-5)

    check_sequences()


@pytest.mark.parametrize("family", FAMILIES)
def test_context_is_read_by_position_and_not_pooled(directories, family):
    sheet = create_stimuli(
        TEXTS, story=["a", "a", "", "b", "a"], position=["10", "9", "", "1", "11"]
    )
    contexts = [f"{TEXTS[1]} ", "", "", "", f"{TEXTS[1]} {TEXTS[0]} "]
    actual = compute_features(directories[family], sheet, context="Story")
    np.testing.assert_allclose(
        actual, compute_reference_features(directories[family], TEXTS, contexts), atol=1e-5
    )
    assert not np.allclose(actual[0], compute_features(directories[family], sheet)[0], atol=1e-3)


def test_a_causal_model_reads_a_passage_once(directories):
    network = PretrainedSource(directories["gpt2"], None).load_trained()
    token_counts = []
    network.wte.register_forward_hook(lambda _, ids, __: token_counts.append(ids[0].numel()))
    pool_layers(network, [TokenSequence(tuple([4] * n), [n - 1]) for n in range(1, 21)], [2])
    assert sum(token_counts) < 30


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"position": ["1", "2"]}, "needs the column 'story'"),
        ({"story": ["a", "a"]}, "needs the column 'position'"),
        ({"story": ["a", "a"], "position": ["1", "1.0"]}, "row 3: story 'a' has the position 1.0"),
        ({"story": ["a", "a"], "position": ["1", ""]}, "row 3: the position '' is not a number"),
    ],
)
def test_context_needs_an_order(directories, columns, message):
    with pytest.raises(InputError, match=message):
        validate_model(
            create_model(directories["bert"], context="story"), create_stimuli(TEXTS[:2], **columns)
        )


def test_layers_are_named_and_a_missing_one_is_rejected(directories):
    sheet = create_stimuli(TEXTS)
    assert validate_model(create_model(directories["gpt2"]), sheet) == ["L0", "L1", "L2"]
    layers = embed_stimuli(
        create_model(directories["gpt2"], layers=[2, 0]), sheet, EmbeddingContext()
    ).layers
    assert list(layers) == ["L0", "L2"]
    np.testing.assert_array_equal(layers["L2"], compute_features(directories["gpt2"], sheet)[:, 2])
    with pytest.raises(InputError, match=r"no layer 3.*0 to 2"):
        validate_model(create_model(directories["gpt2"], layers=[3]), sheet)


def test_long_text_is_rejected_not_truncated(directories):
    fits = "dog " * (MAX_TOKEN_COUNT - 2)
    assert compute_features(directories["bert"], create_stimuli([fits])).shape[0] == 1
    with pytest.raises(InputError, match=rf"row 3: this text has {MAX_TOKEN_COUNT + 1} tokens"):
        validate_model(create_model(directories["bert"]), create_stimuli(["dog", f"{fits} ran"]))
    passage = create_stimuli([fits, "ran"], story=["a", "a"], position=["1", "2"])
    with pytest.raises(InputError, match="row 3: this text with its context"):
        validate_model(create_model(directories["bert"], context="story"), passage)


def test_cls_needs_a_classification_token(directories):
    with pytest.raises(InputError, match="no classification token"):
        validate_model(create_model(directories["gpt2"], pooling="cls"), create_stimuli(TEXTS))


def test_special_tokens_in_text_stay_text_and_unknown_ones_are_reported(directories):
    result = embed_stimuli(
        create_model(directories["bert"]),
        create_stimuli(["dog", "[SEP]", "[ zebra ]"]),
        EmbeddingContext(),
    )
    np.testing.assert_array_equal(result.layers["L2"][1], result.layers["L2"][2])
    assert "'s1', 's2'." in result.notes[0]
    assert "'s0'" not in result.notes[0]


def test_untrained_follows_the_seed_and_needs_no_weights(model_directory):
    sheet = create_stimuli(TEXTS)
    trained = compute_features(model_directory, sheet)
    (model_directory / "model.safetensors").unlink()
    first, repeated, other = (
        compute_features(model_directory, sheet, seed, untrained=True) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, repeated)
    assert not np.allclose(first, other, atol=0.1)
    assert not np.allclose(first, trained, atol=0.1)
    assert (
        create_model(model_directory, untrained=True).label,
        create_model(model_directory).label,
    ) == ("untrained", "")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_legacy_checkpoint_gives_the_same_features(directories, family, tmp_path):
    directory = Path(shutil.copytree(directories[family], tmp_path / "my model"))
    network = transformers.AutoModel.from_pretrained(directory)
    state_dict = network.state_dict()
    if family != "t5":  # published checkpoints have a prediction head, and so a key prefix
        state_dict = {f"{network.base_model_prefix}.{k}": v for k, v in state_dict.items()}
    state_dict |= {"position_ids": torch.arange(4), "mask": torch.ones(4, dtype=torch.uint8)}
    torch.save(state_dict, directory / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (directory / "model.safetensors").unlink()
    expected = compute_features(directories[family], create_stimuli(TEXTS))
    np.testing.assert_array_equal(compute_features(directory, create_stimuli(TEXTS)), expected)


def test_an_error_page_as_weights_is_rejected(model_directory):
    (model_directory / "model.safetensors").write_text("<html>403 Forbidden</html>")
    with pytest.raises(InputError, match="my model: its weights cannot be loaded"):
        compute_features(model_directory, create_stimuli(TEXTS))


def test_missing_weights_are_not_filled_at_random(model_directory):
    config = json.loads((model_directory / "config.json").read_text())
    (model_directory / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 3}))
    with pytest.raises(InputError, match=r"They lack 'encoder\.layer\.2"):
        compute_features(model_directory, create_stimuli(TEXTS))


def test_missing_tokenizer_is_rejected(model_directory):
    for file in model_directory.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        validate_model(create_model(model_directory), create_stimuli(TEXTS))


def test_a_mistyped_directory_is_named(tmp_path):
    with pytest.raises(InputError, match="absent: this is not a directory"):
        validate_model(create_model(tmp_path / "absent"), create_stimuli(TEXTS))


def test_no_code_of_the_model_runs(model_directory, tmp_path):
    marker_path = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return marker_path.touch, ()

    (model_directory / "model.safetensors").unlink()
    (model_directory / "pytorch_model.bin").write_bytes(pickle.dumps(Touch(), protocol=2))
    with pytest.raises(InputError, match="weights cannot be loaded"):
        compute_features(model_directory, create_stimuli(TEXTS))
    (model_directory / "own.py").write_text(f"open({str(marker_path)!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (model_directory / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="configuration cannot be loaded"):
        validate_model(create_model(model_directory), create_stimuli(TEXTS))
    assert not marker_path.exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"]
)
def test_hub_models_match_reference(name):
    texts = ["The café didn't open.", "Nobody minded.", "It rained all day, heavily.", "We left."]
    contexts = ["".join(f"{text} " for text in texts[:i]) for i in range(len(texts))]
    sheet = create_stimuli(texts, story=["a"] * 4, position=list("1234"))
    result = embed_stimuli(
        create_model(require_hub_model(name), context="story"), sheet, EmbeddingContext()
    )
    assert re.fullmatch("[0-9a-f]{40}", result.facts["revision"])
    expected = compute_reference_features(name, texts, contexts)
    # GPT-2's states reach thousands, where float32 itself is coarser than 1e-5.
    scale = np.abs(expected).max(axis=2, keepdims=True).clip(1)
    actual = np.stack(list(result.layers.values()), axis=1)
    np.testing.assert_allclose(actual / scale, expected / scale, atol=1e-5)


@pytest.mark.slow
def test_the_papers_bert_on_its_sentences(data):
    name = require_hub_model("google-bert/bert-large-uncased")
    sheet = read_stimuli(data / "krns" / "stimuli.tsv")
    actual = compute_features(name, sheet)
    assert actual.shape == (240, 25, 1024)
    np.testing.assert_allclose(
        actual[::20], compute_reference_features(name, sheet.texts[::20]), rtol=1e-5, atol=1e-5
    )


SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}
VISION = SIZES | {"image_size": 8, "patch_size": 4}


def test_clip_gives_its_text_layers(model_directory):
    config = transformers.CLIPConfig(text_config=SIZES | {"vocab_size": 30}, vision_config=VISION)
    network = transformers.CLIPModel(config).eval()
    network.save_pretrained(model_directory)
    ids = transformers.AutoTokenizer.from_pretrained(model_directory)(
        "the dog", return_tensors="pt"
    ).input_ids
    with torch.no_grad():
        output = network(ids, torch.zeros(1, 3, 8, 8), output_hidden_states=True)
    expected = torch.cat(output.text_model_output.hidden_states)[:, 1:-1].mean(1)
    np.testing.assert_allclose(
        compute_features(model_directory, create_stimuli(["the dog"]))[0], expected, atol=1e-5
    )


def test_a_model_that_reads_no_text_is_rejected(model_directory):
    transformers.ViTModel(transformers.ViTConfig(**VISION)).save_pretrained(model_directory)
    with pytest.raises(InputError, match="reads 'pixel_values', not text"):
        compute_features(model_directory, create_stimuli(TEXTS))
