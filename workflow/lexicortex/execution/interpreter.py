"""A path to the Python interpreter that needs no quoting in a shell command."""

import hashlib
import os
import shlex
from pathlib import Path

from lexicortex.io.files import write_atomically


def get_shell_safe_interpreter(executable: str, launcher_directory: Path) -> str:
    """Return `executable` if it needs no quoting, or else the path of a script that runs it.

    The script is written in `launcher_directory`, which must itself need no quoting. A symbolic
    link would not do, since Python finds its virtual environment from the path that started it.
    """
    quoted = shlex.quote(executable)
    if quoted == executable:
        return executable
    digest = hashlib.sha256(os.fsencode(executable)).hexdigest()[:12]
    launcher = launcher_directory / f"lexicortex-python-{digest}"
    if not os.access(launcher, os.X_OK):
        with write_atomically(launcher) as partial:
            partial.write_bytes(os.fsencode(f'#!/bin/sh\nexec {quoted} "$@"\n'))
            partial.chmod(0o755)
    return str(launcher)
