"""Settings that locate a simulated effect."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lexicortex.study.base import File, Many, Section


class SignalLocation(Section):
    """The regions that have a simulated effect."""

    regions: Annotated[Many[str], Field(min_length=1)] | None = None
    """The labels that have the effect. By default, the whole mask."""
    atlas: File | None = None
    """The atlas in MNI space that has the regions. By default, the simulated `atlas.nii.gz`."""
    labels: File | None = None
    """The sheet that names the regions of `atlas`. Without it, give their numbers."""

    @model_validator(mode="after")
    def _check_atlas_settings(self) -> Self:
        if self.labels and not self.atlas:
            raise ValueError("'labels' needs the 'atlas' that it belongs to.")
        if self.atlas and not self.regions:
            raise ValueError("'atlas' has no effect without 'regions'.")
        return self
