"""Permutations of the rows, and the channels that are refitted under each.

Permuting the responses is equivalent to permuting the features and their folds inversely. So a
permuted channel is one more column for the ridge operators of the unpermuted channels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.cross_validation.permutations import draw_permutation

MIN_SAMPLE_SIZE = 200
VOXELS_PER_SAMPLE = 250
MIN_REGION_SAMPLE_SIZE = 5


@dataclass(frozen=True)
class Columns:
    """A participant's columns to fit: every channel unpermuted, then the permuted ones."""

    permutation_indices: Ints
    """Shape (column_count,): each column's permutation, counted from 1, or 0 for none."""
    channel_indices: Ints
    pool_indices: Ints
    """Shape (permutation_count, sample_size): the columns that sample all the channels."""
    regions: dict[str, Ints]
    """The same for each region."""


def draw_group_permutations(group_labels: Ints, permutation_count: int, seed: int) -> Ints:
    """Return shape (permutation_count, stimulus_count): the permutations that all kinds use."""
    permutations = [
        draw_permutation(seed, index, len(group_labels), group_labels)
        for index in range(permutation_count)
    ]
    return np.array(permutations, int).reshape(permutation_count, len(group_labels))


def draw_circular_shifts(
    runs: Sequence[tuple[int, range, int, int]], shift_count: int, seed: int
) -> Ints:
    """Return shape (shift_count, volume_count): circular shifts of the concatenated runs.

    Shifts stay inside their run, and are evenly spaced over it. Runs of one story are shifted
    equally, whatever other runs there are.

    Args:
        runs: For each run, its volume count, the volumes to shift, the minimum shift and story id.
        shift_count: The maximum. There are fewer if even the longest run has fewer shifts.
        seed: Seeds the order of the shifts.
    """
    run_offsets = []
    for _, shifted_range, margin, story_id in runs:
        min_offset = min(margin, len(shifted_range) // 4)
        max_offset = len(shifted_range) - max(min_offset, 1)
        offsets = (
            np.linspace(min_offset, max_offset, min(shift_count, max_offset - min_offset + 1))
            .round()
            .astype(int)
        )
        run_offsets.append(np.random.default_rng([seed, story_id]).permutation(offsets))
    shift_count = max(map(len, run_offsets))
    parts, start = [], 0
    for (volume_count, shifted_range, *_), offsets in zip(runs, run_offsets, strict=True):
        part = np.tile(np.arange(volume_count), (shift_count, 1))
        rotated = (np.arange(len(shifted_range)) + np.resize(offsets, shift_count)[:, None]) % len(
            shifted_range
        )
        part[:, shifted_range] = shifted_range.start + rotated
        parts.append(start + part)
        start += volume_count
    return np.hstack(parts)


def get_default_sample_size(channel_count: int) -> int:
    """The sample grows with `channel_count`, because FDR then needs smaller p-values."""
    return max(MIN_SAMPLE_SIZE, channel_count // VOXELS_PER_SAMPLE)


def sample_columns(
    voxel_indices: Ints,
    regions: Mapping[str, Ints],
    permutation_count: int,
    sample_size: int | None,
    seed: int,
) -> Columns:
    """Draw a sample of the channels, and of each region, for each permutation.

    The draw depends on `voxel_indices`, so participants who share a grid sample the same voxels,
    and their mean has a null distribution too.

    Args:
        voxel_indices: Shape (channel_count,): each channel's index in its grid.
        regions: The channel indices of each region.
        permutation_count: The number of samples.
        sample_size: The channels in each sample. None selects the default.
        seed: Seeds the samples.
    """
    channel_count = len(voxel_indices)
    sample_size = sample_size or get_default_sample_size(channel_count)
    random_keys = np.random.default_rng([seed, 0, 2]).random(int(voxel_indices.max()) + 1)[
        voxel_indices
    ]

    def draw_sample(members: Ints, size: int) -> Ints:
        ranked = members[np.argsort(random_keys[members])]
        # Multiples of the golden ratio are evenly spaced for any permutation count.
        starts = np.searchsorted(
            random_keys[ranked], np.arange(permutation_count) * 0.6180339887498949 % 1
        )
        positions = (starts[:, None] + np.arange(min(size, len(ranked)))) % max(len(ranked), 1)
        return np.arange(1, permutation_count + 1)[:, None] * channel_count + np.sort(
            ranked[positions], axis=1
        )

    region_sample_size = min(
        sample_size, max(MIN_REGION_SAMPLE_SIZE, 2 * sample_size // max(len(regions), 1))
    )
    pool_keys = draw_sample(np.arange(channel_count), sample_size)
    region_keys = {
        name: draw_sample(members, region_sample_size) for name, members in regions.items()
    }
    keys = np.unique(
        np.concatenate([np.arange(channel_count), pool_keys, *region_keys.values()], axis=None)
    )
    region_columns: dict[str, Ints] = {
        name: np.searchsorted(keys, sample_keys) for name, sample_keys in region_keys.items()
    }
    return Columns(
        keys // channel_count,
        keys % channel_count,
        np.searchsorted(keys, pool_keys),
        region_columns,
    )
