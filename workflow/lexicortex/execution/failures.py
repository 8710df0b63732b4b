"""States the cause of a failed run in one message, after all of Snakemake's output."""

import atexit
import errno
import os
import shutil
import sys
from pathlib import Path

from lexicortex.errors import InputError

ERROR_PREFIX = "Error: "
"""Starts the last entry in the log of a job that failed."""
SUCCESS_PREFIX = "Done in "
"""Starts the last line in the log of a job that succeeded."""
MIN_FREE_BYTES = 1_000_000
"""With less free space, Snakemake may fail to write its own logs and metadata."""
DISK_FULL = "the disk is full or its quota is exceeded. Free some space, and run the command again."
NO_MESSAGE = (
    "the job did not finish. Unless it was interrupted, it may have been killed at a memory or "
    "time limit: use fewer --cores, or raise the limit with --set-resources."
)


def describe_exception(error: BaseException) -> str | None:
    """Return a message for `error`, or None if it is a defect, whose traceback is of use."""
    if isinstance(error, InputError):
        return str(error)
    cause: BaseException | None = error
    while cause:
        # HDF5 and PyTorch report these only in the text of other exceptions.
        if any(os.strerror(code) in str(cause) for code in (errno.ENOSPC, errno.EDQUOT)):
            return DISK_FULL
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, MemoryError):
        return "out of memory. Run with fewer --cores, or on a machine with more memory."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return None


def check_free_space(directory: Path) -> None:
    if shutil.disk_usage(directory).free < MIN_FREE_BYTES:
        raise InputError(f"{directory.resolve()}: {DISK_FULL}")


class FailureSummary:
    """Prints at exit the errors in those logs of `log_directory` that changed since `enable`."""

    def __init__(self, log_directory: Path) -> None:
        self.log_directory = log_directory
        self.initial_times: dict[Path, int] = {}

    def enable(self) -> None:
        """Snakemake prints more after its `onerror` handler, and skips it if it fails itself."""
        self.initial_times = self._get_modification_times()
        atexit.register(self._print_message)

    def disable(self) -> None:
        atexit.unregister(self._print_message)

    def format_message(self) -> str:
        """Return each distinct cause with the first log that has it, or "" if there is none."""
        try:
            check_free_space(Path.cwd())
        except InputError as error:  # the logs may then be incomplete
            return f"{ERROR_PREFIX}{error}"
        error_logs: dict[str, list[Path]] = {}
        unfinished_logs: dict[str, list[Path]] = {}
        for path, time in sorted(self._get_modification_times().items()):
            if time == self.initial_times.get(path):
                continue
            text = "\n" + path.read_text("utf-8", errors="replace").strip()
            last_line = text.rpartition("\n")[2]
            _, prefix, cause = text.rpartition(f"\n{ERROR_PREFIX}")
            if prefix:
                error_logs.setdefault(cause, []).append(path)
            elif not last_line.startswith(SUCCESS_PREFIX):
                cause = NO_MESSAGE + (f" Its last output was: {last_line}" if last_line else "")
                unfinished_logs.setdefault(cause, []).append(path)
        return "\n".join(
            f"{len(paths)} job(s) failed (log: {paths[0]}).\n{ERROR_PREFIX}{cause}"
            for cause, paths in (error_logs or unfinished_logs).items()
        )

    def _get_modification_times(self) -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in self.log_directory.rglob("*.log")}

    def _print_message(self) -> None:
        if message := self.format_message():
            print(f"\n{message}", file=sys.stderr)
