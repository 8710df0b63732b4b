"""The result of fitting one model to one participant."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lexicortex.arrays import Floats, Ints


def _create_empty() -> Any:
    return np.empty((0, 0), int)


@dataclass(frozen=True)
class FitResult:
    """Maps, region means and their contributions. Null arrays are empty without permutations."""

    maps: dict[str, Floats]
    """By metric, and for `z` and `penalty` if the model was fitted: a value for each channel."""
    means: dict[str, Floats]
    """By metric, shape (region_count, 2): the score and its chance level."""
    group_labels: Ints = field(default_factory=_create_empty)
    """Shape (group_count,): the participant's groups of stimuli, or time blocks."""
    effects: Floats = field(default_factory=_create_empty)
    """Shape (region_count, group_count): values whose mean is the first metric's score − chance."""
    noise_effects: Floats = field(default_factory=_create_empty)
    """The same for r of the predictions' estimation error alone."""
    null: Floats = field(default_factory=_create_empty)
    """Shape (permutation_count, sample_size): the `z` of permuted channels."""
    null_channel_indices: Ints = field(default_factory=_create_empty)
    """Shape (permutation_count, sample_size): the indices of those channels."""
    region_totals: Floats = field(default_factory=_create_empty)
    """Shape (region_count, 1 + permutation_count, BIN_COUNT): each bin's part of r, centered."""
    channel_totals: Floats = field(default_factory=_create_empty)
    """Shape (channel_count + null.size, BIN_COUNT): each bin's part of r, for the group's map."""
