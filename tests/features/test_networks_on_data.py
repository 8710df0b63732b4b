"""Pretrained networks on public data, where a misread stimulus changes the result."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from lexicortex import encode
from lexicortex.analyses.similarity.correlation import rank_stimulus_pairs
from lexicortex.features import transformer
from lexicortex.features.embedding import EmbeddingContext
from lexicortex.features.story import transformer as story_transformer
from lexicortex.features.story.words import collect_distinct_stories
from lexicortex.sheets.events import read_events
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.network_models import TransformerModel
from lexicortex.text import split_words
from tests.features.networks import create_stimuli, require_hub_model

pytestmark = pytest.mark.slow
MIDDLE_LAYERS = {"distilbert/distilgpt2": 3, "HuggingFaceTB/SmolLM2-135M-Instruct": 15}


def embed_middle_layer(name, sheet, **options):
    layer = MIDDLE_LAYERS[name]
    model = TransformerModel(
        kind="transformer", model=require_hub_model(name), layers=[layer], **options
    )
    return transformer.embed_stimuli(model, sheet, EmbeddingContext()).layers[f"L{layer}"]


def compute_rank(directory, name, **options):
    sheet = read_stimuli(directory / "stimuli.tsv")
    recordings = pd.read_csv(directory / "recordings.tsv", sep="\t")
    responses = {
        row.participant: pd.read_csv(directory / row.file, sep="\t", index_col=0).loc[sheet.ids]
        for row in recordings.itertuples()
    }
    features = embed_middle_layer(name, sheet, **options)
    return encode(features, responses, split="kfold", permutations=0).score.mean()


def correlate_with_length(texts, name, **options):
    """Spearman's rho between two texts' similarity and their closeness in word count."""
    word_counts = np.array([len(split_words(text)) for text in texts])
    distances = np.abs(word_counts[:, None] - word_counts)[np.tril_indices(len(texts), -1)]
    similarities = rank_stimulus_pairs(embed_middle_layer(name, create_stimuli(texts), **options))
    return spearmanr(similarities, -distances).statistic


@pytest.mark.parametrize("name", MIDDLE_LAYERS)
def test_middle_layer_predicts_responses_to_nouns(data, name):
    assert compute_rank(data / "mitchell2008", name) >= 0.59


@pytest.mark.parametrize("name", MIDDLE_LAYERS)
def test_middle_layer_similarity_is_not_text_length(data, name):
    texts = read_stimuli(data / "krns" / "stimuli.tsv").texts[::6]
    assert correlate_with_length(texts, name) < 0.3


def test_story_in_capitals_equals_lower_case(data, tmp_path):
    events = pd.read_csv(data / "alice" / "events.tsv", sep="\t", keep_default_na=False)[:100]
    model = TransformerModel(
        kind="transformer", model=require_hub_model("distilbert/distilgpt2"), layers=3
    )
    features = []
    for convert_case in str.upper, str.lower:
        events.assign(word=events.word.map(convert_case)).to_csv(tmp_path / "e.csv", index=False)
        stories = collect_distinct_stories([read_events(tmp_path / "e.csv")])
        features.append(
            story_transformer.embed_stimuli(model, stories, EmbeddingContext()).layers["L3"]
        )
    np.testing.assert_array_equal(*features)
