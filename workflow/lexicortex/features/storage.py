"""A model's saved features: `MODEL.npz`, with its notes in `MODEL.json`."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.constants import get_model_name
from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import SINGLE_LAYER, Embedding
from lexicortex.io.files import write_atomically, write_json


def save_features(path: Path, name: str, ids: Sequence[str], embedding: Embedding) -> None:
    """Write the features file `path`, and its metadata beside it.

    Args:
        path: The `.npz` file. It gets `stimulus`, and each layer by full name (`bert.L12`).
        name: The model's name.
        ids: The stimulus id of each row of `embedding`.
        embedding: The layers, notes and provenance.
    """
    layers = {
        name if key == SINGLE_LAYER else f"{name}.{key}": values
        for key, values in embedding.layers.items()
    }
    for layer, values in layers.items():
        if invalid_ids := [
            ids[index] for index in np.flatnonzero(~np.isfinite(values).all(axis=1)).tolist()
        ]:
            raise InputError(
                f"Model {layer!r} has features that are not finite: {format_list(invalid_ids)}."
            )
    feature_counts = {layer: values.shape[1] for layer, values in layers.items()}
    metadata = {"dimensions": feature_counts, "notes": embedding.notes, "facts": embedding.facts}
    write_json(path.with_suffix(".json"), metadata)
    # `np.savez` would mistake a model named `file` for its own argument.
    with write_atomically(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for key, values in {"stimulus": np.array(ids), **layers}.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def load_layers(path: Path, references: Sequence[str]) -> Iterator[tuple[str, Floats]]:
    """Yield each layer that `references` denote, once, as (stimulus_count, feature_count)."""
    with np.load(path) as archive:
        layers = [key for key in archive.files if key != "stimulus"]
        for name in expand_references(references, layers):
            if name.endswith(".all"):
                yield name, np.hstack([archive[layer] for layer in layers])
            else:
                yield name, archive[name]


def list_layers(paths: Sequence[Path]) -> list[str]:
    """Return the names of the layers in the features files `paths`."""
    names = []
    for path in paths:
        with np.load(path) as archive:
            names += [name for name in archive.files if name != "stimulus"]
    return names


def load_layer(paths: Sequence[Path], name: str) -> Floats:
    """Return the layer `name` as (stimulus_count, feature_count), from its model's file."""
    (path,) = (path for path in paths if path.stem == get_model_name(name))
    ((_, values),) = load_layers(path, [name])
    return values


def expand_references(references: Sequence[str], layers: Sequence[str]) -> list[str]:
    """Return the layers that `references` denote: `bert` is each `bert.L<number>` in `layers`."""
    layer_names: list[str] = []
    for reference in references:
        model_layers = [layer for layer in layers if layer.startswith(f"{reference}.L")]
        if model_layers:
            layer_names += model_layers
        elif reference in layers or reference.endswith(".all"):
            layer_names.append(reference)
        else:
            model = get_model_name(reference)
            valid_names = format_list(
                (layer for layer in layers if layer.startswith(f"{model}.")), 50
            )
            raise InputError(f"There is no layer {reference!r}. Model {model!r} has {valid_names}.")
    return list(dict.fromkeys(layer_names))
