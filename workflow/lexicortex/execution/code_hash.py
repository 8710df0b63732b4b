"""A hash of the code that a job runs, so that an edit re-runs only the jobs that import it."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
PACKAGE_NAME = PACKAGE_DIRECTORY.name
SOURCE_SUFFIXES = (".py", ".html", ".css", ".js")
"""A module's templates have its name: `page.html` belongs to `page.py`."""


@cache
def hash_imports(source: bytes, *module_names: str) -> str:
    """Hash a script and every library module that it imports, directly or not.

    Args:
        source: The script's code.
        module_names: Modules that the script loads by name, with `importlib`.
    """
    pending = [*module_names, *find_imports(source, package="")]
    digests: dict[str, bytes] = {}
    while pending:
        if (name := pending.pop()) not in digests and name.partition(".")[0] == PACKAGE_NAME:
            digests[name], imported_names = _read_module(name)
            pending += [name.rpartition(".")[0], *imported_names]  # importing a.b runs a too
    content = b"".join(digest for _, digest in sorted(digests.items()))
    return hashlib.sha256(source + content).hexdigest()[:16]


def find_imports(source: bytes, package: str, *, type_checking: bool = False) -> Iterator[str]:
    """Yield the absolute names that `source` may import at run time, in any scope.

    `from a import b` yields `a.b`, whether `b` is a module or not. `package` resolves relative
    imports. With `type_checking`, the imports under `if TYPE_CHECKING` are included.
    """
    pending: list[ast.AST] = [ast.parse(source)]
    while pending:
        match node := pending.pop():
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{parent}.{alias.name}" for alias in node.names)
            case ast.If(test=ast.Name(id="TYPE_CHECKING")) if not type_checking:
                pending += node.orelse
            case _:
                children = ast.iter_child_nodes(node)
                pending += (child for child in children if not isinstance(child, ast.expr))


@cache
def _read_module(name: str) -> tuple[bytes, list[str]]:
    """Return the digest of a module and of its templates (`page.html`), and its imports."""
    stem, package = PACKAGE_DIRECTORY.parent.joinpath(*name.split(".")), name.rpartition(".")[0]
    if (stem / "__init__.py").is_file():
        stem, package = stem / "__init__", name
    if not (path := stem.with_suffix(".py")).is_file():
        return b"", _find_lazy_exports(package).get(stem.name, [])
    files = (stem.with_suffix(suffix) for suffix in SOURCE_SUFFIXES)
    content = b"".join(file.read_bytes() for file in files if file.is_file())
    return hashlib.sha256(content).digest(), list(find_imports(path.read_bytes(), package))


@cache
def _find_lazy_exports(package: str) -> dict[str, list[str]]:
    """Return the origins of a package's names, with those that its `__getattr__` loads."""
    path = PACKAGE_DIRECTORY.parent.joinpath(*package.split("."), "__init__.py")
    origins: dict[str, list[str]] = {}
    if path.is_file():
        for name in find_imports(path.read_bytes(), package, type_checking=True):
            origins.setdefault(name.rpartition(".")[2], []).append(name)
    return origins
