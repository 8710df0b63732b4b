"""`columns` in a story: numeric columns of the events, with a value for each occurrence."""

from collections.abc import Sequence

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.features.columns import read_columns
from lexicortex.features.embedding import SINGLE_LAYER, Embedding, EmbeddingContext
from lexicortex.features.story.words import Story
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.events import Events
from lexicortex.sheets.sheet import Sheet
from lexicortex.study.word_models import ColumnsModel


def validate_model(model: ColumnsModel, stories: Sequence[Story]) -> None:
    embed_stimuli(model, stories, EmbeddingContext())


def embed_stimuli(
    model: ColumnsModel, stories: Sequence[Story], context: EmbeddingContext
) -> Embedding:
    return Embedding(
        {SINGLE_LAYER: np.concatenate([_read_story(model, story) for story in stories])}
    )


def _read_story(model: ColumnsModel, story: Story) -> Floats:
    """The values of shape (word_count, column_count), which all runs of `story` must share."""
    expected = _read_run(model, story.runs[0])
    for run in story.runs[1:]:
        values = _read_run(model, run)
        if len(differences := np.argwhere(~np.isclose(values, expected, rtol=1e-5, atol=0))):
            word_index, column_index = differences[0]
            raise InputError(
                f"{run.path} and {story.path} have the same words, but differ in "
                f"{model.columns[column_index]!r} at word {word_index + 1}, "
                f"{story.texts[word_index]!r}. All runs of a story share its features. Give both "
                "files the same values, or list their runs in separate analyses."
            )
    return expected


def _read_run(model: ColumnsModel, run: Events) -> Floats:
    columns = {
        name: list(map(repr, run.durations.tolist())) if name == "duration" else run.column(name)
        for name in map(normalize_column_name, model.columns)
    }
    try:
        return read_columns(model, Sheet(run.path, list(range(1, len(run.onsets) + 1)), columns))
    except InputError as error:
        raise InputError(f"{error} Rows count the words, in the order of their onsets.") from None
