"""Extract one file from a downloaded archive."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.study.fetching import extract_member


def main(archive: Path, member: str, extracted: Path) -> None:
    extract_member(archive, member, extracted)


run_job(main)
