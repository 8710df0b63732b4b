"""Recordings as tables, with a column for each channel."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from lexicortex.errors import InputError, format_list
from lexicortex.recordings.geometry import Grid
from lexicortex.recordings.source import Source
from lexicortex.sheets.cells import normalize_column_name, normalize_id
from lexicortex.sheets.matrix import parse_row_id, read_matrix, read_matrix_rows
from lexicortex.sheets.series import read_series

# Numbers that describe a trial would be scored as if they were responses.
DESIGN_HEADER = re.compile(
    r"(rep|repeat|repetition|presentation|run|session|block|trial|participant|subject|condition"
    r"|group|passage|item|order|position)s?([\W_]*(id|index|idx|number|num|no|nr|type))?"
    r"|onset|offset|duration|rt|(reaction|response)[\W_]*time|accuracy|correct"
)
CLOCK_HEADER = re.compile(r"(times?|seconds|volume|frame|scan|tr|index)([\W_]+(s|sec|ms))?")
MIN_ROW_COUNT = 12
"""With fewer rows, a channel may hold only integers by chance."""


def open_table(path: Path) -> Source:
    """Open a table with a stimulus id and then the channels' responses in each row."""
    header, body = read_matrix_rows(path)
    names = [normalize_id(name) for name in header[1:]]
    stimuli, integer_columns = [], list(range(len(names)))
    distinct_values: defaultdict[int, set[str]] = defaultdict(set)
    for row_number, cells in body:
        stimuli.append(parse_row_id(path, row_number, cells))
        integer_columns = [i for i in integer_columns if cells[i + 1].isdecimal()]
        if 2 * len(integer_columns) <= len(names):
            for i in integer_columns:
                distinct_values[i].add(cells[i + 1])
    design_names = [name for name in names if DESIGN_HEADER.fullmatch(normalize_column_name(name))]
    # If most columns hold integers, they are counts. A constant one is excluded later.
    if len(stimuli) >= MIN_ROW_COUNT and 2 * len(integer_columns) <= len(names):
        design_names += [names[i] for i in integer_columns if len(distinct_values[i]) > 1]
    _reject_columns(
        path,
        design_names,
        "every column after the stimulus id holds responses, and an id's rows are its repeats. "
        "A channel must not be named like a design variable, nor hold only integers among "
        "channels of fractions (write 3.0 for 3).",
    )
    return Source(
        path,
        Grid((len(names),), names=names),
        len(stimuli),
        np.dtype(np.float64),
        lambda columns: (row[columns] for row in read_matrix(path).values),
        stimuli=stimuli,
    )


def open_series(path: Path) -> Source:
    """Open a run: a table with a row for each volume and a column for each channel."""
    table = read_series(path)
    # A time column is recognized by its constant increment, whatever its name.
    increments = np.diff(table.values, axis=0)
    is_clock = (increments > 0).all(axis=0) & np.isclose(increments, increments[:1], rtol=1e-3).all(
        axis=0
    )
    design_names = [
        name
        for index, name in enumerate(table.names)
        if DESIGN_HEADER.fullmatch(normalize_column_name(name))
        or CLOCK_HEADER.fullmatch(normalize_column_name(name))
        or (is_clock[index] and len(table.rows) >= MIN_ROW_COUNT)
    ]
    _reject_columns(
        path, design_names, "every column holds a time series, and the runs sheet gives the timing."
    )
    grid = Grid((len(table.names),), names=table.names)
    return Source(
        path, grid, len(table.rows), table.values.dtype, lambda columns: table.values[:, columns]
    )


def _reject_columns(path: Path, names: list[str], reason: str) -> None:
    if names:
        raise InputError(
            f"{path}: {format_list(dict.fromkeys(names))} would be taken for a channel. "
            f"Remove such columns: {reason}"
        )
