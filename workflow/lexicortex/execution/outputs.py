"""Replacing and removing results without losing a file that the user saved or edited.

A file is deleted only if its record shows that a job wrote it and that it is unchanged.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from lexicortex.execution.checksums import compute_checksum, compute_checksums
from lexicortex.execution.layout import Layout
from lexicortex.execution.progress import logger
from lexicortex.execution.provenance import Record, get_record_path, read_record, write_record


def is_intact(output: Path, record: Record) -> bool:
    """Whether `output` is as `record` describes it. Only figures may have been edited."""
    if not output.is_dir():
        return output.is_file() and compute_checksums(output) == record.output_checksums
    return all(
        (output / name).is_file()
        and (output.name == "figures" or compute_checksum(output / name) == checksum)
        for name, checksum in record.output_checksums.items()
    )


def record_output(output: Path, checksums: dict[str, str], record: Record, layout: Layout) -> None:
    """Write `record` beside `output`, with the `checksums` of its files."""
    name = output.relative_to(layout.root).as_posix()
    write_record(output, replace(record, output=name, output_checksums=checksums))


def remove_result(output: Path, layout: Layout) -> None:
    """Delete the files of `output` that a job wrote, and keep those that the user changed.

    An edited file in a directory becomes `NAME.edited.SUFFIX`. A single file that differs from its
    record, or has none, moves to `layout.outdated`.
    """
    record = read_record(output)
    if output.is_dir():
        for name, checksum in record.output_checksums.items() if record else ():
            if (path := output / name).is_file():
                if compute_checksum(path) == checksum:
                    path.unlink()
                else:
                    target = path.rename(_find_unused_path(path, "edited"))
                    logger.warning("%s was edited, and is now %s.", path, target.name)
        _remove_empty_directories(output)
    elif output.exists():
        if record and is_intact(output, record):
            output.unlink()
        else:
            _move_to_outdated(output, layout)
            if record and record.signature:
                logger.warning("%s was edited, and was moved to %s.", output, layout.outdated)
    get_record_path(output).unlink(missing_ok=True)


def archive_result(output: Path, layout: Layout) -> None:
    """Move a result that the study no longer makes to `layout.outdated`, without user files."""
    record = read_record(output) or Record()
    for name in record.output_checksums or ["."]:
        if (path := output / name).is_file():
            _move_to_outdated(path, layout)
    get_record_path(output).unlink(missing_ok=True)
    _remove_empty_directories(output)
    with suppress(OSError):  # at the first directory that is not empty
        for directory in output.parents[: -len(layout.root.parents) - 1]:
            directory.rmdir()


def create_staging_directory(output: Path, layout: Layout) -> Path:
    """Return an empty directory in which a job writes the contents of the directory `output`."""
    directory = layout.work / "staging" / output.relative_to(layout.root)
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def publish_directory(staging: Path, output: Path, record: Record, layout: Layout) -> None:
    """Move the files of `staging` into `output`, beside any that the user saved there."""
    checksums = compute_checksums(staging)
    for name in checksums:
        if (output / name).exists():
            _move_to_outdated(output / name, layout)
    # The record comes first, so that the next run knows whatever an interruption leaves here.
    record_output(output, checksums, record, layout)
    output.mkdir(parents=True, exist_ok=True)
    for name in checksums:
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging / name, output / name)
    shutil.rmtree(staging)


def _move_to_outdated(path: Path, layout: Layout) -> None:
    target = layout.outdated / path.relative_to(layout.root)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, _find_unused_path(target, "copy") if target.exists() else target)


def _find_unused_path(path: Path, label: str) -> Path:
    """Return `NAME.LABEL.SUFFIX` or, if that exists, the first free `NAME.LABEL2.SUFFIX` etc."""
    suffix = "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix
    stem = path.name.removesuffix(suffix)
    candidates = (path.with_name(f"{stem}.{label}{n if n > 1 else ''}{suffix}") for n in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())


def _remove_empty_directories(root: Path) -> None:
    if root.is_dir():
        (root / ".snakemake_timestamp").unlink(missing_ok=True)
    for directory, _, _ in root.walk(top_down=False):
        with suppress(OSError):
            directory.rmdir()
