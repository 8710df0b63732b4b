"""Downloads files and extracts members of archives. Both write atomically."""

import lzma
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pooch

from lexicortex.errors import InputError, format_suggestion
from lexicortex.execution.progress import logger
from lexicortex.io.archives import is_web_page, open_member
from lexicortex.io.files import write_atomically, write_json
from lexicortex.study.base import Download

CHUNK_SIZE = 2**20


def download_file(source: Download, path: Path, record: Path) -> None:
    """Fetch `source.url` to `path`, and write its address and checksum to `record`."""
    logger.info("Downloading %s", source.url)
    downloader = pooch.HTTPDownloader(_ProgressLogger(), CHUNK_SIZE, timeout=60)
    with _write_after_cleanup(path) as partial_path:
        try:
            downloader(source.url, partial_path, None)
        except OSError as error:  # the errors of `requests` are among these
            raise InputError(
                f"{source.url}: the download failed ({error}). Check the address and run again, "
                f"or download the file yourself and save it as {path}."
            ) from None
        with partial_path.open("rb") as file:
            header = file.read(4096)
        if not header or is_web_page(header):
            raise InputError(
                f"{source.url}: the server sent {'a web page' if header else 'nothing'} instead of "
                "the file. Give the address of the file itself, which must need no sign-in."
            )
        sha256 = pooch.file_hash(str(partial_path))
        if source.sha256 and sha256 != source.sha256.lower():
            raise InputError(
                f"{source.url}: the download has the sha256 {sha256}, but the study asks for "
                f"{source.sha256}. The file has changed or is damaged, and was not kept."
            )
        write_json(record, {"url": source.url, "sha256": sha256, "checked": bool(source.sha256)})
    logger.info("Saved as %s, with the sha256 %s", path, sha256)


def extract_member(archive: Path, member: str, path: Path) -> None:
    """Copy one file of a zip or tar archive to `path`. Names in the archive decide no path."""
    try:
        with (
            _open_archive_member(archive, member) as member_file,
            _write_after_cleanup(path) as partial_path,
            partial_path.open("wb") as output_file,
        ):
            shutil.copyfileobj(member_file, output_file, CHUNK_SIZE)
    except tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError:
        raise InputError(
            f"{archive}: this is not a complete zip or tar archive, so {member!r} cannot be "
            "extracted. If it is damaged, delete it and run again. If it is not an archive, "
            "remove 'member'."
        ) from None


@contextmanager
def _open_archive_member(archive: Path, member: str) -> Iterator[IO[bytes]]:
    # A tar whose last file is a zip or a workbook is also detected as a zip, so try tar first.
    if tarfile.is_tarfile(archive):
        with tarfile.open(archive) as tar:
            name = _find_member_name(
                archive, member, [entry.name for entry in tar if entry.isfile()]
            )
            member_file = tar.extractfile(name)
            assert member_file
            yield member_file
    else:
        with zipfile.ZipFile(archive) as zip_file:
            names = [entry.filename for entry in zip_file.infolist() if not entry.is_dir()]
            yield open_member(archive, zip_file, _find_member_name(archive, member, names))


def _find_member_name(archive: Path, member: str, names: list[str]) -> str:
    """Return `member` if it is in `names`, or else the only name whose path ends with it."""
    matches = (
        [member] if member in names else [name for name in names if name.endswith(f"/{member}")]
    )
    if len(matches) > 1:
        raise InputError(f"{archive}: {member!r} is in several directories. Give one of {matches}.")
    if not matches:
        raise InputError(
            f"{archive}: there is no member {member!r}. {format_suggestion(member, names)}"
        )
    return matches[0]


@contextmanager
def _write_after_cleanup(path: Path) -> Iterator[Path]:
    """Like `write_atomically`, after removing the partial files that a killed job left."""
    for stale_path in path.parent.glob(".partial-*"):
        stale_path.unlink()
    with write_atomically(path) as partial_path:
        yield partial_path


class _ProgressLogger:
    """Implements pooch's progress bar interface, and logs a line every ten seconds."""

    def __init__(self) -> None:
        self.total = self.received_size = 0
        self.last_log_time = time.monotonic()

    def update(self, size: int) -> None:
        self.received_size += size
        if time.monotonic() - self.last_log_time >= 10:
            self.last_log_time = time.monotonic()
            logger.info("%d of %s MB", self.received_size // 10**6, self.total // 10**6 or "?")

    def reset(self) -> None:
        self.last_log_time = time.monotonic()

    close = reset
