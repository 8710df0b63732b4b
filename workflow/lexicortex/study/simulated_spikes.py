"""Settings of simulated spikes."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lexicortex.study.base import ConditionNames, Many, Section

SPIKE_FILES = ("spikes.tsv", "spike-trials.tsv", "spike-truth.tsv")
MAX_SPIKE_COUNT = 50_000_000
TRIAL_SECONDS = 2.5
"""The mean time from one cue to the next."""

Count = Annotated[int, Field(ge=0)]


class AreaUnits(Section):
    """How many units of each kind an area has."""

    sharp: Count = 0
    """Units that respond to one condition, or to two neighbours."""
    cosine: Count = 0
    """Units that respond to every condition, following a cosine of its position in the order."""
    untuned: Count = 0
    """Units that respond to every condition alike."""
    auditory: Count = 0
    """Units that also respond in the listening controls."""
    unresponsive: Count = 0
    """Units that keep their resting rate."""
    silent: Count = 0
    """Units that never fire."""

    @property
    def kinds(self) -> list[str]:
        """Each unit's kind."""
        return [kind for kind, count in self for _ in range(count)]


class SimulatedSpikes(Section):
    """Poisson units, written as `spikes.tsv` and `spike-trials.tsv`."""

    areas: Annotated[dict[str, AreaUnits], Field(min_length=1)]
    """The units of each area. They are assigned to the sessions in turn."""
    sessions: int = Field(4, ge=1, le=1000)
    """How many sessions there are."""
    conditions: ConditionNames = Field(["a", "e", "i", "u", "o"])
    """The conditions, in their true cyclic order."""
    trials: Annotated[Many[Annotated[int, Field(ge=1)]], Field(min_length=1, max_length=2)] = Field(
        [6, 12]
    )
    """Trials of each condition in a session: one number, or the least and the most."""
    controls: Count = 12
    """Listening trials in a session."""
    rate: float = Field(5, gt=0)
    """The resting rate, in spikes a second."""
    gain: float = Field(80, ge=0)
    """What a unit's best condition adds to that rate."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        unit_count = sum(count for area in self.areas.values() for _, count in area)
        if unit_count < self.sessions:
            raise ValueError(f"{unit_count} units are too few for {self.sessions} sessions.")
        trial_count = max(self.trials) * len(self.conditions) + self.controls
        if (
            unit_count * trial_count * (TRIAL_SECONDS * self.rate + 0.35 * self.gain + 1)
            > MAX_SPIKE_COUNT
        ):
            raise ValueError(f"this could make over {MAX_SPIKE_COUNT:,} spikes. Simulate fewer.")
        return self
