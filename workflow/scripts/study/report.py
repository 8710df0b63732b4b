"""Write the study's report."""

from pathlib import Path
from typing import Any

from lexicortex.execution.script import run_job

from lexicortex.config import build_context
from lexicortex.io.files import write_text
from lexicortex.report.page import build_page, render_page
from lexicortex.report.provenance import collect_provenance


def main(
    results: list[Path],
    features: list[Path],
    page: Path,
    config: dict[str, Any],
    analysis_results: dict[str, list[Path]],
    user_files: list[Path],
    download_urls: dict[Path, str],
) -> None:
    provenance = collect_provenance([*results, *features], user_files, download_urls)
    contents = build_page(build_context(config), analysis_results, features, provenance)
    write_text(page, render_page(contents))


run_job(main)
