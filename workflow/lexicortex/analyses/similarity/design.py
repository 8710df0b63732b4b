"""Which stimuli a `similarity` analysis permutes together, and the limits of its size."""

from collections.abc import Sequence
from math import comb

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.cross_validation.design import read_group_labels
from lexicortex.errors import InputError, format_list
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.split import Split

MIN_STIMULUS_COUNT, MAX_STIMULUS_COUNT = 3, 10_000
MAX_RANK_COUNT = 500_000_000  # 4 GB


def label_permutation_groups(stimuli: Stimuli, group_column: str | None) -> Ints:
    """Return a label for each stimulus, shared by those that are permuted together.

    Equal texts are similar in every model, so they are permuted together too.
    """
    stimulus_count = len(stimuli.ids)
    if not MIN_STIMULUS_COUNT <= stimulus_count <= MAX_STIMULUS_COUNT:
        raise InputError(
            f"{stimuli.path}: a similarity analysis takes {MIN_STIMULUS_COUNT} to "
            f"{MAX_STIMULUS_COUNT:,} stimuli, not {stimulus_count:,}."
        )
    if group_column is None:
        return np.arange(stimulus_count)
    return read_group_labels(stimuli, Split(group=group_column))


def check_layer_count(layer_names: Sequence[str], stimulus_count: int) -> None:
    """Raise `InputError` for too few layers to compare, or too many for their ranks to fit."""
    if len(layer_names) < 2:
        raise InputError(
            "A similarity analysis compares two or more models, but has only "
            f"{format_list(layer_names)}."
        )
    if len(layer_names) > (max_count := MAX_RANK_COUNT // comb(stimulus_count, 2)):
        raise InputError(
            f"With {stimulus_count:,} stimuli, a similarity analysis takes at most {max_count} "
            f"models and layers, not {len(layer_names)}. List fewer in its 'models'."
        )
