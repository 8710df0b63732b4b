"""Opens compressed files and members of zip archives, and detects saved error pages."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

from lexicortex.errors import InputError, check_exists, format_list

BUFFER_SIZE = 2**20


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [
            name
            for name in archive.namelist()
            if not (name.endswith("/") or name.startswith("__MACOSX"))
        ]
        if len(names) != 1:
            raise InputError(
                f"{path}: the archive holds {len(names)} files ({format_list(names)}). "
                "Unzip the one to use, or name it as the 'member' of a download."
            )
        return open_member(path, archive, names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Open a possibly compressed file. Any read error is converted to an `InputError`."""
    check_exists(path)
    try:
        with io.BufferedReader(
            OPENERS.get(path.suffix.lower(), io.FileIO)(path), BUFFER_SIZE
        ) as file:
            yield file
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path}: the file cannot be read ({error}). If it is damaged, download it again."
        ) from None


HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!][^>]*>\s*)*<(?:!doctype html|html|head)\b", re.I)


def is_web_page(header: bytes) -> bool:
    """Whether a file that starts with these bytes is HTML."""
    return bool(HTML.match(header[:4096]))


def open_member(path: Path, archive: ZipFile, name: str) -> IO[bytes]:
    """Open the member `name` of `archive`, whose `path` is for the error message."""
    try:
        return archive.open(name)
    except RuntimeError:  # `NotImplementedError` is one
        raise InputError(
            f"{path}: {name!r} needs a password, or is packed by a method that Python lacks, such "
            "as the one that Windows uses for large files. Unzip it yourself, and give its path."
        ) from None
