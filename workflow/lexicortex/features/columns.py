"""`columns`: numeric columns of the stimuli sheet."""

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.numbers import NumberParser
from lexicortex.sheets.sheet import Sheet, create_missing_column_error
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.word_models import ColumnsModel


def embed_stimuli(model: ColumnsModel, stimuli: Stimuli, context: EmbeddingContext) -> Embedding:
    return Embedding({SINGLE_LAYER: read_columns(model, stimuli)})


def validate_model(model: ColumnsModel, stimuli: Stimuli) -> None:
    read_columns(model, stimuli)


def read_columns(model: ColumnsModel, sheet: Sheet) -> Floats:
    """Return the values of `model.columns` in `sheet`, of shape (row_count, column_count)."""
    sheet.check_unique(map(normalize_column_name, model.columns))
    for name in model.columns:
        if normalize_column_name(name) not in sheet.columns:
            raise create_missing_column_error(sheet.path, name, sheet.columns)
    parser = NumberParser(sheet.path)
    rows = zip(
        sheet.rows,
        *(sheet.columns[normalize_column_name(name)] for name in model.columns),
        strict=True,
    )
    values = np.array([parser.row(number, cells, model.columns) for number, *cells in rows])
    parser.check_decimal_commas()
    if model.empty is not None:
        values[np.isnan(values)] = model.empty
    if len(invalid_cells := np.argwhere(~np.isfinite(values))):
        row_index, column_index = map(int, invalid_cells[0])
        raise sheet.error(
            row_index,
            f"the {model.columns[column_index]!r} cell is empty or infinite. Correct it, or give "
            "the model 'empty': the number that an empty cell stands for.",
        )
    return values
