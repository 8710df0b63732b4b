"""The intermediate files of a voxelwise analysis: standardized responses, and fit results."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import h5py
import numpy as np

from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.analyses.voxelwise.story import StoryRun
from lexicortex.analyses.voxelwise.targets import Responses
from lexicortex.arrays import Floats, Ints
from lexicortex.io import hdf5
from lexicortex.recordings.geometry import Geometry

RESULT_KEYS = {field.name: field.name for field in fields(FitResult)[2:]} | {
    "null_channel_indices": "sampled"
}
"""The dataset that stores each array field of a `FitResult`."""


@dataclass(frozen=True)
class Participant:
    """The metadata of a participant's standardized responses."""

    name: str
    geometry: Geometry
    """The usable channels."""
    channel_indices: Ints
    """Their indices among the stored channels."""
    regions: dict[str, Ints]
    stimulus_ids: tuple[str, ...]
    """The stimuli, for betas."""
    runs: tuple[StoryRun, ...]
    """The runs, for stories."""
    simulated: bool
    notes: list[str]

    @property
    def row_count(self) -> int:
        return len(self.stimulus_ids) + sum(run.volume_count for run in self.runs)

    def save(self, group: h5py.Group) -> None:
        """Write to `group`, whose `values` has a (channel_count, row_count) dataset per run."""
        runs = [astuple(run) for run in self.runs]
        sizes = {name: len(members) for name, members in self.regions.items()}
        hdf5.store_json(
            group, "about", [self.name, sizes, self.stimulus_ids, runs, self.simulated, self.notes]
        )
        group["kept"], group["members"] = (
            self.channel_indices,
            np.concatenate(list(self.regions.values())),
        )
        self.geometry.save(group.create_group("geometry"))

    @classmethod
    def load(cls, group: h5py.Group) -> Participant:
        name, sizes, stimulus_ids, run_fields, simulated, notes = hdf5.load_json(group, "about")
        members = np.split(group["members"][()], np.cumsum(list(sizes.values()))[:-1])
        runs = tuple(
            StoryRun(tuple(words), tuple(onsets), *rest) for words, onsets, *rest in run_fields
        )
        geometry, regions = Geometry.load(group["geometry"]), dict(zip(sizes, members, strict=True))
        return cls(
            name, geometry, group["kept"][()], regions, tuple(stimulus_ids), runs, simulated, notes
        )


def load_participants(paths: Iterable[Path]) -> Iterator[tuple[Participant, Responses]]:
    """Yield each participant of the files `paths`, with a lazy reader of the responses."""
    for path in paths:
        with hdf5.open_file(path) as file:
            for group in _list_children(file):
                participant = Participant.load(group)
                parts = [
                    (part.id.get_offset(), part.shape) for part in _list_children(group["values"])
                ]
                reader = _ChannelReader(path, parts, participant.channel_indices)
                yield (
                    participant,
                    Responses(reader, participant.geometry.index, participant.regions),
                )


@dataclass(frozen=True)
class _ChannelReader:
    """Memory-maps the datasets, since h5py is slow at scattered rows and holds a global lock."""

    path: Path
    parts: list[tuple[int, tuple[int, int]]]
    channel_indices: Ints

    def __call__(self, channels: Ints) -> Floats:
        stored = (np.memmap(self.path, np.float32, "r", *part) for part in self.parts)
        return np.hstack([np.asarray(values)[self.channel_indices[channels]] for values in stored])


def save_result(file: h5py.File, model: str, participant: str, result: FitResult) -> None:
    """Append a participant's result for `model` to `file`."""
    group = file.create_group(str(len(file)))
    hdf5.store_json(group, "whose", [model, participant])
    hdf5.store_json(group, "names", [list(result.maps), list(result.means)])
    group["maps"] = np.array(list(result.maps.values()), np.float32)
    group["means"] = np.array(list(result.means.values()))
    for field_name, key in RESULT_KEYS.items():
        group[key] = getattr(result, field_name)


def load_results(paths: Iterable[Path]) -> Iterator[tuple[str, dict[str, FitResult]]]:
    """Yield each model with its results by participant. A set's members recur, with their gains."""
    for path in paths:
        with hdf5.open_file(path) as file:
            groups: dict[tuple[str, str], dict[str, h5py.Group]] = {}
            for group in _list_children(file):
                model, participant = hdf5.load_json(group, "whose")
                groups.setdefault((model, group["names"][()]), {})[participant] = group
            for (model, _), participant_groups in groups.items():
                yield (
                    model,
                    {name: _load_result(group) for name, group in participant_groups.items()},
                )


def _load_result(group: h5py.Group) -> FitResult:
    maps, means = (
        dict(zip(names, group[key][()], strict=True))
        for key, names in zip(("maps", "means"), hdf5.load_json(group, "names"), strict=True)
    )
    return FitResult(maps, means, **{name: group[key][()] for name, key in RESULT_KEYS.items()})


def _list_children(group: h5py.Group) -> list[h5py.Group]:
    return [group[str(index)] for index in range(len(group))]
