"""The intermediate files of a word-timing analysis: one subject's fits, and their decoding."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import h5py

from lexicortex.analyses.word_timing.results import MODELS, Decoded, Subject
from lexicortex.analyses.word_timing.ridge import WordFit
from lexicortex.execution.progress import log_progress
from lexicortex.io import hdf5
from lexicortex.recordings.geometry import Geometry

JSON_FIELDS = ("participant", "condition", "tr", "sessions", "words")
DATASET_NAMES = {"word_count": "words", "word_counts": "words", "degrees_of_freedom": "freedom"}
"""The HDF5 names that differ from those of their fields."""


@dataclass(frozen=True)
class SubjectRecord:
    """What both files hold. In the file of fits, `subject.decoded` is empty."""

    subject: Subject
    geometry: Geometry
    is_simulated: bool
    notes: list[str]

    def save(self, file: h5py.File) -> None:
        subject = self.subject
        metadata = [getattr(subject, name) for name in JSON_FIELDS]
        others = list(subject.decoded), self.is_simulated, self.notes
        hdf5.store_json(file, "about", [metadata, *others])
        file["occurrences"], file["together"] = subject.occurrences, subject.cooccurrences
        self.geometry.save(file.create_group("geometry"))
        for factor, decoded in subject.decoded.items():
            _save_fields(file.create_group(f"decoded/{factor}"), decoded)

    @classmethod
    def load(cls, path: Path) -> SubjectRecord:
        with hdf5.open_file(path) as file:
            metadata, factors, is_simulated, notes = hdf5.load_json(file, "about")
            subject = Subject(
                **dict(zip(JSON_FIELDS, metadata, strict=True)),
                occurrences=file["occurrences"][()],
                cooccurrences=file["together"][()],
                decoded={k: _load_fields(file[f"decoded/{k}"], Decoded) for k in factors},
            )
            geometry = Geometry.load(file["geometry"])
            return cls(subject, geometry, is_simulated, notes)


def save_session_fits(
    file: h5py.File, session_index: int, fits: Mapping[int, Sequence[WordFit]]
) -> None:
    """Add one session's `fits`, a result of `fit_session`, to `file`."""
    for factor, pair in fits.items():
        for model, fit in zip(MODELS, pair, strict=True):
            _save_fields(file.create_group(f"fits/{factor}/{session_index}/{model}"), fit)


def iterate_factors(path: Path) -> Iterator[int]:
    """Yield the downsampling factors in the file of fits at `path`, and log the progress."""
    with hdf5.open_file(path) as file:
        factors = sorted(map(int, file["fits"]))
    return log_progress(factors, len(factors), "TRs")


def load_fits(path: Path, factor: int) -> list[list[WordFit]]:
    """Return each session's static and dynamic fit at the downsampling `factor`."""
    with hdf5.open_file(path) as file:
        group = file[f"fits/{factor}"]
        return [
            [_load_fields(group[f"{index}/{model}"], WordFit) for model in MODELS]
            for index in range(len(group))
        ]


def _save_fields(group: h5py.Group, record: WordFit | Decoded) -> None:
    for name, value in vars(record).items():
        group[DATASET_NAMES.get(name, name)] = value


def _load_fields[Record: (WordFit, Decoded)](group: h5py.Group, cls: type[Record]) -> Record:
    return cls(*(group[DATASET_NAMES.get(field.name, field.name)][()] for field in fields(cls)))
