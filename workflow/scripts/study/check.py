"""Check the study's input files."""

from pathlib import Path
from typing import Any

from lexicortex.execution.script import run_job

from lexicortex.config import build_context
from lexicortex.io.files import write_json
from lexicortex.validation.study import check_study


def main(summary: Path, config: dict[str, Any], checked_files: list[Path]) -> None:
    write_json(summary, check_study(build_context(config), checked_files))


run_job(main)
