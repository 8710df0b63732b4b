"""BIDS file names, inheritance and JSON sidecars."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lexicortex.errors import InputError

ACQUISITION_ENTITIES = frozenset({"sub", "ses", "task", "acq", "ce", "dir", "run"})
"""The entities that distinguish separate measurements."""
VERSION_ENTITIES = frozenset({"rec", "echo", "space", "cohort", "res", "den", "desc"})
"""The entities that distinguish versions of one measurement."""
HEMISPHERES = {"cortex left": {"l", "lh", "left"}, "cortex right": {"r", "rh", "right"}}
WORD_BOUNDARY = re.compile(r"[^A-Za-z0-9]+|(?<=[a-z])(?=[A-Z])")


def parse_entities(path: Path) -> dict[str, str]:
    """Return the key-value pairs in a file's name."""
    pairs = (part.split("-", 1) for part in path.name.split("_") if "-" in part)
    return {key: normalize_entity(key, value) for key, value in pairs}


def normalize_entity(key: str, value: str) -> str:
    """Strip an index's leading zeros: some versions of fMRIPrep write run-01 as run-1."""
    return (value.lstrip("0") or "0") if key in ("run", "echo") else value


def get_version_independent_name(path: Path) -> str | None:
    """Return a BOLD file's name without its extension and `VERSION_ENTITIES`; None if not BIDS."""
    parts = path.name.partition(".")[0].split("_")
    if not (parts[0].startswith("sub-") and parts[-1] == "bold"):
        return None
    return "_".join(part for part in parts if part.partition("-")[0] not in VERSION_ENTITIES)


def find_hemisphere_words(path: Path) -> frozenset[str]:
    """Return the words of `path` that name a hemisphere, such as `lh` in `run1/bold.lh.mgz`."""
    path_words = frozenset(word.lower() for word in WORD_BOUNDARY.split(str(path)))
    return path_words & set[str]().union(*HEMISPHERES.values())


def find_applicable_files(
    entities: Mapping[str, str], directories: Sequence[Path], pattern: str
) -> list[Path]:
    """Return the files that match `pattern` and apply to `entities`, the most specific first.

    `directories` are ordered from the data file's directory up to the root of the dataset.
    """
    return [
        path
        for directory in directories
        for path in sorted(directory.glob(pattern), key=lambda p: (-len(parse_entities(p)), p))
        if not path.name.startswith(".") and parse_entities(path).items() <= entities.items()
    ]


def read_sidecars(paths: Sequence[Path]) -> dict[str, Any]:
    """Merge JSON sidecars. Keys of earlier `paths` take precedence."""
    metadata: dict[str, Any] = {}
    for path in reversed(paths):
        try:
            metadata |= json.loads(path.read_bytes())
        except OSError, ValueError, TypeError:
            raise InputError(f"{path}: expected a readable JSON object.") from None
    return metadata
