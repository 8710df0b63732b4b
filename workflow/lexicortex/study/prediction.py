"""Base settings of the analyses that predict recordings from models."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from lexicortex.errors import format_list, format_suggestion
from lexicortex.study.analysis import ModelAnalysis, References
from lexicortex.study.base import Many, Name, Section

PAIRS = "pairs"
"""The family of comparisons that an analysis has without `compare`."""


class Comparison(Section):
    """A family of paired tests, corrected together over the analysis's regions."""

    models: References
    """The models to compare."""
    versus: References | None = None
    """What each is compared with. By default, each other."""


class ScoreFigure(Section):
    """A figure of chosen models."""

    models: References | None = None
    """The models to draw, in order. By default, all that have the metric."""
    metric: str


class Prediction(ModelAnalysis):
    """An analysis that scores models in regions, and compares and draws their scores."""

    regions: Many[str] = Field([])
    """Names from the study's `regions`. By default, one region `all` of every voxel."""
    missing: Literal["error", "allow"] = "error"
    """With `allow`, each participant is scored on the stimuli that they saw."""
    group_test: Literal["crossed-t", "signed-rank"] = "crossed-t"
    """The test of effects without permutations: over participants and stimuli, or as published."""
    compare: dict[Name, Comparison] | None = None
    """Named families of comparisons. By default, all pairs of single or named layers."""
    figures: Mapping[Name, ScoreFigure] = Field({})
    """Named figures, drawn as well as the standard ones."""

    @property
    def needs_recordings(self) -> bool:
        return True

    def get_region_set_names(self) -> list[str]:
        return self.regions

    def list_references(self) -> list[str]:
        figure_references = [
            name for figure in self.figures.values() for name in figure.models or []
        ]
        return list(dict.fromkeys([*self.list_tested_references(), *figure_references]))

    def list_tested_references(self) -> list[str]:
        """Return the references outside `figures`, so that a figure changes no test."""
        return [
            name
            for names in (self.models, *self.get_contrast_references().values())
            for name in names or []
        ]

    def get_model_sets(self) -> dict[str, list[str]]:
        """Return the named sets of models, keyed by config path, such as `joint.NAME`."""
        return {}

    def get_contrast_references(self) -> dict[str, list[str]]:
        """Return the references of each set and comparison, keyed by config path."""
        families = (self.compare or {}).items()
        return self.get_model_sets() | {
            f"compare.{name}": c.models + (c.versus or []) for name, c in families
        }

    def get_comparison_families(self, models: list[str]) -> dict[str, Comparison]:
        """Return `compare` or, by default, one family of all pairs of `models`."""
        if self.compare is not None:
            return self.compare
        return {PAIRS: Comparison(models=models)} if len(models) > 1 else {}

    def check_figures(self, metrics: Sequence[str]) -> None:
        """Reject a figure whose metric is not in `metrics`, unless it is a set's, of members."""
        sets = {
            get_set_metric(config_path): members
            for config_path, members in self.get_model_sets().items()
        }
        for name, figure in self.figures.items():
            if figure.metric not in (valid_metrics := [*metrics, *sets]):
                hint = format_suggestion(figure.metric, valid_metrics)
                raise ValueError(
                    f"figure {name!r} has the unknown metric {figure.metric!r}. {hint}"
                )
            members = sets.get(figure.metric)
            if members and (
                non_members := [m for m in figure.models or [] if not _is_member(m, members)]
            ):
                raise ValueError(
                    f"figure {name!r}: {format_list(non_members)} is not in {figure.metric}."
                )


def get_set_metric(config_path: str) -> str:
    """Return the metric that scores the members of the set at `config_path`."""
    return config_path.replace("joint.", "gain.").replace(".", ":")


def _is_member(reference: str, references: list[str]) -> bool:
    return reference in references or reference.partition(".L")[0] in references
