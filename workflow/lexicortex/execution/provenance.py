"""The record of what made an output, which is stored beside it.

A job's signature is a hash of its settings, its code, the contents of the user's files among its
settings, and the signatures of its inputs. It depends on no file time, nor on the study's name,
so results stay valid when they are copied, and an output is current exactly if its record has the
signature that the study now gives its job.
"""

import hashlib
import json
import platform
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from pathlib import Path

from pydantic_core import to_jsonable_python

from lexicortex.execution.checksums import (
    compute_checksum,
    compute_checksums,
    get_fields,
    list_files,
)
from lexicortex.execution.layout import Layout
from lexicortex.io.files import read_json, write_json

RECORD_SUFFIX = ".provenance.json"
LIBRARIES = (
    *("numpy", "scipy", "pandas", "torch", "transformers", "sklearn", "statsmodels", "himalaya"),
    *("nibabel", "nilearn", "h5py", "pynwb", "matplotlib", "snakemake"),
)
"""The modules whose versions are recorded if a job imported them."""

type Versions = dict[str, list[str]]


@dataclass(frozen=True)
class Record:
    """What made one output. A job that has started and not finished has no `signature`."""

    signature: str = ""
    rule: str = ""
    settings: object = None
    source_checksums: dict[str, str] = field(default_factory=dict)
    """Of the files that the job read and that have no record: the user's files and downloads."""
    versions: Versions = field(default_factory=dict)
    """Of the software that made the output and its inputs."""
    output_checksums: dict[str, str] = field(default_factory=dict)
    """By path within the output, which is "." for a file."""
    output: str = ""
    """The output's path within the study's results, which tells it from a copy by the user."""


class JobSignature:
    """Computes the signature of one job.

    Args:
        layout: The study's directories.
        recorded_checksums: The `source_checksums` of an earlier run. They stand in for downloads
            and intermediate files that have since been deleted.
    """

    def __init__(self, layout: Layout, recorded_checksums: Mapping[str, str]) -> None:
        self.layout, self.recorded_checksums = layout, recorded_checksums
        self.source_checksums: dict[str, str] = {}
        self.inputs: Collection[Path] = ()

    def build_record(
        self, rule: str, settings: Mapping[str, object], inputs: Mapping[Path, str | None]
    ) -> Record:
        """`inputs` has the signature of the job that makes each input, or None if it has none."""
        self.inputs = inputs.keys()
        encoded_settings = to_jsonable_python(self._encode(dict(sorted(settings.items()))))
        encoded_inputs = [
            [self._encode_name(path), signature or self._hash_source(path)]
            for path, signature in inputs.items()
        ]
        # The code hash stands for the rule, whose name an importing workflow may change.
        content = json.dumps([encoded_settings, encoded_inputs]).encode()
        signature = hashlib.sha256(content).hexdigest()
        return Record(signature, rule, encoded_settings, self.source_checksums)

    def _encode(self, value: object) -> object:
        if isinstance(value, Path):
            if is_among(value, self.inputs):
                return self._encode_name(value)
            # The whole path counts, since a directory's name may give the hemisphere.
            return f"{self._encode_name(value)} {self._hash_source(value)}"
        if (items := get_fields(value)) is not None:
            return {str(key): self._encode(item) for key, item in items.items()}
        if isinstance(value, set | frozenset):  # their order differs between processes
            return sorted(map(self._encode, value), key=repr)
        if isinstance(value, list | tuple):
            return [self._encode(item) for item in value]
        return value

    def _encode_name(self, path: Path) -> str:
        root = self.layout.root
        return f"<results>/{path.relative_to(root)}" if path.is_relative_to(root) else str(path)

    def _hash_source(self, path: Path) -> str:
        name = self._encode_name(path)
        if path.is_dir():
            checksum = hashlib.sha256(json.dumps(compute_checksums(path)).encode()).hexdigest()
        elif not (checksums := list(map(compute_checksum, list_files(path)))):
            checksum = self.recorded_checksums.get(name, "") if path in self.inputs else ""
        elif len(checksums) == 1:
            checksum = checksums[0]
        else:
            checksum = hashlib.sha256(" ".join(checksums).encode()).hexdigest()
        self.source_checksums[name] = checksum
        return checksum


def is_among(path: Path, outputs: Collection[Path]) -> bool:
    """Whether `path` is one of `outputs`, or is inside one that is a directory."""
    return any(candidate in outputs for candidate in (path, *path.parents))


def get_record_path(output: Path) -> Path:
    return output.with_name(f".{output.name}{RECORD_SUFFIX}")


def read_record(output: Path) -> Record | None:
    """Return the record beside `output`, or None if it is missing or damaged."""
    try:
        return Record(**read_json(get_record_path(output)))
    except OSError, ValueError, TypeError:
        return None


def write_record(output: Path, record: Record) -> None:
    write_json(get_record_path(output), asdict(record))


def find_recorded_outputs(layout: Layout) -> list[Path]:
    """Return every result of the study that has a record, without the intermediate files."""
    outputs = []
    for directory, subdirectories, names in layout.root.walk():
        subdirectories[:] = [name for name in subdirectories if layout.is_result(directory / name)]
        outputs += [
            directory / name[1:].removesuffix(RECORD_SUFFIX)
            for name in names
            if name.startswith(".") and name.endswith(RECORD_SUFFIX)
        ]
    return sorted(outputs)


def is_original(output: Path, layout: Layout) -> bool:
    """Whether a job wrote `output` at this path, as opposed to the user copying it there."""
    record = read_record(output)
    return record is not None and layout.root / record.output == output


def get_imported_versions() -> Versions:
    """Return the versions of Python, this package, and the `LIBRARIES` that are imported."""
    versions = {"lexicortex": version("lexicortex"), "Python": platform.python_version()}
    versions |= {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {name: [str(number)] for name, number in versions.items()}


def merge_versions(sources: Iterable[Versions]) -> Versions:
    """Return every version of each package that occurs in `sources`."""
    merged: Versions = {}
    for versions in sources:
        for name, numbers in versions.items():
            merged[name] = sorted({*merged.get(name, []), *numbers})
    return merged
