"""ELMo's layers, averaged over each stimulus's words.

The network itself runs in allennlp's environment, from `workflow/scripts/features/elmo.py`.
"""

import json
from pathlib import Path

import h5py
import numpy as np
import regex

from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import Embedding, EmbeddingContext
from lexicortex.io import hdf5
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.network_models import ElmoModel
from lexicortex.text import WORD, normalize_text

TOKEN = regex.compile(rf"{WORD.pattern}|\S")
# A token has 50 bytes, two of which mark its ends.
MAX_TOKEN_BYTES = 48


def tokenize_text(text: str) -> list[str]:
    """Return the words and punctuation marks that the network reads."""
    return TOKEN.findall(normalize_text(text))


def embed_stimuli(model: ElmoModel, stimuli: Stimuli, context: EmbeddingContext) -> Embedding:
    states = np.load(context.inputs["states"], mmap_mode="r")  # token × layer × feature
    texts = [tokenize_text(text) for text in stimuli.texts]
    means, start = [], 0
    for text in texts:
        word_indices = [index for index, token in enumerate(text) if WORD.match(token)] or range(
            len(text)
        )
        means.append(states[start + np.array(word_indices)].mean(axis=0))
        start += len(text)
    layers = {f"L{number}": layer for number, layer in enumerate(np.stack(means, axis=1), 1)}
    truncated_tokens = sorted(
        {token for text in texts for token in text if len(token.encode()) > MAX_TOKEN_BYTES}
    )
    notes = (
        [f"ELMo reads only the first {MAX_TOKEN_BYTES} bytes of {format_list(truncated_tokens)}."]
        if truncated_tokens
        else []
    )
    return Embedding(layers, notes)


def validate_model(model: ElmoModel, stimuli: Stimuli) -> list[str]:
    layer_count, expected_shapes = _read_options(model.options)
    try:
        with hdf5.open_file(model.weights) as file:
            actual_shapes = {name: _get_shape(file, name) for name in expected_shapes}
    except FileNotFoundError:
        raise InputError(f"{model.weights}: there is no such file.") from None
    except OSError:
        raise InputError(
            f"{model.weights}: this is not a complete HDF5 file. It may be an error page or a "
            "truncated download. Download ELMo's weights.hdf5 again."
        ) from None
    if mismatched_names := [
        name for name in expected_shapes if actual_shapes[name] != expected_shapes[name]
    ]:
        raise InputError(
            f"{model.weights}: these weights do not match {model.options}: "
            f"{format_list(mismatched_names, 3)}. Use the two files of the same ELMo model."
        )
    return [f"L{number}" for number in range(1, layer_count + 2)]


def _read_options(path: Path) -> tuple[int, dict[str, tuple[int, int]]]:
    """Return the number of LSTM layers, and the weight shapes that the options imply."""
    try:
        options = json.loads(path.read_bytes())
        lstm, cnn = options["lstm"], options["char_cnn"]
        projection_size = lstm["projection_dim"]
        expected_shapes = {
            "CNN_proj/W_proj": (sum(count for _, count in cnn["filters"]), projection_size)
        }
        for layer in range(lstm["n_layers"]):
            expected_shapes[f"RNN_0/RNN/MultiRNNCell/Cell{layer}/LSTMCell/W_P_0"] = (
                lstm["dim"],
                projection_size,
            )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"{path}: this is not ELMo's options.json, a JSON file with 'lstm' and 'char_cnn'. "
            "Download it again."
        ) from None
    return lstm["n_layers"], expected_shapes


def _get_shape(file: h5py.File, name: str) -> tuple[int, ...] | None:
    return file[name].shape if name in file else None
