import pytest

from lexicortex.execution import code_hash

MODULES = {
    "__init__.py": "if TYPE_CHECKING:\n    from lexicortex.api import encode\n",
    "api.py": "",
    "unused.py": "",
    "kind/__init__.py": "",
    "kind/fit.py": "def fit():\n    from . import solver\n    from ..stats import mean\n",
    "kind/fit.html": "",
    "kind/solver.py": "import lexicortex.kind.fit\n",
    "stats.py": "",
}


def compute_hash(script):
    for function in code_hash.hash_imports, code_hash._read_module, code_hash._find_lazy_exports:
        function.cache_clear()
    return code_hash.hash_imports(script.encode())


@pytest.fixture
def package(tmp_path, monkeypatch):
    directory = tmp_path / "lexicortex"
    (directory / "kind").mkdir(parents=True)
    for name, source in MODULES.items():
        (directory / name).write_text(source)
    with monkeypatch.context() as patch:
        patch.setattr(code_hash, "PACKAGE_DIRECTORY", directory)
        yield directory
    compute_hash("")  # clears the caches


@pytest.mark.parametrize(
    ("script", "edited_file", "is_dependency"),
    [
        ("import lexicortex.kind.fit", "kind/fit.py", True),
        ("import lexicortex.kind.fit", "kind/fit.html", True),
        ("import lexicortex.kind.fit", "kind/__init__.py", True),
        ("from lexicortex.kind import fit", "kind/solver.py", True),
        ("from lexicortex.kind.fit import fit", "stats.py", True),
        ("from lexicortex import encode", "api.py", True),
        ("import lexicortex.kind.fit", "api.py", False),
        ("import lexicortex.kind.fit", "unused.py", False),
        ("import lexicortex.kind.fit", "kind/fit.py.orig", False),
    ],
)
def test_hash_changes_only_with_dependencies(package, script, edited_file, is_dependency):
    initial_hash = compute_hash(script)
    with (package / edited_file).open("a") as file:
        file.write("value = 1\n")
    assert (compute_hash(script) != initial_hash) == is_dependency
