"""Aligns the channels of a participant's files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.errors import InputError, format_list
from lexicortex.recordings.geometry import UNNAMED_SURFACE, Geometry, Grid
from lexicortex.recordings.maps import read_mask_indices
from lexicortex.recordings.source import Source
from lexicortex.sheets.cells import find_duplicates
from lexicortex.sheets.recordings import Recording


@dataclass(frozen=True)
class Channels:
    """The grid indices that all `sources`, which share one grid, and all their masks contain."""

    grid: Grid
    grid_indices: Ints
    sources: list[Source]
    notes: list[str]


def intersect_channels(sources: list[Source], rows: list[Recording]) -> Channels:
    """Intersect the channels of `sources` and the masks of their sheet `rows`."""
    sources = [_align_source(source, sources[0]) for source in sources]
    grid = replace(sources[0].grid, space=_get_common_space(sources))
    index_sets = [
        np.sort(source.grid_indices) for source in sources if source.grid_indices is not None
    ]
    notes = []
    masks = {row.mask: row.space for row in rows if row.mask}
    for mask, stated_space in masks.items():
        # The row's `space` also applies to its mask, and overrides the mask's header.
        grid_indices, mask_notes = read_mask_indices(
            mask, replace(grid, space=None) if stated_space else grid
        )
        index_sets.append(grid_indices)
        notes += mask_notes
    if not index_sets:
        return Channels(grid, np.arange(grid.size), sources, notes)
    grid_indices = reduce(lambda a, b: np.intersect1d(a, b, assume_unique=True), index_sets)
    if not len(grid_indices):
        raise InputError(
            f"{sources[0].path}: no voxel lies in all of this participant's files and masks."
        )
    if len(masks) > 1 or len(grid_indices) < min(map(len, index_sets)):
        notes.append(f"Kept the {len(grid_indices):,} channels that all files and masks share.")
    return Channels(grid, grid_indices, sources, notes)


def group_by_surface(sources: Sequence[Source]) -> list[list[int]]:
    """Return the indices of the `sources` of each hemisphere, or one group of all indices.

    Files of different hemispheres contain different channels, not additional trials or runs.
    """
    indices_by_parts: dict[tuple[str, ...], list[int]] = {}
    for index, source in enumerate(sources):
        indices_by_parts.setdefault(tuple(source.grid.parts), []).append(index)
    names = [name for parts in indices_by_parts for name in parts]
    if () in indices_by_parts or UNNAMED_SURFACE in names or len(set(names)) < len(names):
        return [list(range(len(sources)))]
    return [indices_by_parts[parts] for parts in sorted(indices_by_parts)]


def join_channels(groups: list[Channels]) -> Geometry:
    """Return the geometry of one group, or of the concatenated surfaces of several `groups`."""
    first_grid = groups[0].grid
    if len(groups) == 1:
        grid_indices = groups[0].grid_indices
        return Geometry(
            first_grid.shape,
            grid_indices,
            first_grid.affine,
            first_grid.space,
            first_grid.parts,
            first_grid.names,
        )
    parts = {name: size for group in groups for name, size in group.grid.parts.items()}
    starts = np.cumsum([0, *(group.grid.size for group in groups)])
    index = np.concatenate(
        [group.grid_indices + start for group, start in zip(groups, starts, strict=False)]
    )
    space = _get_common_space([source for group in groups for source in group.sources])
    return Geometry((int(starts[-1]),), index, None, space, parts)


def _align_source(source: Source, first: Source) -> Source:
    """Map a table's columns to the order of `first`. Any other source must be on its grid."""
    if source.grid.matches(first.grid):
        return source
    names, expected_names = source.grid.names, first.grid.names
    if names is None or expected_names is None:
        advice = "A participant's files must share one grid: resample them."
        if source.grid.parts or first.grid.parts:
            advice = (
                "A participant's surfaces must share one mesh, and each file of one hemisphere "
                "must name it (hemi-L, lh)."
            )
        raise InputError(
            f"{source.path} has {source.grid}, but {first.path} has {first.grid}. {advice}"
        )
    if (
        unmatched_names := sorted(set(names) ^ set(expected_names))
        or find_duplicates(names)
        or find_duplicates(expected_names)
    ):
        raise InputError(
            f"{source.path} and {first.path} must name the same channels, each once, since they "
            f"belong to one participant. These do not pair up: {format_list(unmatched_names)}."
        )
    column_indices = {name: index for index, name in enumerate(expected_names)}
    return replace(source, grid_indices=np.array([column_indices[name] for name in names]))


def _get_common_space(sources: list[Source]) -> str | None:
    """Return the anatomical space that all `sources` with a stated space share."""
    path_by_space = {source.grid.space: source.path for source in sources if source.grid.space}
    if len(path_by_space) > 1:
        files = " and ".join(f"{path} is in {space} space" for space, path in path_by_space.items())
        raise InputError(
            f"{files}. A participant's files must share one. If a header is wrong, state the "
            "true 'space' in each row of the sheet that lists them."
        )
    return next(iter(path_by_space), None)
