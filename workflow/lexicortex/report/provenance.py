"""What a study's results were made from: the software, and the checksums of the input files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lexicortex.execution.checksums import compute_checksum
from lexicortex.execution.provenance import (
    Versions,
    get_imported_versions,
    merge_versions,
    read_record,
)


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int
    sha256: str
    url: str


@dataclass(frozen=True)
class Provenance:
    versions: Versions
    """Of the packages that made the results. A package has several if it was upgraded between."""
    input_files: list[InputFile]


def collect_provenance(
    results: Iterable[Path], user_files: Iterable[Path], download_urls: Mapping[Path, str]
) -> Provenance:
    """Read the versions from the records of `results`, and hash the input files.

    The results are current, so they were made from the files' present contents.
    """
    records = filter(None, map(read_record, results))
    versions = merge_versions(record.versions for record in records) or get_imported_versions()
    input_files = [
        InputFile(
            str(path), path.stat().st_size, compute_checksum(path), download_urls.get(path, "")
        )
        for path in [*user_files, *filter(Path.is_file, download_urls)]
    ]
    return Provenance(versions, input_files)
