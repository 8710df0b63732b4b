"""Runs a transformer on token sequences, and pools its layers.

A batch holds sequences of one length. Without padding, a stimulus's features cannot depend on the
rest of its batch, whichever side the tokenizer pads, and no time is spent on padding.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from lexicortex.arrays import Floats
from lexicortex.execution.progress import log_progress

Tokens = tuple[int, ...]
BATCH_TOKENS = 2048


@dataclass(frozen=True)
class TokenSequence:
    """The input tokens of one stimulus, and the indices of those whose states are averaged."""

    tokens: Tokens
    pooled: list[int]


@torch.inference_mode()
def pool_layers(
    network: torch.nn.Module, sequences: Sequence[TokenSequence], layers: Sequence[int]
) -> dict[int, Floats]:
    """Return an array of shape (len(sequences), feature_count) for each number in `layers`."""
    covering_sequences = _find_covering_sequences(
        network, {sequence.tokens for sequence in sequences}
    )
    indices_by_sequence = defaultdict(list)
    for index, sequence in enumerate(sequences):
        indices_by_sequence[covering_sequences[sequence.tokens]].append(index)

    features: dict[int, Floats] = {}
    batches = list(_batch_by_length(indices_by_sequence))
    for batch in log_progress(batches, len(batches), "batches"):
        states = _compute_hidden_states(network, batch)
        rows = [index for tokens in batch for index in indices_by_sequence[tokens]]
        bags = [
            [row * len(tokens) + token_index for token_index in sequences[index].pooled]
            for row, tokens in enumerate(batch)
            for index in indices_by_sequence[tokens]
        ]
        token_indices = torch.tensor(
            [token_index for bag in bags for token_index in bag], device=states[0].device
        )
        bag_offsets = token_indices.new_tensor([0, *accumulate(map(len, bags[:-1]))])
        for layer in layers:
            means = embedding_bag(
                token_indices, states[layer].flatten(0, 1), bag_offsets, mode="mean"
            )
            if layer not in features:
                features[layer] = np.empty((len(sequences), means.shape[1]), np.float32)
            features[layer][rows] = means.cpu().numpy()
    return features


def _compute_hidden_states(
    network: torch.nn.Module, batch: Sequence[Tokens]
) -> tuple[torch.Tensor, ...]:
    """Return each layer's states, of shape (sequence_count, token_count, feature_count)."""
    ids = torch.tensor(batch, device=next(network.parameters()).device)
    mask = torch.ones_like(ids)
    return network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states


def _batch_by_length(sequences: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    for length, group in groupby(sorted(sorted(sequences), key=len), len):
        same_length, batch_size = list(group), max(1, BATCH_TOKENS // length)
        for start in range(0, len(same_length), batch_size):
            yield same_length[start : start + batch_size]


def _find_covering_sequences(
    network: torch.nn.Module, sequences: set[Tokens]
) -> dict[Tokens, Tokens]:
    """Map each sequence to the one to run. In a causal network, that may be an extension of it."""
    covering_sequences = {tokens: tokens for tokens in sequences}
    prefix_pairs = [
        (first, second)
        for first, second in pairwise(sorted(sequences))
        if second[: len(first)] == first
    ]
    if prefix_pairs and is_causal(network):
        for prefix, extension in reversed(prefix_pairs):
            covering_sequences[prefix] = covering_sequences[extension]
    return covering_sequences


@torch.inference_mode()
def is_causal(network: torch.nn.Module) -> bool:
    """Whether earlier states ignore a later token. No configuration says so for every model."""
    states, other_states = (
        _compute_hidden_states(network, [(5, 6, last)])[-1][0, :2] for last in (7, 8)
    )
    # In a mixture of experts, rounding depends on which tokens share an expert.
    return bool((states - other_states).abs().max() <= 1e-5 * states.abs().max())
