"""One participant's selected voxels in each region and fold, with their mean responses."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.io import hdf5
from lexicortex.recordings.geometry import Geometry


@dataclass(frozen=True)
class RegionVoxels:
    """One region's selected voxels. The field names are also the keys in the HDF5 file."""

    channels: Ints
    """All the region's channels, as indices into `Geometry.index`."""
    used: Ints
    """Shape (voxel_count,): the channels selected in any fold. Empty if the region has no score."""
    chosen: Bools
    """Shape (fold_count, voxel_count): the mask of each fold's voxels among `used`."""
    patterns: Floats
    """Shape (stimulus_count, voxel_count): the responses, averaged over repeats."""


@dataclass(frozen=True)
class Selection:
    """One participant's selected voxels in each region."""

    participant: str
    stimuli: list[str]
    """The ids of the stimuli presented to the participant, in natural order."""
    geometry: Geometry
    regions: dict[str, RegionVoxels]
    notes: list[str]
    simulated: bool

    @cached_property
    def scorable(self) -> dict[str, RegionVoxels]:
        """The regions that have selected voxels."""
        return {name: region for name, region in self.regions.items() if len(region.used)}

    def save(self, path: Path) -> None:
        """Write the selection to the HDF5 file `path`."""
        with hdf5.create_file(path) as file:
            metadata = [
                self.participant,
                self.stimuli,
                list(self.regions),
                self.notes,
                self.simulated,
            ]
            hdf5.store_json(file, "about", metadata)
            self.geometry.save(file.create_group("geometry"))
            for index, region in enumerate(self.regions.values()):
                file.create_group(str(index)).update(vars(region))

    @classmethod
    def load(cls, path: Path) -> Selection:
        """Read the selection that `save` wrote to `path`."""
        with hdf5.open_file(path) as file:
            participant, stimuli, names, notes, simulated = hdf5.load_json(file, "about")
            regions = {
                name: RegionVoxels(**{key: array[()] for key, array in file[str(index)].items()})
                for index, name in enumerate(names)
            }
            geometry = Geometry.load(file["geometry"])
        return cls(participant, stimuli, geometry, regions, notes, simulated)
