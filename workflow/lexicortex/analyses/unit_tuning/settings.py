"""Settings of the `unit-tuning` analysis."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from lexicortex.study.analysis import Analysis
from lexicortex.study.base import ConditionNames, File, Many, Section

MAX_WINDOW_SECONDS = 30
"""The largest offset of a window from its event. Larger values are assumed to be milliseconds."""


def _validate_window(window: list[float]) -> list[float]:
    if len(window) != 2 or window[0] >= window[1]:
        raise ValueError(f"a window is [start, end], with the start first, not {window}.")
    if max(map(abs, window)) > MAX_WINDOW_SECONDS:
        raise ValueError(f"{window} exceeds {MAX_WINDOW_SECONDS} s. Give it in seconds, not in ms.")
    return window


def _wrap_single_window(value: Any) -> Any:
    is_single = isinstance(value, list | tuple) and value and isinstance(value[0], int | float)
    return [value] if is_single else value


Window = Annotated[list[float], AfterValidator(_validate_window)]
type Extent = tuple[tuple[float, float], tuple[float, float]]


class NwbColumns(Section):
    """The names of the columns in an NWB file's trials and units tables."""

    condition: str = "condition"
    """Each trial's condition."""
    cue: str = "cue"
    """The time of the cue, on the spikes' clock."""
    onset: str = "onset"
    """The time at which the response or stimulus began, on the spikes' clock."""
    start: str | None = "start_time"
    """Where a trial's recording starts; `null` if spikes were recorded between trials too."""
    stop: str | None = "stop_time"
    """Where it stops; `null` if spikes were recorded between trials too."""
    control: str | None = None
    """True for listening trials. By default `control`, if there is such a column."""
    unit: str | None = None
    """Each unit's name. By default `unit` or `unit_name`, or else the unit's id."""
    area: str | None = None
    """Each unit's area. By default `area` or `location`, or else its electrode's location."""


class UnitMethod(Section):
    """The settings that apply to spikes from any source."""

    order: ConditionNames | None = None
    """All conditions in their cyclic order, for the cosine fit. For the five vowels the default is
    a, e, i, u, o; other conditions get no fit without it."""
    missing: Literal["error", "allow"] = "error"
    """`allow` leaves out, and counts, the trials that lack a condition or an onset, or that lie
    outside an NWB unit's `obs_intervals`."""
    blocked: Literal["error", "allow"] = "error"
    """`allow` accepts sessions whose conditions ran in blocks, where drift can pass for tuning."""
    baseline: Window = Field([-1, 0])
    """The baseline, in seconds from the cue."""
    response: Window = Field([0, 0.2])
    """The window that is tested against the baseline, in seconds from the onset."""
    responsive_test: Literal["exact", "t"] = "exact"
    """`exact` needs both the paired t-test and a binomial test of the counts. `t`, as published,
    finds responses in noise at low rates."""
    peak: Window = Field([-0.1, 0.3])
    """Where to look for a unit's peak bin, in seconds from the onset. Tuning is measured in that
    bin and its two neighbours."""
    peak_bin: float = Field(0.1, ge=0.005)
    """The width of those bins, in seconds."""
    bins: Annotated[
        list[Window], BeforeValidator(_wrap_single_window), Field(min_length=1, max_length=50)
    ] = Field([[0, 0.1], [0.1, 0.2]])
    """The decoder's features besides the baseline, in seconds from the onset."""
    folds: int = Field(6, ge=3, le=20)
    """The folds of the decoder's cross-validation."""
    drops: int = Field(30, ge=1, le=1000)
    """How often to decode with random units dropped, for the confusions."""
    dropped: float = Field(0.2, ge=0, le=0.95)
    """The share of the units that is dropped each time."""
    permutations: int = Field(100, ge=0, le=10_000)
    """How many permutations test the accuracy and the inferred order; 0 for none."""
    accuracy_test: Literal["permutation", "t"] = "permutation"
    """`t` tests the folds' accuracies against chance, as published, though folds are not
    independent."""

    def get_extent(self) -> Extent:
        """Return the (start, end) that all windows span, from the cue and from the onset."""
        edges = [*self.response, self.peak[0] - self.peak_bin, self.peak[1] + self.peak_bin]
        edges += [edge for window in self.bins for edge in window]
        return (self.baseline[0], self.baseline[1]), (min(edges), max(edges))

    @model_validator(mode="after")
    def _check_peak_bin_count(self) -> Self:
        bin_count = (self.peak[1] - self.peak[0]) / self.peak_bin
        if abs(bin_count - round(bin_count)) > 1e-6 or bin_count < 0.5:
            raise ValueError(
                f"'peak' is not a whole number of bins of {self.peak_bin:g} s. "
                "Change it, or 'peak_bin'."
            )
        return self


class SpikeSource(Section):
    """The settings that determine which spikes and trials are read."""

    spikes: Path | None
    trials: Path | None
    nwb: list[Path]
    columns: NwbColumns | None
    missing: str
    extent: Extent | None


class UnitTuning(UnitMethod, Analysis):
    """Find the units that are tuned to the conditions, and decode the conditions from all units.
    Needs no models, stimuli or recordings."""

    kind: Literal["unit-tuning"]
    spikes: File | None = None
    """The spikes sheet: `session`, `unit`, `time` and optionally `area`."""
    trials: File | None = None
    """The trials sheet: `session`, `condition`, `cue`, `onset` and optionally `start`, `stop` and
    `control`."""
    nwb: Many[File] = Field([])
    """NWB files, one for each session, instead of `spikes` and `trials`."""
    columns: NwbColumns | None = None
    """The names of the NWB files' columns."""

    def get_source(self) -> SpikeSource:
        """Return the settings for reading. The windows matter only to NWB's `invalid_times`."""
        return SpikeSource(
            spikes=self.spikes,
            trials=self.trials,
            nwb=self.nwb,
            columns=self.columns,
            missing=self.missing,
            extent=self.get_extent() if self.nwb else None,
        )

    @model_validator(mode="after")
    def _check_single_source(self) -> Self:
        if (bool(self.spikes), bool(self.trials)) != (not self.nwb, not self.nwb):
            raise ValueError("give either 'spikes' and 'trials', or 'nwb'.")
        if self.columns and not self.nwb:
            raise ValueError("'columns' applies to 'nwb' only. Rename the sheets' columns instead.")
        return self
