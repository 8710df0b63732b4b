"""Tiny networks in the hub's directory format, and stimuli for them."""

from pathlib import Path

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from lexicortex.sheets.stimuli import Stimuli

TEXTS = [
    "the dog ran .",
    "a small child saw the red dog in the park .",
    "dog",
    "the child ran .",
    "the dog",
]
SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
VOCABULARY = [*SPECIAL_TOKENS, *sorted({word for text in TEXTS for word in text.split()}), "[", "]"]
VOCABULARY.append("<|endoftext|>")
MAX_TOKEN_COUNT = 24


def create_stimuli(texts, **columns):
    ids = [f"s{i}" for i in range(len(texts))]
    columns = {"stimulus": ids, "text": list(texts), **columns}
    return Stimuli(Path("stimuli.tsv"), list(range(2, len(ids) + 2)), columns)


def save_network(directory, family, seed=0):
    """Save a two-layer network. `gpt2` has no pad token, and its tokenizer pads left."""
    ids = {token: token_id for token_id, token in enumerate(VOCABULARY)}
    backend = Tokenizer(models.WordLevel(ids, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.enable_truncation(5)  # as sentence-transformers leaves it
    options = {"unk_token": "[UNK]", "padding_side": "left", "model_max_length": 100}
    sizes = {"vocab_size": len(ids), "hidden_size": 16, "num_attention_heads": 2}
    sizes |= {"num_hidden_layers": 2, "max_position_embeddings": MAX_TOKEN_COUNT}
    if family == "bert":
        backend.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
        options |= {"cls_token": "[CLS]", "sep_token": "[SEP]", "pad_token": "[PAD]"}
    if family == "gpt2":
        options["bos_token"] = "<|endoftext|>"
    sizes |= {"t5": {"d_ff": 32, "d_kv": 8}, "gpt2": {}}.get(family, {"intermediate_size": 32})
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(directory)
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **options).save_pretrained(
        directory
    )
    return str(directory)


def require_hub_model(name):
    """Skip unless the hub, or its cache, has the model."""
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    return name
