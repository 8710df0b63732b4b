"""Base classes of the settings of all analysis kinds."""

import re
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field

from lexicortex.study.base import NAME, Many, Section
from lexicortex.study.split import Split


def _validate_reference(text: str) -> str:
    if not re.fullmatch(rf"{NAME}(\.(L(0|[1-9][0-9]*)|all|best))?", text):
        raise ValueError(f"{text!r} names no model. Write NAME, NAME.L12, NAME.all or NAME.best.")
    return text


Reference = Annotated[str, AfterValidator(_validate_reference)]
"""A model (`glove`), all its numbered layers (`bert`), one layer (`bert.L12`), `bert.all` or, in an
analysis that can select a layer, `bert.best`."""


References = Annotated[Many[Reference], Field(min_length=1)]


class Analysis(Section):
    """One analysis, whose results go to a directory of its name."""

    can_choose_layer: ClassVar[bool] = False
    """Whether the kind accepts the reference `MODEL.best`."""

    kind: str

    @classmethod
    def get_package(cls) -> str:
        """Return the name of the kind's package, `lexicortex.analyses.KIND`."""
        return cls.__module__.rpartition(".")[0]

    @property
    def needs_stimuli(self) -> bool:
        return False

    @property
    def needs_recordings(self) -> bool:
        return False

    def list_references(self) -> list[str]:
        """Return the model references in these settings, in order."""
        return []

    def get_grouping(self) -> Split | None:
        """Return the settings whose `group` the folds hold out, if they divide the stimuli."""
        return self if isinstance(self, Split) else None

    def get_voxel_limit(self) -> int | None:
        """Return how many of a region's voxels each fold selects, or None for all."""
        return None

    def get_region_set_names(self) -> list[str]:
        """Return the names of the region sets that these settings refer to."""
        return []


class ModelAnalysis(Analysis):
    """An analysis of the study's models."""

    models: References | None = None
    """The models to analyse. By default, all that the study declares."""

    @property
    def needs_stimuli(self) -> bool:
        return True

    def list_references(self) -> list[str]:
        return list(dict.fromkeys(self.models or []))
