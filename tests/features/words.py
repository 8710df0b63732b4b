"""Small stimuli and vector files for the models that read words."""

from importlib import import_module
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from lexicortex.features.embedding import SINGLE_LAYER, EmbeddingContext
from lexicortex.features.vectors.storage import read_stimulus_vectors, save_vectors
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.study import AnyModel
from lexicortex.text import split_lowercase_words

SENTENCES = {
    "The dog ran.": "[S: The dog] [V: ran]",
    "The small child gave the flower to the artist in spring.": (
        "[S: The small child] [V: gave] [O: the flower] [IO: to the artist] [ADJ: in spring]"
    ),
    "The café was empty.": "[S: The café] [COP: was empty]",
    "The artist didn’t paint.": "[S: The artist] [V: didn’t paint]",
}
VOCABULARY = sorted({word for text in SENTENCES for word in split_lowercase_words(text)})
ANY_MODEL = TypeAdapter(AnyModel)


def generate_vectors(words=VOCABULARY, dimensions=5, seed=0):
    """Return multiples of 1/8, which text and 32-bit floats both represent exactly."""
    values = np.random.default_rng(seed).integers(-40, 40, (len(words), dimensions)) / 8
    return dict(zip(words, values, strict=True))


def format_vectors(vectors):
    return "".join(
        f"{word} {' '.join(f'{x:.3f}' for x in vector)}\n" for word, vector in vectors.items()
    )


def write_vectors(path, vectors):
    path.write_text(format_vectors(vectors), encoding="utf-8")
    return path


def write_stimuli(directory, texts=tuple(SENTENCES)):
    rows = [f"s{i}\t{text}\t{SENTENCES.get(text, '')}\n" for i, text in enumerate(texts)]
    path = Path(directory, "stimuli.tsv")
    path.write_text("stimulus\ttext\troles\n" + "".join(rows), encoding="utf-8")
    return path


def compute_embedding(directory, texts=tuple(SENTENCES), seed=0, **settings):
    """Return what the rules `vectors` and `embed` compute for a model's `settings`."""
    model = ANY_MODEL.validate_python(settings)
    sheet, inputs = read_stimuli(write_stimuli(directory, texts)), {}
    if "vectors" in settings:
        inputs["vectors"] = directory / "stimulus_vectors.npz"
        vectors = read_stimulus_vectors(model.vectors, sheet.texts, model.aliases.values())
        save_vectors(inputs["vectors"], vectors)
    context = EmbeddingContext(seed, inputs=inputs)
    return import_module(model.module).embed_stimuli(model, sheet, context)


def compute_features(directory, texts=tuple(SENTENCES), **settings):
    return compute_embedding(directory, texts, **settings).layers[SINGLE_LAYER]


def validate_settings(directory, texts=tuple(SENTENCES), **settings):
    model = ANY_MODEL.validate_python(settings)
    import_module(model.module).validate_model(model, read_stimuli(write_stimuli(directory, texts)))
