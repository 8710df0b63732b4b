"""The sentence encoder, a max-pooled bidirectional LSTM, and its weights as a state dict file."""

import pickle
import struct
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.features.legacy_checkpoint import read_legacy_state_dict
from lexicortex.io.files import write_atomically

BATCH_TOKENS = 4096


class Encoder(nn.Module):
    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        # The name and the layout are those of the published weights.
        self.enc_lstm = nn.LSTM(input_size, hidden_size, bidirectional=True)

    def forward(self, table: Tensor, sentences: Sequence[Tensor]) -> Tensor:
        """Return features of shape (sentence_count, 2 * hidden_size), the forward half first.

        Args:
            table: Word vectors, of shape (token_count, input_size).
            sentences: For each sentence, its row indices in `table`.
        """
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        vectors = table[pad_sequence(list(sentences)).to(table.device)]
        states, _ = self.enc_lstm(pack_padded_sequence(vectors, lengths, enforce_sorted=False))
        # Padding with zeros would make a sentence's features depend on the longest in its batch.
        return pad_packed_sequence(states, padding_value=-torch.inf)[0].max(dim=0).values


def create_random_encoder(input_size: int, hidden_size: int, seed: int) -> Encoder:
    torch.manual_seed(seed % 2**64)
    return Encoder(input_size, hidden_size)


def index_sentences(
    sentences: Sequence[Sequence[str]], vectors: Mapping[str, Floats]
) -> tuple[Tensor, list[Tensor]]:
    """Return `vectors` as a table, and each sentence's row indices, without unknown tokens."""
    row_by_token = {token: row for row, token in enumerate(vectors)}
    rows = [
        [row_by_token[token] for token in sentence if token in row_by_token]
        for sentence in sentences
    ]
    table = torch.from_numpy(np.array(list(vectors.values()), dtype=np.float32))
    return table, [torch.tensor(sentence, dtype=torch.long) for sentence in rows]


def encode_sentences(encoder: Encoder, table: Tensor, sentences: Sequence[Tensor]) -> Floats:
    """Apply `Encoder.forward` in batches of similar length, on the device of `table`."""
    batches: list[list[int]] = [[]]
    for sentence_index in sorted(
        range(len(sentences)), key=lambda sentence_index: len(sentences[sentence_index])
    ):
        if batches[-1] and (len(batches[-1]) + 1) * len(sentences[sentence_index]) > BATCH_TOKENS:
            batches.append([])
        batches[-1].append(sentence_index)
    features = np.empty((len(sentences), 2 * encoder.enc_lstm.hidden_size), np.float32)
    with torch.inference_mode(), _disable_tf32():
        for batch in log_progress(batches, len(batches), "batches"):
            features[batch] = (
                encoder(table, [sentences[sentence_index] for sentence_index in batch])
                .cpu()
                .numpy()
            )
    return features


def _disable_tf32() -> AbstractContextManager[Any]:
    """By default a GPU's LSTM rounds to 10 bits, in a way that depends on the batch."""
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False)


READ_ERRORS = (
    pickle.PickleError,
    struct.error,
    RuntimeError,
    OSError,
    EOFError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
)
ZIP_SIGNATURE = b"PK\x03\x04"


def save_encoder(path: Path, encoder: Encoder) -> None:
    with write_atomically(path) as partial_path, partial_path.open("wb") as file:
        torch.save({name: values.cpu() for name, values in encoder.state_dict().items()}, file)


def _read_state_dict(path: Path) -> Any:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        is_zip = file.read(len(ZIP_SIGNATURE)) == ZIP_SIGNATURE
        file.seek(0)
        if is_zip:
            return torch.load(file, map_location="cpu", weights_only=True)
        return read_legacy_state_dict(file)


def load_encoder(path: Path) -> Encoder:
    """Load an encoder from a state dict. A file with any object but tensors is rejected."""
    try:
        state_dict = _read_state_dict(path)
    except READ_ERRORS:
        raise InputError(
            f"{path}: these weights cannot be read. Either the file is truncated, and must be "
            "copied again, or it holds more than a plain state dict of tensors. Other objects are "
            "never loaded: save the weights with torch.save(model.state_dict(), path)."
        ) from None
    try:
        gate_count, input_size = dict(state_dict)["enc_lstm.weight_ih_l0"].shape
        encoder = Encoder(input_size, gate_count // 4)
        encoder.load_state_dict(state_dict)
    except LookupError, TypeError, ValueError, AttributeError, RuntimeError:
        raise InputError(
            f"{path}: these are not InferSent's weights, which are the eight tensors "
            "'enc_lstm.weight_ih_l0' and so on of one bidirectional LSTM layer."
        ) from None
    return encoder
