"""Simulated studies of response patterns in which a null hypothesis holds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lexicortex.arrays import Floats, Ints

type Null = Literal["pure noise", "uneven noise", "shared signal", "equally good models"]

VOXEL_COUNT = 24
NOISE_RANGE = 5
"""With uneven noise, the ratio of the largest noise SD to the smallest."""


@dataclass(frozen=True)
class Scenario:
    null: Null
    signal: float
    """The SD of the signal that participants share, as a multiple of the noise's."""
    stimulus_count: int
    group_size: int
    participant_counts: tuple[int, ...]
    """The largest is simulated, and each is tested on that many of the participants."""
    fold_count: int
    """0 for leave-one-out."""
    signal_dimensions: int
    feature_count: int
    ungrouped_count: int = 0
    """How many of the stimuli are each a group of their own, which makes group sizes unequal."""

    @property
    def group_labels(self) -> Ints:
        grouped = np.arange(self.stimulus_count - self.ungrouped_count) // self.group_size
        return np.r_[grouped, grouped[-1] + 1 + np.arange(self.ungrouped_count)]

    @property
    def null_label(self) -> str:
        return f"{self.null} × {self.signal:g}" if self.signal else self.null

    def describe_design(self, participant_count: int) -> str:
        groups = f" in groups of {self.group_size}" if self.group_size > 1 else ""
        groups += f" except {self.ungrouped_count}" if self.ungrouped_count else ""
        folds = f"{self.fold_count} folds" if self.fold_count else "leave-one-out"
        return (
            f"{participant_count} participants, {self.stimulus_count} stimuli{groups}, {folds}, "
            f"{self.feature_count} features"
        )


@dataclass(frozen=True)
class SimulatedStudy:
    features: dict[str, Floats]
    """By model: (stimulus_count, feature_count)."""
    responses: Floats
    """(participant_count, region_count, stimulus_count, voxel_count). Regions are independent,
    unless the models are copies of the signal."""


def simulate_study(
    scenario: Scenario, model_count: int, region_count: int, rng: np.random.Generator
) -> SimulatedStudy:
    """Draw new stimuli and participants. Half of each variable's variance is between groups."""
    labels, dimensions = scenario.group_labels, scenario.signal_dimensions

    def draw(*shape: int) -> Floats:
        """Return unit normal values as (..., stimulus_count, width), for `shape` (..., width)."""
        values = rng.normal(size=(*shape[:-1], len(labels), shape[-1]))
        by_group = rng.normal(size=(*shape[:-1], labels.max() + 1, shape[-1]))
        return (values + by_group[..., labels, :]) / 2**0.5

    size = max(scenario.participant_counts), region_count
    noise = draw(*size, VOXEL_COUNT)
    features = draw(model_count, scenario.feature_count)
    signal = draw(region_count, dimensions)
    if scenario.null == "equally good models":
        signal = signal[0]
        features = signal + draw(model_count, dimensions)
    elif scenario.null == "uneven noise":
        # Every feature of every model correlates with the log of the noise SD.
        noise_level = draw(1)
        features += noise_level * rng.normal(size=(model_count, 1, scenario.feature_count))
        noise *= NOISE_RANGE ** (noise_level.argsort(0).argsort(0) / (len(labels) - 1))
    weights = rng.normal(size=(*size, dimensions, VOXEL_COUNT)) / dimensions**0.5
    models = {f"m{index}": values for index, values in enumerate(features)}
    return SimulatedStudy(models, scenario.signal * signal @ weights + noise)
