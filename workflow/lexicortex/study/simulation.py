"""Settings of a simulated study."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lexicortex.study.analysis import Reference
from lexicortex.study.base import Many, Name, Section
from lexicortex.study.signal import SignalLocation
from lexicortex.study.simulated_runs import SimulatedRuns
from lexicortex.study.simulated_spikes import SimulatedSpikes


class Signal(SignalLocation):
    """An effect: in some regions, responses are a linear function of a model's features."""

    model: Reference
    """A model of the study, or one of its layers."""
    strength: float = Field(0.3, gt=0, le=100)
    """The signal's standard deviation over stimuli, where one trial's noise has 1."""


class Simulation(Section):
    """Stands in for the input files."""

    participants: int = Field(8, ge=1, le=1000)
    """How many participants to simulate."""
    repeats: Many[Annotated[int, Field(ge=1, le=100)]] = Field([4])
    """How often each stimulus is shown: one number, or one for each participant."""
    sentences: int = Field(120, ge=5, le=5000)
    """How many sentences to write, if the study gives no `stimuli`."""
    dimensions: int = Field(50, ge=1, le=10_000)
    """The length of the word vectors in `vectors.txt`."""
    tables: dict[Name, Annotated[int, Field(ge=1, le=100_000)]] = Field({})
    """Feature tables to write as `features-NAME.tsv`, each with its number of features."""
    voxel_size: int = Field(6, ge=2, le=12)
    """The side of a voxel, in mm."""
    voxels: int | None = Field(None, ge=10)
    """How many voxels the mask has. By default, all that are mostly grey matter."""
    fwhm: float = Field(6, ge=0, le=30)
    """The smoothness of noise and signal, as a full width at half maximum in mm."""
    signal: Many[Signal] = Field([])
    """The effects, which add up. Without any, the recordings are pure noise."""
    runs: SimulatedRuns | None = None
    """Simulate BOLD runs too, in the same mask."""
    spikes: SimulatedSpikes | None = None
    """Simulate single units and their trials, for `unit-tuning`."""

    @model_validator(mode="after")
    def _check_repeats_length(self) -> Self:
        if len(self.repeats) not in (1, self.participants):
            raise ValueError(
                f"'repeats' has {len(self.repeats)} numbers for {self.participants} participants. "
                "Give one number, or one for each participant."
            )
        return self

    def get_repeat_count(self, participant_index: int) -> int:
        """Return the number of repeats of the participant with this zero-based index."""
        return self.repeats[participant_index % len(self.repeats)]
