"""The HDF5 file with one model's predictions for one or more participants."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from lexicortex.analyses.mlp.results import LabelledScores, Predictions
from lexicortex.arrays import Floats
from lexicortex.io import hdf5
from lexicortex.recordings.selection import Selection

OBSERVED = "_observed"
"""The layer name of the observed images, which is not a valid model name."""


@dataclass(frozen=True)
class ParticipantMetadata:
    participant: str
    stimuli: list[str]
    regions: list[str]
    notes: list[str]
    is_simulated: bool


@contextmanager
def create_prediction_file(
    path: Path, layer_names: list[str], participant_keys: Sequence[str]
) -> Iterator[list[h5py.Group]]:
    """Create the file `path`, and yield an empty group for each of `participant_keys`."""
    with hdf5.create_file(path) as file:
        hdf5.store_json(file, "layers", layer_names)
        yield [file.create_group(f"participants/{key}") for key in participant_keys]


def save_metadata(group: h5py.Group, selection: Selection) -> None:
    """Write the `ParticipantMetadata` of `selection` to the participant's `group`."""
    values = selection.participant, selection.stimuli, list(selection.regions), selection.notes
    hdf5.store_json(group, "about", [*values, selection.simulated])


def save_predictions(
    group: h5py.Group, layer: str, region_index: int, predictions: Predictions, null: Floats
) -> None:
    """Write one layer and region to the participant's `group`. See `LabelledScores.null`."""
    group.create_group(f"layers/{layer}/{region_index}").update(
        images=predictions.predicted,
        scores=predictions.scores,
        epochs=predictions.epochs,
        null=null,
    )
    if (name := f"layers/{OBSERVED}/{region_index}/images") not in group:
        group[name] = predictions.observed


def load_scores(
    paths: Sequence[Path],
) -> Iterator[tuple[ParticipantMetadata, list[LabelledScores]]]:
    """Yield the scores of every layer and region, for each participant of each file."""
    for path in paths:
        with hdf5.open_file(path) as file:
            for group in file["participants"].values():
                metadata = ParticipantMetadata(*hdf5.load_json(group, "about"))
                results = [
                    _read_scores(metadata, region, layer, group.get(f"layers/{layer}/{index}"))
                    for layer in hdf5.load_json(file, "layers")
                    for index, region in enumerate(metadata.regions)
                ]
                yield metadata, results


def has_simulated_data(paths: Sequence[Path]) -> bool:
    """Return whether any participant in the files `paths` is simulated."""
    return any(metadata.is_simulated for metadata, _ in load_scores(paths))


def index_prediction_files(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Return the `paths` that contain each participant, by participant key."""
    participant_paths: dict[str, list[Path]] = {}
    for path in paths:
        with hdf5.open_file(path) as file:
            for key in file["participants"]:
                participant_paths.setdefault(key, []).append(path)
    return participant_paths


def load_images(
    paths: Sequence[Path], participant_key: str, rows: slice | int = slice(None)
) -> Iterator[tuple[str, Floats]]:
    """Yield a participant's observed images and each layer's predictions, with the layer's name.

    Args:
        paths: The participant's file for each model.
        participant_key: The participant's id as it appears in file names.
        rows: The stimuli to read. The last axis concatenates the scorable regions' voxels.
    """
    for index, path in enumerate(paths):
        with hdf5.open_file(path) as file:
            for layer in [OBSERVED] * (index == 0) + hdf5.load_json(file, "layers"):
                if regions := file.get(f"participants/{participant_key}/layers/{layer}"):
                    parts = [regions[name]["images"][rows] for name in sorted(regions, key=int)]
                    yield layer, np.concatenate(parts, axis=-1)


def _read_scores(
    metadata: ParticipantMetadata, region: str, layer: str, group: h5py.Group | None
) -> LabelledScores:
    labels = metadata.participant, region, layer, metadata.stimuli
    if group is None:
        empty = Predictions.create_empty(len(metadata.stimuli), 0, 0)
        return LabelledScores(*labels, empty.scores, empty.epochs, np.empty((0, 2, 2)))
    return LabelledScores(*labels, *(group[name][()] for name in ("scores", "epochs", "null")))
