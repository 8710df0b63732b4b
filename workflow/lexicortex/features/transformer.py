"""Every layer of a Hugging Face model, pooled over each stimulus."""

from collections.abc import Sequence

import torch

from lexicortex.compute import select_device
from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import Embedding, EmbeddingContext
from lexicortex.features.transformer_pooling import TokenSequence, is_causal, pool_layers
from lexicortex.features.transformer_source import PretrainedSource
from lexicortex.features.transformer_tokens import TextEncoder, tokenize_stimuli
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.network_models import TransformerModel


def validate_model(model: TransformerModel, stimuli: Stimuli) -> list[str]:
    source = PretrainedSource(model.model, model.revision)
    tokenize_stimuli(TextEncoder(model, source), stimuli)
    return [f"L{number}" for number in select_layer_numbers(model, source)]


def embed_stimuli(
    model: TransformerModel, stimuli: Stimuli, context: EmbeddingContext
) -> Embedding:
    source = PretrainedSource(model.model, model.revision)
    network = load_network(model, source, context)
    sequences = tokenize_stimuli(TextEncoder(model, source, is_causal(network)), stimuli)
    return run_network(model, source, network, sequences, stimuli.ids, "stimuli")


def list_tokens(model: TransformerModel, texts: Sequence[str]) -> list[str]:
    """Return the tokens that the network reads for the joined `texts`, as strings."""
    source = PretrainedSource(model.model, model.revision)
    return source.tokenizer.convert_ids_to_tokens(TextEncoder(model, source).encode(texts)[0])


def load_network(
    model: TransformerModel, source: PretrainedSource, context: EmbeddingContext
) -> torch.nn.Module:
    """Return the trained or randomly initialized network, on the context's device."""
    device = select_device(context.device)
    return (source.create_untrained(context.seed) if model.untrained else source.load_trained()).to(
        device
    )


def run_network(
    model: TransformerModel,
    source: PretrainedSource,
    network: torch.nn.Module,
    sequences: Sequence[TokenSequence],
    names: Sequence[str],
    noun: str,
) -> Embedding:
    """Return the selected layers, each of shape (len(sequences), feature_count).

    A note lists the `names` of the sequences with an unknown token, and calls them `noun`.
    """
    layer_numbers = select_layer_numbers(model, source)
    layers = pool_layers(network, sequences, layer_numbers)
    notes = []
    unknown_id = source.tokenizer.unk_token_id
    if affected_names := dict.fromkeys(
        name
        for name, sequence in zip(names, sequences, strict=True)
        if any(sequence.tokens[index] == unknown_id for index in sequence.pooled)
    ):
        notes.append(
            f"{model.model} has no token for part of these {noun}: {format_list(affected_names)}."
        )
    facts = {"model": model.model, "device": next(network.parameters()).device.type}
    if source.revision:
        facts["revision"] = source.revision
    return Embedding({f"L{number}": layers[number] for number in layer_numbers}, notes, facts)


def select_layer_numbers(model: TransformerModel, source: PretrainedSource) -> list[int]:
    """Return `model.layers` in ascending order, or by default all layers."""
    layer_numbers = sorted(set(model.layers or range(source.layer_count + 1)))
    if layer_numbers[-1] > source.layer_count:
        raise InputError(
            f"{model.model} has no layer {layer_numbers[-1]}. "
            f"Choose 'layers' from 0 to {source.layer_count}."
        )
    return layer_numbers
