"""The responses to predict, in blocks of columns so that memory use is bounded."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy.sparse import csc_array

from lexicortex.analyses.voxelwise.permutations import Columns, sample_columns
from lexicortex.arrays import Bools, Floats, Ints

BLOCK_SIZE = 1024
MAX_CACHED_VALUES = 2**26
"""Up to this many values, the blocks are built once and cached."""


@dataclass(frozen=True)
class Responses:
    """A participant's usable channels."""

    read_channels: Callable[[Ints], Floats]
    """Maps channel indices to float32 z-scores of shape (channel_count, row_count)."""
    voxel_indices: Ints
    """Shape (channel_count,): each channel's index in its grid."""
    regions: Mapping[str, Ints]


def standardize_responses(values: Floats) -> tuple[Floats, Bools]:
    """Z-score each column of `values`, of shape (row_count, channel_count).

    Returns:
        The z-scores, of shape (channel_count, row_count), and a mask of the channels that are
        finite and not constant.
    """
    is_finite = np.isfinite(values).all(axis=0)
    scores = np.array(values.T, np.float64, order="C")
    scores[~is_finite] = 0
    mean = scores.mean(axis=1, keepdims=True)
    scores -= mean
    deviation = np.sqrt(np.einsum("cr,cr->c", scores, scores) / len(values))
    is_usable = deviation > 1e-12 * np.abs(mean[:, 0])
    scores /= np.where(is_usable, deviation, 1)[:, None]
    return scores.astype(np.float32), is_usable


@dataclass(frozen=True)
class RegionWeights:
    """The matrices that average a block's columns over one participant's regions."""

    regions: slice
    """The participant's regions, among those of all the participants."""
    unpermuted: csc_array
    """Shape (region_count, the block's number of unpermuted columns), which come first."""
    permuted: csc_array
    """Shape (region_count, column_count). It averages over the permutations, too."""


def build_mean_matrix(index_sets: Collection[Ints], column_count: int) -> csc_array:
    """Return the matrix of shape (len(index_sets), column_count) that averages over each set."""
    sizes = np.array([indices.size for indices in index_sets])
    rows = np.repeat(np.arange(len(sizes)), sizes)
    entries = 1 / sizes[rows], (rows, np.concatenate(list(index_sets), axis=None))
    return csc_array(entries, shape=(len(sizes), column_count), dtype=np.float32)


class Targets:
    """The columns of all the participants who share a design, side by side."""

    def __init__(
        self,
        participants: Sequence[Responses],
        permutations: Ints,
        sample_size: int | None,
        seed: int,
    ) -> None:
        """`permutations` has shape (permutation_count, row_count). See `sample_columns`."""
        self.participants = participants
        self.columns: list[Columns] = [
            sample_columns(
                participant.voxel_indices, participant.regions, len(permutations), sample_size, seed
            )
            for participant in participants
        ]
        ends = [0, *accumulate(len(columns.permutation_indices) for columns in self.columns)]
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        self.column_count = ends[-1]
        ends = [0, *accumulate(len(responses.regions) for responses in participants)]
        self.region_spans = [slice(start, end) for start, end in pairwise(ends)]
        self.block_weights = list(self._build_block_weights())
        self._permutations = np.vstack([np.arange(permutations.shape[1]), permutations])
        is_small = self.column_count * permutations.shape[1] <= MAX_CACHED_VALUES
        self._cached_blocks = list(self._build_blocks()) if is_small else None

    def iterate_blocks(self) -> Iterator[tuple[slice, Floats]]:
        """Yield each block's slice of all the columns, and its values (row_count, column_count)."""
        return iter(self._cached_blocks or self._build_blocks())

    def _build_block_weights(self) -> Iterator[RegionWeights]:
        for responses, columns, regions in zip(
            self.participants, self.columns, self.region_spans, strict=True
        ):
            unpermuted = build_mean_matrix(responses.regions.values(), len(responses.voxel_indices))
            permuted = build_mean_matrix(columns.regions.values(), len(columns.permutation_indices))
            for start in range(0, len(columns.permutation_indices), BLOCK_SIZE):
                block = slice(start, start + BLOCK_SIZE)
                yield RegionWeights(regions, unpermuted[:, block], permuted[:, block])

    def _build_blocks(self) -> Iterator[tuple[slice, Floats]]:
        for responses, columns, span in zip(
            self.participants, self.columns, self.spans, strict=True
        ):
            for start in range(0, len(columns.permutation_indices), BLOCK_SIZE):
                permutation_indices = columns.permutation_indices[start : start + BLOCK_SIZE]
                values = responses.read_channels(
                    columns.channel_indices[start : start + BLOCK_SIZE]
                )
                block = np.empty(values.shape[::-1], np.float32)
                edges: list[int] = [
                    0,
                    *(np.flatnonzero(np.diff(permutation_indices)) + 1).tolist(),
                    len(permutation_indices),
                ]
                for first, last in pairwise(edges):
                    row_indices: Ints = self._permutations[int(permutation_indices[first])]
                    block[:, first:last] = values[first:last].T[row_indices]
                yield (
                    slice(span.start + start, span.start + start + len(permutation_indices)),
                    block,
                )
