"""The MATLAB files of two public data sets, which name their own stimuli and voxels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pymatreader import read_mat, whosmat

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError, check_exists, format_list
from lexicortex.recordings.formats.arrays import align_to_reference
from lexicortex.recordings.geometry import Grid, format_shape
from lexicortex.recordings.source import Source, wrap_read_errors
from lexicortex.sheets.cells import normalize_id
from lexicortex.sheets.recordings import Recording

# The variables that may hold the responses, and those that may name the stimuli.
PRESET_VARIABLES = {
    "mitchell2008": (["data"], ["info"]),
    "pereira2018": (["examples_passagesentences", "examples"], ["keySentences", "keyConcept"]),
}


def open_preset(row: Recording, preset: str) -> Source:
    """Open the file of `row` in the layout `preset`, a key of `PRESET_VARIABLES`."""
    path = row.file
    check_exists(path)
    with wrap_read_errors(path):
        file_variables = [name for name, _, _ in whosmat(path)]
        response_variables, id_variables = PRESET_VARIABLES[preset]
        variable = _find_variable(
            path, preset, [row.variable] if row.variable else response_variables, file_variables
        )
        id_variable = _find_variable(path, preset, id_variables, file_variables)
        metadata = read_mat(
            path, [id_variable, _find_variable(path, preset, ["meta"], file_variables)]
        )
        names = metadata[id_variable]["word"] if id_variable == "info" else metadata[id_variable]
        stimuli = [normalize_id(str(name).strip()) for name in names]
        grid, grid_indices = _parse_voxel_coordinates(metadata["meta"])

    def read(columns: Ints) -> Floats:
        values = np.asarray(read_mat(path, [variable])[variable], np.float64)
        if values.shape != (len(stimuli), len(grid_indices)):
            raise InputError(
                f"{path}: {variable!r} is {format_shape(values.shape)}, but the file names "
                f"{len(stimuli)} trials and {len(grid_indices)} voxels."
            )
        return values[:, columns]

    source = Source(
        path, grid, len(stimuli), np.dtype(np.float64), read, grid_indices, stimuli=stimuli
    )
    return align_to_reference(source, row)


def _find_variable(
    path: Path, preset: str, expected_names: Sequence[str], file_variables: Sequence[str]
) -> str:
    """Return the first of `expected_names` that the file contains."""
    for name in expected_names:
        if name in file_variables:
            return name
    raise InputError(
        f"{path}: the preset {preset!r} needs the variable "
        f"{' or '.join(map(repr, expected_names))}, but the file holds "
        f"{format_list(file_variables)}. Use 'variable', 'axes' and 'trials' instead of 'preset'."
    )


def _parse_voxel_coordinates(meta: dict[str, Any]) -> tuple[Grid, Ints]:
    shape = tuple(int(meta[name]) for name in ("dimx", "dimy", "dimz"))
    coordinates = np.asarray(meta["colToCoord"], np.int64) - 1
    return Grid(shape), np.ravel_multi_index(tuple(coordinates.T), shape)
