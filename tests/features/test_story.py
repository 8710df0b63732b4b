from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from lexicortex.errors import InputError
from lexicortex.features import controls
from lexicortex.features.embedding import SINGLE_LAYER, EmbeddingContext
from lexicortex.features.story import controls as story_controls
from lexicortex.features.story import transformer, vectors
from lexicortex.features.story.kinds import get_story_module
from lexicortex.features.story.words import collect_distinct_stories
from lexicortex.features.vectors.storage import save_vectors
from lexicortex.sheets.events import Events
from lexicortex.study.network_models import TransformerModel
from lexicortex.study.word_models import (
    BowModel,
    GrammarModel,
    MetaModel,
    RandomModel,
    WordRateModel,
)
from tests.features.networks import create_stimuli, save_network

WORDS = ["a", "small", "child", "saw", "the", "red", "dog", "in", "the", "park.", "the", "dog"] * 3


@pytest.fixture(scope="module", params=["bert", "gpt2"])
def network(request, tmp_path_factory):
    directory = save_network(tmp_path_factory.mktemp(request.param), request.param)
    return request.param, TransformerModel(kind="transformer", model=directory, window=4)


def compute_last_layer(model, *stories):
    return transformer.embed_stimuli(
        model, [create_stimuli(words) for words in stories], EmbeddingContext()
    ).layers["L2"]


def test_features_depend_only_on_preceding_words(network):
    _, model = network
    other = [*WORDS[:14], "ran", *WORDS[15:]]
    changed = (
        np.abs(compute_last_layer(model, WORDS) - compute_last_layer(model, other)).max(axis=1)
        > 1e-5
    )
    assert not changed[:14].any()
    assert changed[14:19].all()
    assert not changed[22:].any()


def test_features_match_per_word_reference(network):
    family, model = network
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.model)
    reference = transformers.AutoModel.from_pretrained(model.model).eval()
    actual = compute_last_layer(model, ["dog", "ran"], WORDS)[2:]
    for word, start in {
        0: 0,
        9: 5 if family == "bert" else 4,
        35: 31 if family == "bert" else 28,
    }.items():
        text = " ".join([*["<|endoftext|>"] * (family == "gpt2"), *WORDS[start : word + 1]])
        ids = tokenizer(text, truncation=False)["input_ids"]
        with torch.no_grad():
            states = reference(torch.tensor([ids])).last_hidden_state[
                0, : len(ids) - (family == "bert")
            ]
        np.testing.assert_allclose(actual[word], states[-1 - (word == 9) :].mean(0), atol=1e-5)


def test_a_window_longer_than_the_model_reads_is_rejected(network):
    model = network[1].model_copy(update={"window": 40})
    with pytest.raises(InputError, match="Lower the model's 'window'"):
        transformer.validate_model(model, [create_stimuli(WORDS)])


def test_excluded_and_skipped_words_have_zero_vectors(tmp_path):
    (file := tmp_path / "v.txt").write_text("the 1 2\ndog 3 4\nran 5 6\n")
    story = [create_stimuli(["The", "dog,", "flew", "—", "dog ran"])]
    with pytest.raises(InputError, match="'flew'"):
        vectors.validate_model(BowModel(kind="bow", vectors=file), story)
    model = BowModel(kind="bow", vectors=file, unknown="skip", words="content")
    embedding = vectors.embed_stimuli(model, story, EmbeddingContext())
    assert embedding.layers[SINGLE_LAYER].tolist() == [[0, 0], [3, 4], [0, 0], [0, 0], [8, 10]]
    assert "'flew'" in embedding.notes[0]


def test_a_meta_embedding_is_read_from_its_fitted_file(tmp_path):
    save_vectors(file := tmp_path / "meta.npz", {"dog": np.array([1.0, 2]), "ran": np.ones(2)})
    model = MetaModel(kind="meta", vectors=["a.txt", "b.txt"], dimensions=2)
    embedding = vectors.embed_stimuli(
        model, [create_stimuli(["ran", "Dog"])], EmbeddingContext(inputs={"vectors": file})
    )
    assert embedding.layers[SINGLE_LAYER].tolist() == [[1, 1], [1, 2]]


def test_control_models_embed_single_words():
    model, texts = WordRateModel(kind="word-rate"), create_stimuli(["The dog didn't run.", "+++"])
    assert controls.embed_stimuli(model, texts, EmbeddingContext()).layers[
        SINGLE_LAYER
    ].tolist() == [[4], [0]]
    stories = [create_stimuli(["Dog", "ran"]), create_stimuli(["dog."])]
    dog, ran, repeated = story_controls.embed_stimuli(
        RandomModel(kind="random"), stories, EmbeddingContext()
    ).layers[SINGLE_LAYER]
    assert (dog == repeated).all()
    assert (dog != ran).all()


def test_kinds_for_whole_stimuli_are_rejected():
    with pytest.raises(InputError, match="cannot read a story"):
        get_story_module("g", GrammarModel(kind="grammar"))


def test_repeated_story_is_listed_once():
    def create_events(*words):
        return Events(np.arange(len(words)), np.zeros(len(words)), {"word": list(words)}, Path("e"))

    stories = collect_distinct_stories(
        [create_events("a", "", "b"), create_events("c"), create_events("a", "b")]
    )
    assert sorted(story.texts for story in stories) == [["a", "b"], ["c"]]
