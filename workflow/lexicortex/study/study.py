"""The study file as a whole, with the registry of model kinds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from lexicortex.constants import BEST, CROSS_PARTICIPANT, get_model_name
from lexicortex.errors import format_list, format_suggestion
from lexicortex.study.analysis import Analysis, ModelAnalysis
from lexicortex.study.base import File, Name, Section
from lexicortex.study.first_level import FirstLevel, ReadyMadeBetas, Recordings
from lexicortex.study.infersent import InferSentModel
from lexicortex.study.network_models import NetworkModel
from lexicortex.study.prediction import Prediction, get_set_metric
from lexicortex.study.regions import RegionSet
from lexicortex.study.simulation import Simulation
from lexicortex.study.word_models import WordModel

AnyModel = Annotated[WordModel | InferSentModel | NetworkModel, Field(discriminator="kind")]

RESERVED_MODELS = ("stimulus", "chance", CROSS_PARTICIPANT)
RESERVED_ANALYSES = ("features", "simulated", "logs")


class Study(Section):
    """The settings of a study. `lexicortex.config.StudyFile` adds the kinds of analysis."""

    name: Name
    """Results go to `results/NAME/`."""
    seed: int = Field(0, ge=0)
    """Seeds the folds, the shuffles, random models and simulations."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where to compute. `auto` takes a GPU if there is one."""
    stimuli: File | None = None
    """The stimuli sheet."""
    recordings: Recordings | None = None
    """The recordings sheet, alone or as `{file: FILE}`; or `{runs: FILE}`, to fit the betas."""
    simulate: Simulation | None = None
    """Simulate the recordings, and the stimuli unless they are given."""
    models: dict[Name, AnyModel] = Field({})
    """The models, by name."""
    regions: dict[Name, RegionSet] = Field({})
    """Sets of regions, by name."""
    analyses: Mapping[Name, Analysis] = Field({})
    """The analyses, by name."""

    @model_validator(mode="after")
    def _validate_sections(self) -> Self:
        _validate_names("models", list(self.models), RESERVED_MODELS)
        _validate_names("analyses", list(self.analyses), RESERVED_ANALYSES)
        analyses = self.analyses.values()
        if not self.models and (
            not analyses or any(isinstance(a, ModelAnalysis) for a in analyses)
        ):
            raise ValueError("the study declares no 'models'.")
        if self.simulate and self.recordings and not self.first_level:
            raise ValueError("give 'recordings' or 'simulate', not both.")
        if not self.has_stimuli and (not analyses or any(a.needs_stimuli for a in analyses)):
            raise ValueError("the study needs 'stimuli', the path of its stimuli sheet.")
        errors = {
            name: self._find_analysis_error(analysis) for name, analysis in self.analyses.items()
        }
        if lines := [f"analyses.{name}: {reason}" for name, reason in errors.items() if reason]:
            raise ValueError("\n".join(lines))
        return self

    def _find_analysis_error(self, analysis: Analysis) -> str | None:
        if analysis.needs_recordings and not (self.simulate or self.recordings):
            return "this needs 'recordings', the path of the recordings sheet."
        for name in analysis.get_region_set_names():
            if name not in self.regions:
                return f"no regions are named {name!r}. {format_suggestion(name, self.regions)}"
        for reference in analysis.list_references():
            if reason := self.find_reference_error(
                reference, [CROSS_PARTICIPANT] * analysis.needs_recordings
            ):
                return _describe_set_reference(analysis, reference) or reason
            if reference.endswith(BEST) and not analysis.can_choose_layer:
                layer = f"{get_model_name(reference)}.L1"
                return f"this kind cannot choose {reference!r}. Name a layer, as in {layer}."
        contrasts = analysis.get_contrast_references() if isinstance(analysis, Prediction) else {}
        for config_path, models in contrasts.items():
            if len(set(models)) < 2 and not self.layered(models[0]):
                return f"{config_path} needs two different models."
        return None

    def find_reference_error(self, reference: str, built_in: Sequence[str] = ()) -> str | None:
        """Return an error message if `reference` is not a declared or `built_in` model."""
        model, valid_names = get_model_name(reference), [*self.models, *built_in]
        if model not in valid_names:
            return f"no model is named {model!r}. {format_suggestion(model, valid_names)}"
        if model != reference and not self.layered(model):
            return f"{model!r} has no layers, so there is no {reference!r}."
        return None

    @property
    def has_stimuli(self) -> bool:
        """Whether there is a stimuli sheet, given or simulated."""
        return bool(self.stimuli or (self.simulate and (self.models or self.simulate.runs)))

    @property
    def first_level(self) -> FirstLevel | None:
        """How the betas are fitted, if the recordings are runs."""
        return self.recordings if isinstance(self.recordings, FirstLevel) else None

    @property
    def recordings_sheet(self) -> Path | None:
        """The sheet of ready-made betas, if the study has one."""
        if isinstance(self.recordings, ReadyMadeBetas):
            return self.recordings.file
        return self.recordings if isinstance(self.recordings, Path) else None

    @property
    def has_random_order(self) -> bool:
        """Whether the study states that its order of presentation was drawn at random."""
        return isinstance(self.recordings, Section) and self.recordings.random_order

    @property
    def stimulus_models(self) -> list[str]:
        """The models to run on the stimuli: all but `columns` models that only stories use."""
        story_names: set[str] = set()
        stimulus_names: set[str] = set()
        for analysis in self.analyses.values():
            if isinstance(analysis, ModelAnalysis):
                is_story = getattr(analysis, "runs", None)
                (story_names if is_story else stimulus_names).update(self.list_references(analysis))
        story_only = story_names - stimulus_names
        return [n for n, m in self.models.items() if m.kind != "columns" or n not in story_only]

    def layered(self, reference: str) -> bool:
        """Return whether `reference` expands to several layers."""
        return reference in self.models and self.models[reference].layered

    def list_references(self, analysis: ModelAnalysis) -> list[str]:
        """Return the references that `analysis` runs: `models`, and any in its other settings."""
        declared = list(self.models) if analysis.models is None else []
        return list(dict.fromkeys([*declared, *analysis.list_references()]))


def _describe_set_reference(analysis: Analysis, name: str) -> str | None:
    """Return an error message if `name` is a set of models in `analysis`, or else None."""
    for config_path in analysis.get_model_sets() if isinstance(analysis, Prediction) else []:
        if config_path.partition(".")[2] == name:
            return (
                f"{name!r} is the set {config_path}, and only models can be compared or drawn "
                "by name. What each of its models adds is tested without 'compare', and drawn by "
                f"a figure with 'metric: {get_set_metric(config_path)}'."
            )
    return None


def _validate_names(section: str, names: list[str], reserved: tuple[str, ...]) -> None:
    """Reject `names` that are `reserved`, or that collide on case-insensitive file systems."""
    lowercase_names = [name.lower() for name in names]
    if reserved_names := [name for name in names if name.lower() in reserved]:
        raise ValueError(
            f"{section}: {format_list(reserved_names)} is reserved. Choose another name."
        )
    if colliding_names := [name for name in names if lowercase_names.count(name.lower()) > 1]:
        raise ValueError(
            f"{section}: {format_list(colliding_names)} differ only in case. Rename one."
        )
