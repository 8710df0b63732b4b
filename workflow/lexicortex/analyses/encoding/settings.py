"""Settings of the `encoding` analysis."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from lexicortex.constants import BEST, CROSS_PARTICIPANT, RANK, TWO_VS_TWO
from lexicortex.errors import format_list, format_suggestion
from lexicortex.study.analysis import Reference, References
from lexicortex.study.base import Many, Name
from lexicortex.study.prediction import PAIRS, Comparison, Prediction, ScoreFigure
from lexicortex.study.split import Split


class Figure(ScoreFigure):
    """A figure of chosen models."""

    metric: str = "rank"
    """One of the analysis's `metrics`, `semipartial:SET` or `gain:SET`."""
    compare: Many[str] | None = None
    """The families of `compare` whose comparisons are marked. By default, all."""


def is_rank_only(reference: str) -> bool:
    """Whether `reference` has no fixed features, so that only `rank` can score it."""
    return reference == CROSS_PARTICIPANT or reference.endswith(BEST)


class Encoding(Split, Prediction):
    """Predict each stimulus's response pattern from its features, by cross-validated ridge."""

    can_choose_layer = True

    kind: Literal["encoding"]
    voxels: Literal["all"] | Annotated[int, Field(ge=3)] = "all"
    """How many of a region's most stable voxels each fold selects. A number needs repeats."""
    penalties: Many[PositiveFloat] = Field(
        [1, 10, 100, 1e3, 1e4, 1e5], min_length=1, max_length=100
    )
    """The ridge penalties among which each fold chooses."""
    metrics: Many[Literal["rank", "2v2", "rsa", "decoding"]] = Field(["rank"], min_length=1)
    """How each model is scored. Every metric has separate permutations, tests and figures."""
    pairs: int | None = Field(None, ge=1, le=20_000)
    """About how many pairs `2v2` refits. By default, all for up to 64 stimuli, else two each."""
    ceilings: Many[Literal["repeats", "participants"]] = Field([])
    """`repeats` estimates noise ceilings. `participants` gives empty rows, with the reason."""
    permutations: int = Field(100, ge=0, le=100_000)
    """How many permutations to refit; 0 for none."""
    permute: Many[Reference] | None = None
    """The models to permute. By default, single-layer models and layers listed by name."""
    shuffles_per_job: int | None = Field(None, ge=10, multiple_of=10)
    """The permutations in each job, which changes no result. By default, at most 8 jobs."""
    semipartial: dict[Name, References] = Field({})
    """Named sets of models. Each prediction is scored after regressing out the others."""
    joint: dict[Name, References] = Field({})
    """Named sets of models, fitted together. Each is scored on what it adds to the rest."""
    chance: Literal["measured"] | Annotated[float, Field(ge=0.5, le=0.5)] = "measured"
    """The level that scores are tested against: `measured`, or `0.5` as published."""
    test_cross_participant: bool = False
    """Give `cross-participant` the published signed-rank tests, with excess false positives."""
    compare: dict[Name, Comparison] | None = None
    """Named families of comparisons. By default, all pairs of the models that `permute` takes."""
    figures: dict[Name, Figure] = Field({})
    """Named figures, drawn as well as the standard ones."""

    @model_validator(mode="after")
    def _validate_figures(self) -> Self:
        self.check_figures(self.metrics)
        families = [PAIRS] if self.compare is None else list(self.compare)
        for name, figure in self.figures.items():
            rank_only = format_list(m for m in figure.models or [] if is_rank_only(m))
            if rank_only and figure.metric != RANK and figure.metric in self.metrics:
                raise ValueError(f"figure {name!r}: {rank_only} is scored by 'rank' alone.")
            for family in set(figure.compare or []).difference(families):
                hint = format_suggestion(family, families)
                raise ValueError(f"figure {name!r}: no comparison is named {family!r}. {hint}")
        return self

    @model_validator(mode="after")
    def _validate_combinations(self) -> Self:
        for config_path, models in {"permute": self.permute or [], **self.get_model_sets()}.items():
            if best_layers := [model for model in models if model.endswith(BEST)]:
                raise ValueError(
                    f"{config_path} cannot take {format_list(best_layers)}, whose layer differs "
                    "between folds. Name one layer, or NAME.all."
                )
        rank_dependents = [key for key in ("semipartial", "joint") if getattr(self, key)]
        rank_dependents += filter(is_rank_only, self.list_references())
        if rank_dependents and RANK not in self.metrics:
            raise ValueError(f"{format_list(rank_dependents)} needs 'rank' among the 'metrics'.")
        if (
            self.models
            and all(map(is_rank_only, self.list_references()))
            and set(self.metrics) != {RANK}
        ):
            raise ValueError(
                f"{format_list(self.models)} is scored by 'rank' alone. Add other 'models'."
            )
        if self.pairs and (TWO_VS_TWO not in self.metrics or self.split == "kfold"):
            raise ValueError("'pairs' has an effect only on the metric '2v2', without 'kfold'.")
        if CROSS_PARTICIPANT in (self.permute or []):
            raise ValueError(f"{CROSS_PARTICIPANT} has no features, so it cannot be in 'permute'.")
        if any(CROSS_PARTICIPANT in models for models in self.joint.values()):
            raise ValueError(f"{CROSS_PARTICIPANT} has no features, so it cannot be in 'joint'.")
        return self

    def get_voxel_limit(self) -> int | None:
        return None if self.voxels == "all" else self.voxels

    def list_tested_references(self) -> list[str]:
        return [*(self.models or []), *(self.permute or []), *super().list_tested_references()]

    def get_model_sets(self) -> dict[str, list[str]]:
        sets = {f"semipartial.{name}": models for name, models in self.semipartial.items()}
        return sets | {f"joint.{name}": models for name, models in self.joint.items()}


@dataclass(frozen=True)
class MetricSettings:
    """The settings that the scores of one metric other than `rank` depend on."""

    split: Split
    seed: int
    penalties: list[float]
    pair_count: int | None
    voxel_limit: int | None
    permuted_references: list[str]
    permutation_count: int
    device: str


@dataclass(frozen=True)
class SummarySettings:
    """The settings that an analysis's tables depend on, other than through its scores."""

    split: Split
    seed: int
    pair_count: int | None
    penalties: list[float]
    has_permutations: bool
    is_chance_measured: bool
    group_test: str
    test_cross_participant: bool
    comparisons: dict[str, Comparison]


@dataclass(frozen=True)
class FigureSettings:
    """The settings that an analysis's figures depend on, other than through its tables."""

    references: list[str]
    named_figures: dict[str, Figure]
    model_order: dict[str, int]
    model_labels: dict[str, str]
    control_models: list[str]
    """The models that are drawn beside a network's layers."""
