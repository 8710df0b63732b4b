"""Writes files atomically, so that a killed job leaves no incomplete output."""

import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffixes, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".partial-{uuid4().hex[:8]}-{path.name}")
    try:
        yield partial_path
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def remove_partial_files(path: Path) -> None:
    """Remove the temporary files that a killed `write_atomically(path)` left."""
    for partial_path in path.parent.glob(f".partial-{'?' * 8}-{glob.escape(path.name)}"):
        partial_path.unlink()


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as partial_path:
        partial_path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
