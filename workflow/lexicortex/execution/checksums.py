"""The files that settings refer to, and their checksums."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path

from pydantic import BaseModel

from lexicortex.io.files import write_text

CACHE_DIRECTORY = Path(".snakemake", "lexicortex-checksums")
MIN_CACHED_BYTES = 2**20
"""Smaller files are quicker to hash than to cache."""
COMPANION_SUFFIXES = (
    (".hdr", ".img", ".hdr.gz", ".img.gz", ".mat"),
    (".HEAD", ".BRIK", ".BRIK.gz"),
)
"""The formats that store one image in several files."""


def get_fields(value: object) -> Mapping[object, object] | None:
    """Return the items of a mapping, pydantic model or dataclass, or None for any other value."""
    if isinstance(value, BaseModel):  # not `__dict__`, which also has the cached properties
        declared_fields = {name: getattr(value, name) for name in type(value).model_fields}
        return dict([*declared_fields.items(), *(value.model_extra or {}).items()])
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value if isinstance(value, Mapping) else None


def find_paths(value: object) -> Iterator[Path]:
    """Yield every path inside nested settings, mappings and lists."""
    if isinstance(value, Path):
        yield value
    elif (items := get_fields(value)) is not None:
        yield from find_paths(list(items.values()))
    elif isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from find_paths(item)


def list_files(path: Path) -> list[Path]:
    """Return the existing files of `path`: itself, a directory's contents, or an image's parts."""
    files = sorted(path.rglob("*", recurse_symlinks=True)) if path.is_dir() else [path]
    for suffixes in COMPANION_SUFFIXES:
        for suffix in suffixes:
            if path.name.endswith(suffix) and suffix != ".mat":
                files = [path.with_name(path.name.removesuffix(suffix) + s) for s in suffixes]
    return [file for file in files if file.is_file()]


def compute_checksums(path: Path) -> dict[str, str]:
    """Return the checksum of each file in the directory `path` by relative path, or "." for a file.

    Hidden files, such as `.DS_Store` and `.snakemake_timestamp`, are left out.
    """
    if not path.is_dir():
        return {".": compute_checksum(path)}
    names = (file.relative_to(path).as_posix() for file in list_files(path))
    return {name: compute_checksum(path / name) for name in names if "/." not in f"/{name}"}


def compute_checksum(path: Path) -> str:
    """Return a file's SHA-256. A large file is read again only if its inode has changed."""
    status = path.stat()
    if status.st_size < MIN_CACHED_BYTES:
        return _hash_file(path)
    # Unlike the modification time, the inode's change time cannot be preserved by a copy.
    file_signature = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    entry = CACHE_DIRECTORY / hashlib.sha256(bytes(path.absolute())).hexdigest()
    with suppress(FileNotFoundError):
        cached_signature, _, checksum = entry.read_text("utf-8").rpartition(" ")
        if cached_signature == file_signature:
            return checksum
    checksum = _hash_file(path)
    write_text(entry, f"{file_signature} {checksum}")
    return checksum


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
