"""What several participants' recordings share: their channels and their notes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from lexicortex.errors import format_list
from lexicortex.recordings.geometry import TEMPLATE_SPACES, Geometry


def merge_participant_notes(notes: dict[str, list[str]]) -> Iterator[str]:
    """Yield each distinct note once, prefixed with its participants. `notes` is by participant."""
    participants_by_note: dict[str, list[str]] = {}
    for participant, participant_notes in notes.items():
        for note in dict.fromkeys(participant_notes):
            participants_by_note.setdefault(note, []).append(participant)
    for note, participants in participants_by_note.items():
        label = (
            "Every participant"
            if len(participants) == len(notes)
            else format_list(participants, 20)
        )
        yield f"{label}: {note}"


def describe_missing_group_map(geometries: Sequence[Geometry]) -> Iterator[str]:
    """Yield a note if the participants' `geometries` allow no group map."""
    if len(geometries) > 1 and geometries[0].names is None and not find_common_geometry(geometries):
        yield (
            "There is no group map, as the participants share no template space and grid. If they "
            "do, state their 'space' in the sheet."
        )


def find_common_geometry(geometries: Sequence[Geometry]) -> Geometry | None:
    """Return the channels that all `geometries` share on one template grid or mesh, or None."""
    first, *others = geometries
    # Equal grids do not imply alignment: a scanner uses one grid for all participants.
    is_aligned = first.space != "native" if first.parts else first.space in TEMPLATE_SPACES
    has_equal_grids = all(
        other.space == first.space and other.grid.matches(first.grid) for other in others
    )
    if not (others and is_aligned and has_equal_grids and first.names is None):
        return None
    index = reduce(np.intersect1d, (geometry.index for geometry in geometries))
    return replace(first, index=index) if len(index) else None
