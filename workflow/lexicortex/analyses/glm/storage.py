"""The HDF5 file with a participant's contrasts, which the group tests read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lexicortex.analyses.glm.results import Contrasts
from lexicortex.io import hdf5
from lexicortex.recordings.geometry import Geometry


@dataclass(frozen=True)
class ParticipantFit:
    contrasts: Contrasts
    geometry: Geometry
    is_simulated: bool
    notes: list[str]

    def save(self, path: Path) -> None:
        contrasts = self.contrasts
        with hdf5.create_file(path) as file:
            file["values"] = np.array([contrasts.effects, contrasts.t, contrasts.p], np.float32)
            file["surrogates"] = contrasts.surrogates.astype(np.float32, copy=False)
            file["surrogate_covariance"] = contrasts.surrogate_covariance
            self.geometry.save(file.create_group("geometry"))
            metadata = [contrasts.names, self.is_simulated, self.notes, contrasts.timelines]
            hdf5.store_json(file, "about", metadata)

    @classmethod
    @contextmanager
    def open(cls, path: Path) -> Iterator[ParticipantFit]:
        """Read all but the surrogates, which are large, and are read on demand while it is open."""
        with hdf5.open_file(path) as file:
            names, is_simulated, notes, timelines = hdf5.load_json(file, "about")
            effects, t, p = file["values"][()]
            covariance = file["surrogate_covariance"][()]
            contrasts = Contrasts(names, effects, t, p, file["surrogates"], covariance, timelines)
            yield cls(contrasts, Geometry.load(file["geometry"]), is_simulated, notes)


@contextmanager
def open_fits(
    participant_ids: Sequence[str], paths: Sequence[Path]
) -> Iterator[dict[str, ParticipantFit]]:
    """Open one of the `paths` for each participant, and yield the fits by participant id."""
    with ExitStack() as stack:
        fits = (stack.enter_context(ParticipantFit.open(path)) for path in paths)
        yield dict(zip(participant_ids, fits, strict=True))
