"""Read and write the intermediate files of an encoding analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from itertools import accumulate, batched, chain, pairwise
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING

import h5py
import numpy as np

from lexicortex.analyses.encoding.cohorts import Cohort
from lexicortex.analyses.encoding.results import Scores, merge_scores
from lexicortex.arrays import Bools, Floats
from lexicortex.cross_validation.design import make_design, read_group_labels
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import Region, Responses, select_voxels
from lexicortex.errors import InputError
from lexicortex.features.storage import expand_references, list_layers, load_layer
from lexicortex.io import hdf5
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.split import Split

if TYPE_CHECKING:
    from lexicortex.recordings.store import Store

type FoldShapes = Sequence[Sequence[tuple[int, ...]]]
"""For each fold, the shapes of its arrays."""


class StoredParticipant:
    """A `Participant` of a study.

    Args:
        selection: The participant's selected voxels.
        store_path: Their store, which `select_regions` and `open_trials` read.
        voxel_limit: How many voxels of a region `select_regions` selects, or None for all.
    """

    def __init__(
        self, selection: Selection, store_path: Path | None, voxel_limit: int | None
    ) -> None:
        self.selection, self._store_path, self._voxel_limit = selection, store_path, voxel_limit
        self.regions = {
            name: Region(region.used, region.chosen, region.patterns)
            for name, region in selection.regions.items()
        }

    def select_regions(self, folds: Sequence[Fold]) -> dict[str, Region]:
        with self._open_store() as store:
            finite_channels = {
                name: region.channels[store.finite[region.channels]]
                for name, region in self.selection.regions.items()
            }
            try:
                regions, _ = select_voxels(
                    store.responses, store.present, finite_channels, folds, self._voxel_limit
                )
            except InputError as error:
                participant_id = self.selection.participant
                raise InputError(f"Participant {participant_id!r}, for '2v2': {error}") from None
        return regions

    @contextmanager
    def open_trials(self) -> Iterator[tuple[Responses, Bools]]:
        with self._open_store() as store:
            yield store.responses, store.present

    def _open_store(self) -> AbstractContextManager[Store]:
        from lexicortex.recordings.store import open_store  # slow to import, and seldom used

        assert self._store_path is not None
        return open_store(self._store_path)


def load_participants(
    selection_paths: Sequence[Path],
    store_paths: Sequence[Path] = (),
    voxel_limit: int | None = None,
) -> list[StoredParticipant]:
    """Load each selection. `store_paths` is empty, or has the same participants' stores."""
    return [
        StoredParticipant(
            Selection.load(path), store_paths[i] if store_paths else None, voxel_limit
        )
        for i, path in enumerate(selection_paths)
    ]


def group_cohorts(
    participants: Iterable[StoredParticipant], stimuli: Stimuli, split: Split, seed: int
) -> list[Cohort]:
    """Group `participants` by the stimuli that they saw, and make each group's folds."""
    cohort_members: dict[tuple[str, ...], dict[str, StoredParticipant]] = {}
    for participant in participants:
        selection = participant.selection
        cohort_members.setdefault(tuple(selection.stimuli), {})[selection.participant] = participant
    group_labels = read_group_labels(stimuli, split)
    return [
        Cohort(list(ids), make_design(stimuli, split, seed, ids), group_labels, members)
        for ids, members in cohort_members.items()
    ]


def load_referenced_layers(paths: Sequence[Path], references: Sequence[str]) -> dict[str, Floats]:
    """Load the layers that `references` stand for, from the models' features files `paths`."""
    names = expand_references(references, list_layers(paths))
    return {name: load_layer(paths, name) for name in names}


def _compute_fold_offsets(shapes: FoldShapes) -> list[int]:
    return np.cumsum([0, *(sum(map(prod, fold_shapes)) for fold_shapes in shapes)]).tolist()


def write_fold_arrays(
    path: Path, shapes: FoldShapes, series: Iterable[tuple[object, Iterable[Sequence[Floats]]]]
) -> None:
    """Write `series`: pairs of a JSON name and each fold's arrays. Each is one flat dataset."""
    offsets = _compute_fold_offsets(shapes)
    names: list[object] = []
    with hdf5.create_file(path) as file:
        for name, fold_arrays in series:
            dataset = file.create_dataset(str(len(names)), (offsets[-1],), np.float64)
            names.append(name)
            for index, arrays in enumerate(fold_arrays):
                dataset[offsets[index] : offsets[index + 1]] = np.concatenate(arrays, axis=None)
        hdf5.store_json(file, "names", names)


class FoldArrayReader:
    """Reads the series in files of `write_fold_arrays`, one fold at a time."""

    def __init__(self, files: Sequence[h5py.File], shapes: FoldShapes) -> None:
        self.names = [name for file in files for name in hdf5.load_json(file, "names")]
        self._datasets = [file[str(index)] for file in files for index in range(len(file) - 1)]
        self._shapes, self._offsets = shapes, _compute_fold_offsets(shapes)

    def read_fold(self, series_indices: Sequence[int], fold_index: int) -> list[Floats]:
        """Return a fold's arrays, each with a new first axis for `series_indices`."""
        shapes = self._shapes[fold_index]
        arrays: list[Floats] = [np.empty((len(series_indices), *shape)) for shape in shapes]
        bounds = list(pairwise(accumulate(map(prod, shapes), initial=0)))
        fold_slice = slice(self._offsets[fold_index], self._offsets[fold_index + 1])
        for row_index, series_index in enumerate(series_indices):
            values = self._datasets[series_index][fold_slice]
            for array, (start, stop) in zip(arrays, bounds, strict=True):
                array[row_index].reshape(-1)[:] = values[start:stop]
        return arrays


@contextmanager
def open_fold_arrays(paths: Iterable[Path], shapes: FoldShapes) -> Iterator[FoldArrayReader]:
    """Open files that `write_fold_arrays` wrote with the same `shapes`."""
    with ExitStack() as stack:
        yield FoldArrayReader([stack.enter_context(hdf5.open_file(path)) for path in paths], shapes)


def save_scores(path: Path, scores: Scores, notes: list[str]) -> None:
    """Save one participant's scores from one job, with the notes on them."""
    with hdf5.create_file(path) as file:
        hdf5.store_json(file, "about", [scores.regions, scores.rows, scores.stimuli, notes])
        file["values"], file["penalties"] = scores.values, scores.penalties


def save_participant_scores(
    paths: Sequence[Path],
    participants: Sequence[StoredParticipant],
    scores: Mapping[str, Scores],
    notes: Sequence[str] = (),
) -> None:
    """Save the `scores` of `participants` to `paths`, with their selections' notes and `notes`."""
    for path, participant in zip(paths, participants, strict=True):
        selection = participant.selection
        save_scores(path, scores[selection.participant], [*selection.notes, *notes])


def load_scores(path: Path) -> tuple[Scores, list[str]]:
    """Load what `save_scores` wrote."""
    with hdf5.open_file(path) as file:
        regions, rows, stimuli, notes = hdf5.load_json(file, "about")
        rows = [tuple(row) for row in rows]
        return Scores(regions, rows, stimuli, file["values"][()], file["penalties"][()]), notes


def load_participant_scores(
    paths: Sequence[Path], participant_ids: Sequence[str]
) -> tuple[dict[str, Scores], dict[str, list[str]]]:
    """Return each participant's merged scores and notes.

    `paths` has the same number of consecutive files for each participant. The first of them gives
    the selected penalties.
    """
    scores, notes = {}, {}
    path_batches = batched(paths, len(paths) // len(participant_ids), strict=True)
    for participant_id, batch in zip(participant_ids, path_batches, strict=True):
        job_scores, job_notes = zip(*map(load_scores, batch), strict=True)
        scores[participant_id], notes[participant_id] = (
            merge_scores(job_scores),
            list(chain(*job_notes)),
        )
    return scores, notes


def save_nulls(path: Path, nulls: Mapping[str, Mapping[tuple[str, str], Floats]]) -> None:
    """Save a block of permutations: by model and (participant, region), (permutation_count, 3)."""
    with hdf5.create_file(path) as file:
        hdf5.store_json(file, "keys", [[model, *key] for model in nulls for key in nulls[model]])
        file["values"] = np.array([null for model in nulls.values() for null in model.values()])


def load_nulls(paths: Iterable[Path]) -> dict[str, dict[tuple[str, str], Floats]]:
    """Concatenate each model's blocks of permutations, in the order of `paths`."""
    nulls: dict[str, dict[tuple[str, str], Floats]] = {}
    for path in paths:
        with hdf5.open_file(path) as file:
            keys, values = hdf5.load_json(file, "keys"), file["values"][()]
        for (model, participant, region), block in zip(keys, values, strict=True):
            previous_blocks = nulls.setdefault(model, {}).get((participant, region), block[:0])
            nulls[model][participant, region] = np.concatenate([previous_blocks, block])
    return nulls
