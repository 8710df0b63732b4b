"""Base class and field types of the study file's sections."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from lexicortex.errors import format_list, format_suggestion

NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
Item = TypeVar("Item")  # a `type` statement would make `Many` a named definition in the schema


class Section(BaseModel):
    """A part of the study file. Each field's docstring is its entry on the settings page."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, value: Any) -> Any:
        valid_keys = cls.model_fields
        if isinstance(value, dict) and (
            unknown_keys := [key for key in value if key not in valid_keys]
        ):
            raise ValueError(
                " Also: ".join(
                    f"unknown key {k!r}. {format_suggestion(str(k), valid_keys)}"
                    for k in unknown_keys
                )
            )
        return value

    def differs_from_default(self, key: str) -> bool:
        """Return whether the setting `key` differs from its default."""
        return bool(getattr(self, key) != type(self).model_fields[key].default)

    def extract_section[Part: Section](self, base: type[Part]) -> Part:
        """Return only the fields of the class `base`, so that a job depends on no others."""
        return base(**{key: getattr(self, key) for key in base.model_fields})


def _validate_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(
            f"{name!r} cannot be a name. Use up to 64 letters, digits, '_' and '-', "
            "starting with a letter or digit."
        )
    return name


Name = Annotated[str, AfterValidator(_validate_name)]
"""A name that becomes part of a file name."""

Many = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]
"""A list, for which a single item may stand."""


def _validate_condition_names(names: list[str]) -> list[str]:
    names = [unicodedata.normalize("NFC", name) for name in names]  # as in sheets
    if duplicates := sorted({name for name in names if names.count(name) > 1}):
        raise ValueError(f"{format_list(duplicates)} is listed more than once.")
    return names


ConditionNames = Annotated[
    list[str], Field(min_length=2), AfterValidator(_validate_condition_names)
]
"""Two or more distinct names of experimental conditions."""


class Download(Section):
    """A file that is downloaded once into `resources/`."""

    url: Annotated[str, Field(pattern=r"^https?://")]
    """Where the file is."""
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    """The checksum that the download must have."""
    member: str | None = None
    """The file to take out of a zip or tar archive."""
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$")] | None = None
    """What to call the file, such as `atlas.nii.gz`, where the address does not show its format."""

    @property
    def path(self) -> Path:
        source = self.model_dump_json(exclude=None if self.name else {"name"})
        key = hashlib.sha256(source.encode()).hexdigest()[:12]
        name = PurePosixPath(self.name or self.member or unquote(urlsplit(self.url).path)).name
        return Path("resources", key, re.sub(r"[^A-Za-z0-9_.-]", "_", name).strip(".") or "file")


class Simulated(Section):
    """A file that the `simulate` section writes."""

    simulated: Annotated[str, Field(pattern=rf"^{NAME}(\.[a-z]+)+$")]
    """Its name, such as `atlas.nii.gz`."""


@dataclass
class Sources:
    """Validation context: the directory of simulated files, and the downloads parsed so far."""

    simulated: Path | None = None
    downloads: dict[Path, Download] = field(default_factory=dict)


def _resolve_file(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return Path(value).expanduser() if isinstance(value, str) else value
    sources = info.context or Sources()
    if "simulated" in value:
        if sources.simulated is None:
            raise ValueError("a simulated file needs a 'simulate' section in the study.")
        return sources.simulated / Simulated.model_validate(value).simulated
    download = Download.model_validate(value)
    sources.downloads[download.path] = download
    return download.path


File = Annotated[
    Path, BeforeValidator(_resolve_file, json_schema_input_type=str | Download | Simulated)
]
"""A path, a download or a simulated file. Once validated, it is the local path."""
