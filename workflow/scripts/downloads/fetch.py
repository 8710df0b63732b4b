"""Download one file."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.study.base import Download
from lexicortex.study.fetching import download_file


def main(source: Download, download: Path, record: Path) -> None:
    download_file(source, download, record)


run_job(main)
