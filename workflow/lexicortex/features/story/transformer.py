"""A transformer's states for each word of a story, after the words before it and no others.

Each word ends the text that is read for it, so not even a bidirectional network sees its future.
"""

from collections.abc import Sequence

from lexicortex.features.embedding import Embedding, EmbeddingContext
from lexicortex.features.transformer import load_network, run_network, select_layer_numbers
from lexicortex.features.transformer_pooling import TokenSequence, is_causal
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.features.transformer_tokens import TextEncoder, tokenize_story
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.network_models import TransformerModel


def validate_model(model: TransformerModel, stories: Sequence[Stimuli]) -> list[str]:
    """Validate the shortest contexts: causality is unknown until the network is loaded."""
    source = PretrainedSource(model.model, model.revision)
    encoder = TextEncoder(model, source)
    for story in stories:
        word_count = len(story.texts)
        # For speed, only every 16th word is tokenized with its context.
        starts = [
            max(0, index - model.window) if index % 16 == 0 else index
            for index in range(word_count)
        ]
        tokenize_story(encoder, story, starts)
    return [f"L{number}" for number in select_layer_numbers(model, source)]


def embed_stimuli(
    model: TransformerModel, stories: Sequence[Stimuli], context: EmbeddingContext
) -> Embedding:
    source = PretrainedSource(model.model, model.revision)
    network = load_network(model, source, context)
    has_causal_mask = is_causal(network)
    encoder = TextEncoder(model, source, has_causal_mask)
    sequences: list[TokenSequence] = []
    for story in stories:
        starts = compute_context_starts(len(story.texts), model.window, has_causal_mask)
        sequences += tokenize_story(encoder, story, starts)
    texts = [text for story in stories for text in story.texts]
    return run_network(model, source, network, sequences, texts, "words")


def compute_context_starts(word_count: int, window: int, has_causal_mask: bool) -> list[int]:
    """Return the index of the first context word of each word.

    In a causal network, one pass serves all words with the same start. So the start advances in
    steps of `window`, and a word has between one and two windows of context.
    """
    step = max(window, 1) if has_causal_mask else 1
    return [max(0, word_index // step * step - window) for word_index in range(word_count)]
