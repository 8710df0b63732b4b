"""Settings of the `voxelwise` analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lexicortex.constants import BEST, CROSS_PARTICIPANT
from lexicortex.errors import format_list
from lexicortex.study.analysis import References
from lexicortex.study.base import File, Many, Name, Section
from lexicortex.study.first_level import Drift
from lexicortex.study.prediction import Prediction, ScoreFigure
from lexicortex.study.split import Split

MAX_MEMBER_COUNT = 8
DELAY_SECONDS, WINDOW_SECONDS = (2, 4, 6, 8), 2
"""By default, regressors sum the words of 2 s, from each of these times before a volume."""
GAP_SECONDS = 4
CHANCE_SHIFT_COUNT = 20
"""Drift removal makes r negative under the null, by an amount that depends on the model. So with
`permutations: 0`, this many shifts still measure the chance level."""


class FoldSettings(Section):
    """The settings that decide the folds, and the regressors of a story."""

    folds: int = Field(5, ge=3, le=20)
    """The number of folds: of whole groups of stimuli, or contiguous in a story."""
    group: str | None = "group"
    """For betas: the stimuli column whose groups are held out whole; `null` for none."""
    delays: (
        Annotated[Many[Annotated[int, Field(ge=0, le=100)]], Field(min_length=1, max_length=50)]
        | None
    ) = None
    """For `runs`: the delays, in volumes. By default, those of 2, 4, 6 and 8 s, whatever the TR."""
    gap: int | None = Field(None, ge=0)
    """For `runs`: the volumes left out around each fold. By default, the longest delay + 4 s."""
    recurring: Literal["apart", "allow"] = "apart"
    """For `runs`: with `allow`, a fold may train on a passage that it also tests."""


class FitSettings(FoldSettings):
    """The settings of every fit."""

    penalties: Many[Annotated[float, Field(ge=1e-3, le=1e9)]] = Field(
        [0.1, 1, 3, 10, 30, 300, 1e4], min_length=1, max_length=100
    )
    """The penalties among which each voxel chooses, as multiples of the number of features."""
    permutations: int = Field(100, ge=0, le=10_000)
    """How many shuffles of the stimuli, or circular shifts of a story, to refit; 0 for none."""
    null_voxels: int | None = Field(None, ge=1)
    """How many voxels each of those refits. By default 200, or 1 in 250 if that is more."""


class VoxelwiseFigure(ScoreFigure):
    """A figure of chosen models."""

    metric: str = "r"
    """`r`, `r2` or `gain:SET`."""


class Voxelwise(FitSettings, Prediction):
    """Predict each voxel by cross-validated ridge, from separate stimuli or a story's words."""

    can_choose_layer = True

    kind: Literal["voxelwise"]
    runs: File | None = None
    """A runs sheet, whose events have a `word` column. By default, the study's `recordings`."""
    drift: Drift = "cubic"
    """For `runs`: each run's drift terms: a cubic polynomial, or cosines up to 0.01 Hz."""
    regions: Many[str] = Field([])
    """Names from the study's `regions`, to summarise. By default `all`, or a table's channels."""
    joint: dict[Name, Annotated[References, Field(max_length=MAX_MEMBER_COUNT)]] = Field({})
    """Named sets of models, fitted together by banded ridge, with their variance partitioned."""
    mixtures: int = Field(8, ge=1, le=1000)
    """How many weightings of its models are tried for a set, and for it without each model."""
    missing: Literal["error", "allow"] = "error"
    """For betas: with `allow`, each participant is scored on the stimuli that they saw."""
    figures: dict[Name, VoxelwiseFigure] = Field({})
    """Named figures, drawn as well as the standard ones."""

    @model_validator(mode="after")
    def _validate_consistency(self) -> Self:
        unused_keys = ("group", "missing") if self.runs else ("delays", "gap", "recurring", "drift")
        for key in unused_keys:
            if self.differs_from_default(key):
                raise ValueError(
                    f"{key!r} has no effect {'with' if self.runs else 'without'} 'runs'."
                )
        if self.delays and len(set(self.delays)) < len(self.delays):
            raise ValueError("'delays' lists a delay twice.")
        if CROSS_PARTICIPANT in self.list_references():
            raise ValueError(f"{CROSS_PARTICIPANT} is a model of the 'encoding' analysis only.")
        for name, members in self.joint.items():
            if best_references := [member for member in members if member.endswith(BEST)]:
                names = format_list(best_references)
                raise ValueError(f"joint.{name}: name one layer in place of {names}.")
        self.check_figures(["r", "r2"])
        return self

    @property
    def needs_stimuli(self) -> bool:
        return not self.runs

    @property
    def needs_recordings(self) -> bool:
        return not self.runs

    def get_grouping(self) -> Split | None:
        return None if self.runs else Split(group=self.group)

    def get_model_sets(self) -> dict[str, list[str]]:
        return {f"joint.{name}": members for name, members in self.joint.items()}

    def get_fit_settings(self) -> FitSettings:
        return self.extract_section(FitSettings)
