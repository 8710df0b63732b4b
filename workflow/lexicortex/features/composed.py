"""`bow`, `seq` and `gramm`: each assigns a stimulus's words to slots, and averages each slot."""

from collections.abc import Container, Mapping

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.function_words import ENGLISH_FUNCTION_WORDS
from lexicortex.features.roles import ROLES, read_roles
from lexicortex.features.vectors.lookup import (
    look_up_words,
    read_small_vector_file,
    split_unknown_tokens,
)
from lexicortex.features.vectors.storage import load_vectors
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.word_models import ComposedModel, Composition, GrammModel, SeqModel
from lexicortex.text import find_tokens, normalize_text

Slots = list[list[str]]
"""The words in each of a stimulus's slots."""

MAX_VALUE_COUNT = 500_000_000


def embed_stimuli(model: Composition, stimuli: Stimuli, context: EmbeddingContext) -> Embedding:
    return compose_features(model, stimuli, load_vectors(context.inputs["vectors"]))


def validate_model(model: ComposedModel, stimuli: Stimuli) -> None:
    assign_slots(model, stimuli)
    tokens = [token for text in stimuli.texts for token in find_tokens(text)]
    if (vectors := read_small_vector_file(model, tokens)) is not None:
        compose_features(model, stimuli, vectors)


def compose_features(
    model: Composition, stimuli: Stimuli, vectors: Mapping[str, Floats]
) -> Embedding:
    """Average the `vectors` of each slot's words, and concatenate each stimulus's slots."""
    stimulus_slots, excluded_words = assign_slots(model, stimuli, vectors)
    texts = [[word for slot in slots for word in slot] for slots in stimulus_slots]
    word_vectors, notes = look_up_words(model, vectors, stimuli, texts)
    if model.words == "content":
        word_list = format_list(excluded_words, len(excluded_words)) or "none"
        notes.append(f"Left out as function words: {word_list}.")
    longest_index = max(range(len(stimulus_slots)), key=lambda index: len(stimulus_slots[index]))
    shape = (
        len(stimulus_slots),
        len(stimulus_slots[longest_index]),
        len(next(iter(word_vectors.values()))),
    )
    if np.prod(shape) > MAX_VALUE_COUNT:
        raise stimuli.error(
            longest_index,
            f"{shape[0]} stimuli × {shape[1]} slots × {shape[2]} dimensions is over the limit of "
            f"{MAX_VALUE_COUNT:,} values for a {model.kind!r} model. "
            "Use shorter stimuli, or 'bow'.",
        )
    features = np.zeros(shape)
    for row, slots in zip(features, stimulus_slots, strict=True):
        for slot_index, slot in enumerate(slots):
            # Sorted, so that stimuli with the same words tie exactly.
            sorted_words = sorted(slot, key=lambda word: (word.lower(), word))
            if slot_vectors := [
                word_vectors[word] for word in sorted_words if word in word_vectors
            ]:
                row[slot_index] = np.mean(slot_vectors, axis=0)
    return Embedding({SINGLE_LAYER: features.reshape(len(stimulus_slots), -1)}, notes)


def get_excluded_words(model: Composition) -> frozenset[str]:
    """Return the words that `model` excludes, in lower case."""
    custom_words = model.function_words if model.words == "content" else []
    return frozenset(
        ENGLISH_FUNCTION_WORDS
        if custom_words is None
        else (normalize_text(word).lower() for word in custom_words)
    )


def assign_slots(
    model: Composition, stimuli: Stimuli, vocabulary: Container[str] = ()
) -> tuple[list[Slots], list[str]]:
    """Return each stimulus's slots, and the function words that were excluded from them.

    A token of several words, such as `l'eau`, is split unless it is in `vocabulary`.
    """
    if isinstance(model, GrammModel):
        stimulus_slots = [[roles.get(role, []) for role in ROLES] for roles in read_roles(stimuli)]
    else:
        stimulus_slots = [[find_tokens(text)] for text in stimuli.texts]
    stimulus_slots = [
        [split_unknown_tokens(slot, vocabulary, model.aliases) for slot in slots]
        for slots in stimulus_slots
    ]
    excluded_words: set[str] = set()
    if model.words == "content":
        function_words = get_excluded_words(model)
        excluded_words = {
            word.lower() for slots in stimulus_slots for slot in slots for word in slot
        } & function_words
        stimulus_slots = [
            [[word for word in slot if word.lower() not in function_words] for slot in slots]
            for slots in stimulus_slots
        ]
    if empty_ids := [
        name for name, slots in zip(stimuli.ids, stimulus_slots, strict=True) if not any(slots)
    ]:
        kind, remedy = ("content ", ", or set 'words: all'") if excluded_words else ("", "")
        raise InputError(
            f"{stimuli.path}: these stimuli have no {kind}word for a {model.kind!r} model to "
            f"read: {format_list(empty_ids)}. Remove them{remedy}."
        )
    if isinstance(model, SeqModel):
        stimulus_slots = [[[word] for word in slots[0]] for slots in stimulus_slots]
    return stimulus_slots, sorted(excluded_words)
