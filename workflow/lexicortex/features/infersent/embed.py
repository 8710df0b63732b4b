"""The `infersent` model kind."""

from collections.abc import Mapping
from pathlib import Path

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.infersent.pairs import read_pairs
from lexicortex.features.infersent.tokens import is_word, tokenize_sentence
from lexicortex.features.vectors.lookup import find_vectors, look_up_words, read_small_vector_file
from lexicortex.features.vectors.storage import load_vectors
from lexicortex.io.archives import is_web_page, open_decompressed
from lexicortex.io.files import read_json
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.infersent import PUBLISHED_HIDDEN_SIZE, InferSentModel

# How `torch.save` starts a file: now, and when the published weights were saved.
TORCH_MAGIC = (b"PK\x03\x04", b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19")


def embed_stimuli(model: InferSentModel, stimuli: Stimuli, context: EmbeddingContext) -> Embedding:
    # These import torch, which would slow down `validate_model`.
    from lexicortex.compute import select_device
    from lexicortex.features.infersent.encoder import (
        create_random_encoder,
        encode_sentences,
        index_sentences,
        load_encoder,
    )

    sentences = [tokenize_sentence(text, model.version, model.aliases) for text in stimuli.texts]
    token_vectors, notes = _look_up_tokens(
        model, stimuli, sentences, load_vectors(context.inputs["vectors"])
    )
    table, rows = index_sentences(sentences, token_vectors)
    if weights := model.weights or context.inputs.get("weights"):
        _check_weights(weights)
        encoder = load_encoder(weights)
        _check_dimensions(
            model, encoder.enc_lstm.input_size, encoder.enc_lstm.hidden_size, token_vectors
        )
    else:
        encoder = create_random_encoder(
            table.shape[1], model.units or PUBLISHED_HIDDEN_SIZE, context.seed
        )
        notes.append("This encoder is untrained: its weights are random.")
    if model.train:
        notes += read_json(context.inputs["training"])["notes"]
    device = select_device(context.device)
    features = encode_sentences(encoder.to(device), table.to(device), rows)
    facts = {"version": str(model.version), "weights": str(weights or "untrained")}
    return Embedding({SINGLE_LAYER: features}, notes, facts)


def validate_model(model: InferSentModel, stimuli: Stimuli) -> None:
    if model.weights:
        _check_weights(model.weights)
    for file in model.train.files if model.train else []:
        next(read_pairs(file))
    sentences = [tokenize_sentence(text, model.version, model.aliases) for text in stimuli.texts]
    vectors = read_small_vector_file(model, (token for sentence in sentences for token in sentence))
    if vectors is not None:
        _look_up_tokens(model, stimuli, sentences, vectors)


def _look_up_tokens(
    model: InferSentModel,
    stimuli: Stimuli,
    sentences: list[list[str]],
    vectors: Mapping[str, Floats],
) -> tuple[dict[str, Floats], list[str]]:
    """Look up words according to `model.unknown`. Other unknown tokens only give a note."""
    texts = [list(filter(is_word, sentence)) for sentence in sentences]
    token_vectors, notes = look_up_words(model, vectors, stimuli, texts)
    other_tokens = {token for sentence in sentences for token in sentence if not is_word(token)}
    token_vectors |= find_vectors(other_tokens, vectors, model.aliases)
    if skipped_tokens := sorted(other_tokens - token_vectors.keys()):
        notes.append(
            "Skipped punctuation and markers that have no vector: "
            f"{format_list(skipped_tokens, 50)}."
        )
    return token_vectors, notes


def _check_weights(path: Path) -> None:
    with open_decompressed(path) as file:
        header = file.read(4096)
    if not header.startswith(TORCH_MAGIC):
        description = "a web page, not" if is_web_page(header) else "not"
        raise InputError(
            f"{path}: this is {description} a file of PyTorch weights. Download it again."
        )


def _check_dimensions(
    model: InferSentModel, input_size: int, hidden_size: int, vectors: Mapping[str, Floats]
) -> None:
    if (dimensions := len(next(iter(vectors.values())))) != input_size:
        raise InputError(
            f"{model.weights} reads vectors of {input_size} dimensions, but those of "
            f"{model.vectors.file} have {dimensions}. Use the vectors that it was trained on."
        )
    if model.units not in (None, hidden_size):
        raise InputError(
            f"{model.weights} has {hidden_size} units, not {model.units}. Remove 'units'."
        )
