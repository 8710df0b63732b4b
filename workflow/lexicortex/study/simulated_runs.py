"""Settings of simulated BOLD runs."""

from typing import Literal, Self

from pydantic import Field, model_validator

from lexicortex.study.analysis import Reference
from lexicortex.study.base import Many, Name, Section
from lexicortex.study.signal import SignalLocation

ResponseKind = Literal["word", "sentence", "common", "model"]


class RunSignal(SignalLocation):
    """A simulated response in the time series of some regions."""

    response: ResponseKind = "model"
    """`word`: each word has its own pattern, for as long as it is heard. `sentence`: it has it
    throughout its sentence. `common`: every word raises every voxel alike. `model`: each
    sentence's pattern is a linear function of the features of `model`."""
    model: Reference | None = None
    """A model of the study, or one of its layers."""
    strength: float = Field(0.3, gt=0, le=100)
    """The signal's standard deviation over time, where the noise has 1."""

    @model_validator(mode="after")
    def _check_model_matches_response(self) -> Self:
        if (self.response == "model") != (self.model is not None):
            raise ValueError("give a 'model', or a 'response' of word, sentence or common.")
        return self


class Condition(Section):
    """A condition of scanning, such as a field strength. It has its own sessions."""

    noise: float = Field(1, gt=0, le=100)
    """The noise's standard deviation."""
    participants: int | None = Field(None, ge=1)
    """How many of the participants have it, from the first. By default, all."""


class SimulatedRuns(Section):
    """BOLD runs in which the study's sentences are heard word by word, listed in `runs.tsv`."""

    participants: int | None = Field(None, ge=1, le=1000)
    """How many participants have runs. By default, `simulate.participants`."""
    conditions: dict[Name, Condition] = Field({})
    """The conditions, by name. By default, one without a name."""
    sessions: int = Field(3, ge=1, le=100)
    """The sessions of each participant and condition."""
    runs: int = Field(2, ge=1, le=100)
    """The runs of each session."""
    repeats: int = Field(1, ge=1, le=100)
    """How often each sentence is presented in a session."""
    tr: float = Field(1, ge=0.1, le=5)
    """The seconds between volumes."""
    trial_seconds: float = Field(5, ge=1, le=60)
    """From one trial's onset to the next. A sentence that needs longer gets it."""
    word_seconds: float = Field(0.3, ge=0.05, le=5)
    """How long a word of five letters lasts. Longer words last longer."""
    probes: int = Field(4, ge=0, le=100)
    """Each run's trials of `trial_type` `probe`, which have no words and evoke nothing."""
    fixations: int = Field(2, ge=0, le=100)
    """Each run's empty trials. It also begins and ends with 10 s of rest."""
    autocorrelation: float = Field(0.3, ge=0, le=0.99)
    """The noise's correlation across one second. It decays exponentially."""
    drift: float = Field(1, ge=0, le=100)
    """The standard deviation of each run's slow drift."""
    signal: Many[RunSignal] = Field([])
    """The responses, which add up. Without any, the runs are pure noise."""

    @model_validator(mode="after")
    def _check_runs_divide_into_repeats(self) -> Self:
        if self.runs % self.repeats:
            raise ValueError(
                f"{self.runs} 'runs' cannot be shared evenly among {self.repeats} 'repeats'."
            )
        return self
