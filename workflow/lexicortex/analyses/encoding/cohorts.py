"""The data that the analysis steps take, whether it comes from arrays or from a study's files."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from lexicortex.arrays import Bools, Ints
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import Region, Responses


class Participant(Protocol):
    """One participant's responses."""

    @property
    def regions(self) -> Mapping[str, Region]:
        """The selected voxels in the cohort's folds. A region that cannot be scored has none."""

    def select_regions(self, folds: Sequence[Fold]) -> Mapping[str, Region]:
        """Select the voxels of the same regions in other `folds`."""

    def open_trials(self) -> AbstractContextManager[tuple[Responses, Bools]]:
        """Open the responses (stimulus_count, repeat_count, voxel_count) and their trial mask."""


@dataclass(frozen=True)
class Cohort:
    """Participants who saw the same stimuli, and so share their folds and operators."""

    stimuli: list[str]
    """The ids of those stimuli."""
    design: Design
    group_labels: Ints
    """The permutation group of every stimulus in the study, including those not presented."""
    participants: Mapping[str, Participant]

    @property
    def presented_group_labels(self) -> Ints:
        """The entries of `group_labels` for `stimuli`."""
        return self.group_labels[self.design.seen]
