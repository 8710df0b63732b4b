"""Finds the downloads of a study that are missing from `resources/`."""

from collections.abc import Iterable

from lexicortex.execution.layout import DOWNLOAD_DIRECTORY
from lexicortex.study.base import Download


def strip_member(download: Download) -> Download:
    """Return the download of the archive that has `download.member`, or `download` if none."""
    return download.model_copy(update={"member": None, "name": None} if download.member else {})


def find_missing_members(downloads: Iterable[Download]) -> list[str]:
    """Return the missing members of archives, as paths within `resources/`."""
    return _list_missing_paths(download for download in downloads if download.member)


def find_missing_sources(downloads: Iterable[Download]) -> list[str]:
    """Return the missing files and archives that are needed, as paths within `resources/`."""
    missing_downloads = (download for download in downloads if not download.path.exists())
    return _list_missing_paths(map(strip_member, missing_downloads))


def _list_missing_paths(downloads: Iterable[Download]) -> list[str]:
    paths = (download.path for download in downloads)
    return [path.relative_to(DOWNLOAD_DIRECTORY).as_posix() for path in paths if not path.exists()]
