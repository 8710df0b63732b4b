"""Settings of a set of regions."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from lexicortex.execution.layout import encode_file_key
from lexicortex.study.base import File, Many, Section


class RegionSet(Section):
    """Regions taken from an atlas. Any path here may contain `{participant}`."""

    atlas: File
    """An image on any grid, or a GIFTI or CIFTI label file, with a whole number for each region."""
    labels: File | None = None
    """A sheet with each region's number and name. Numbers that it lacks are left out."""
    include: Many[str] = Field([])
    """The labels to use, by name or number. By default, all."""
    exclude: Many[str] = Field([])
    """The labels to leave out, by name or number."""
    merge: bool = False
    """Join the labels into one region, named after the set."""
    localizer: File | None = None
    """A contrast map, by which `top` narrows each label."""
    top: int | float | str | None = None
    """How many of each label's voxels to keep: a count (`100`), or a share (`10%` or `0.1`)."""
    anatomy: File | None = None
    """A second atlas, to describe the selected voxels."""
    anatomy_labels: File | None = None
    """A sheet with the numbers and names of `anatomy`."""
    space: str | None = None
    """The space of these images, such as `MNI`, `Talairach` or `native`. It overrides headers."""

    @field_validator("top")
    @classmethod
    def _validate_top(cls, top: int | float | str | None) -> int | float | str | None:
        if isinstance(top, str):
            is_valid = re.fullmatch(r"\d+(\.\d+)? ?%", top) and 0 < float(top[:-1]) <= 100
        else:
            is_valid = top is None or 0 < top < (1 if isinstance(top, float) else 10**9)
        if not is_valid:
            raise ValueError(f"expected a count such as 100 or a share such as 10%, not {top!r}.")
        return top

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        if self.include and self.exclude:
            raise ValueError("give 'include' or 'exclude', not both.")
        if (self.localizer is None) != (self.top is None):
            raise ValueError("'localizer' and 'top' need each other.")
        if self.anatomy_labels and not self.anatomy:
            raise ValueError("'anatomy_labels' needs 'anatomy'.")
        return self

    def resolve_for_participant(self, participant: str) -> RegionSet:
        """Return a copy with `{participant}` replaced by `participant` in every path."""
        paths = {
            key: _substitute_participant(value, participant)
            for key, value in self
            if isinstance(value, Path)
        }
        return self.model_copy(update=paths)


def _substitute_participant(path: Path, participant: str) -> Path:
    """Replace `{participant}` in `path`. Result paths use the id's file-name encoding."""
    is_result = path.match("results/*/*/maps/{participant}/*")
    return Path(
        str(path).replace(
            "{participant}", encode_file_key(participant) if is_result else participant
        )
    )
