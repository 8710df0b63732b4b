"""Settings of the `mlp` analysis."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lexicortex.constants import CROSS_PARTICIPANT
from lexicortex.errors import InputError
from lexicortex.study.base import Many, Name, Section
from lexicortex.study.prediction import Comparison, Prediction, ScoreFigure
from lexicortex.study.split import Split

METRICS = ("r2", "rank")
# The semantic features of Mitchell et al. (2008).
VERBS = (
    *("see", "hear", "listen", "taste", "smell", "eat", "touch", "rub", "lift", "manipulate"),
    *("run", "push", "fill", "move", "ride", "say", "fear", "open", "approach", "near"),
    *("enter", "drive", "wear", "break", "clean"),
)
MAX_WEIGHT_COUNT = 200_000_000
"""With Adam's two moments, this many weights take 2.4 GB."""


def check_network_size(hidden_count: int, column_count: int) -> None:
    """Raise InputError if there are too many weights. `column_count` is features plus voxels."""
    if hidden_count * column_count > MAX_WEIGHT_COUNT:
        raise InputError(
            f"hidden={hidden_count:,} with {column_count:,} features and voxels exceeds the limit "
            f"of {MAX_WEIGHT_COUNT:,} weights. Lower 'hidden', or use a mask or 'regions'."
        )


class Training(Section):
    """The settings of the network and its training."""

    hidden: int = Field(100, ge=1, le=10_000)
    """The number of tanh units."""
    learning_rate: float = Field(0.001, gt=0, le=1)
    """Adam's step size."""
    epochs: int | None = Field(None, ge=1, le=100_000)
    """A fixed number of epochs. By default, each fold selects it on its training stimuli."""
    patience: int = Field(20, ge=1, le=100_000)
    """Early stopping ends training after this many epochs without a lower validation error."""
    max_epochs: int = Field(2000, ge=1, le=100_000)
    """The maximum number of epochs with early stopping."""

    @model_validator(mode="after")
    def _check_stopping_settings(self) -> Self:
        for key in "patience", "max_epochs":
            if self.epochs and self.differs_from_default(key):
                raise ValueError(f"{key!r} has no effect with a fixed number of 'epochs'.")
        return self


class BoxFigure(ScoreFigure):
    """A box plot of selected models."""

    metric: Literal["r2", "rank"] = "r2"
    """The score to draw."""


class TableSettings(Section):
    """The settings that the result tables depend on, derived from those of `Mlp`."""

    split: Split
    has_permutations: bool
    group_test: str
    max_epochs: int | None
    """None if the number of epochs is fixed."""
    anova_p_values: bool
    comparisons: dict[str, Comparison]


class Mlp(Training, Split, Prediction):
    """Predict each stimulus's whole image from its features, by a network with one hidden layer."""

    kind: Literal["mlp"]
    permutations: int = Field(0, ge=0, le=10_000)
    """The number of permutations, each as costly as the analysis. With 0, a t test is used."""
    anova_p_values: bool = False
    """Write the published ANOVA, Kruskal–Wallis and Scheffé p-values, which are not calibrated."""
    words: Annotated[Many[str], Field(max_length=100)] | None = None
    """Stimuli (by id or text) or words to draw and list neighbours of. Default: the first three."""
    verbs: Many[str] = Field(list(VERBS))
    """The words whose similarity to `words` is listed. Default: Mitchell's 25 verbs."""
    draw: Annotated[Many[str], Field(min_length=1)] | None = None
    """The participants whose images are drawn. Default: the first."""
    slices: (
        Annotated[Many[Annotated[int, Field(ge=1)]], Field(min_length=1, max_length=8)] | None
    ) = None
    """The horizontal slices to draw, counted from 1. Default: five, spaced over the voxels."""
    figures: dict[Name, BoxFigure] = Field({})
    """Named box plots, drawn as well as the standard ones."""
    participants_per_job: int = Field(1, ge=1)
    """How participants are split over jobs, which changes no result."""

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if CROSS_PARTICIPANT in self.list_references():
            raise ValueError(f"{CROSS_PARTICIPANT} has no features to use as network input.")
        return self

    def get_training(self) -> Training:
        return self.extract_section(Training)
