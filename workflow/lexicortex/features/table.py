"""`table` and `layers`: precomputed features, joined by stimulus id."""

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.table_rows import read_rows
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.tables import Table
from lexicortex.study.word_models import LayersModel, TableModel


def embed_stimuli(
    model: TableModel | LayersModel, stimuli: Stimuli, context: EmbeddingContext
) -> Embedding:
    if isinstance(model, TableModel):
        return Embedding({SINGLE_LAYER: _read_features(model, stimuli)})
    tables = enumerate(model.files, 1)
    return Embedding({f"L{number}": _read_features(table, stimuli) for number, table in tables})


def validate_model(model: TableModel | LayersModel, stimuli: Stimuli) -> list[str] | None:
    layers = embed_stimuli(model, stimuli, EmbeddingContext()).layers
    return list(layers) if model.layered else None


def _read_features(table: Table, stimuli: Stimuli) -> Floats:
    rows = read_rows(table, set(stimuli.ids))
    if missing_ids := [name for name in stimuli.ids if name not in rows]:
        raise InputError(f"{table.file}: these stimuli have no row: {format_list(missing_ids)}.")
    return np.stack([rows[name] for name in stimuli.ids])
