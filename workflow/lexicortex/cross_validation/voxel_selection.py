"""Select each region's voxels in each fold, by their stability on the training stimuli alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, NamedTuple, Protocol

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.splits import Fold
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress

# With fewer values, every correlation is ±1 or undefined.
MIN_VOXEL_COUNT = 3
MIN_REPEATED_COUNT = 3

CHUNK_SIZE = 2**24
"""The number of values that are read at a time."""
BLOCK_SIZE = 2**15
"""The size of a (fold_count, voxel_count) block, so that a pair's arrays fit the CPU cache."""


class Responses(Protocol):
    """An array of shape (stimulus_count, repeat_count, channel_count), in memory or on disk."""

    def __getitem__(self, key: Any, /) -> Any: ...


@dataclass(frozen=True)
class VoxelStability:
    """The mean responses and the stability of some voxels."""

    patterns: Floats
    """Shape (stimulus_count, voxel_count): the mean over repeats."""
    merit: Floats
    """Shape (fold_count, voxel_count): stability (0 if not computed), or -inf if constant."""

    def select_region(self, region: Ints, voxel_count: int | None) -> tuple[Ints, Bools]:
        """Select each fold's `voxel_count` most stable voxels among the indices `region`.

        Returns:
            The indices that some fold selects, and each fold's mask over them. There are no indices
            if any fold would have too few.
        """
        stability = self.merit[:, region]
        fold_masks = stability > -np.inf
        if voxel_count is not None and voxel_count < len(region):
            is_top = np.zeros_like(fold_masks)
            np.put_along_axis(
                is_top,
                np.argpartition(stability, -voxel_count, axis=1)[:, -voxel_count:],
                True,
                axis=1,
            )
            fold_masks &= is_top
        is_selected = fold_masks.any(axis=0) & (fold_masks.sum(axis=1).min() >= MIN_VOXEL_COUNT)
        return region[is_selected], fold_masks[:, is_selected]


def compute_voxel_stability(
    responses: Responses,
    present: Bools,
    channels: Ints,
    folds: Sequence[Fold],
    needs_stability: bool,
) -> VoxelStability:
    """Average some channels over repeats, and compute their stability in each fold.

    A fold's sums are one row of a matrix product in which held-out stimuli have weight 0. So all
    folds cost one product together, and no held-out response enters a sum.

    Args:
        responses: Shape (stimulus_count, repeat_count, channel_count).
        present: Shape (stimulus_count, repeat_count): which trials exist.
        channels: Sorted indices of finite channels.
        folds: The folds, of which only `train` is used.
        needs_stability: If false, only constant voxels are identified.
    """
    training = build_training_weights(folds, len(present))
    if (
        needs_stability
        and (repeated_count := (training @ (present.sum(axis=1) > 1)).min()) < MIN_REPEATED_COUNT
    ):
        raise InputError(
            "Choosing a number of 'voxels' needs repeats, to measure each voxel's stability, but "
            f"a fold has {repeated_count:.0f} repeated training stimuli. Use 'voxels: all'."
        )
    pairs = _RepeatPairs(training, present) if needs_stability else None
    result = VoxelStability(
        np.empty((len(present), len(channels))), np.zeros((len(folds), len(channels)))
    )
    for block, values in iterate_voxel_blocks(
        responses, present, channels, max(BLOCK_SIZE // max(training.shape), 64)
    ):
        trials = values.astype(np.float64)
        trials[~present] = 0
        mean = trials.sum(axis=1) / present.sum(axis=1, keepdims=True)
        # Sums of squares are accurate around the median, which is robust to outliers.
        median = np.partition(mean, len(mean) // 2, axis=0)[len(mean) // 2]
        stability = pairs.compute_stability(trials - median, median) if pairs else 0
        has_variance = _compute_moments(training, mean - median, median)[1] > 0
        result.patterns[:, block] = mean
        result.merit[:, block] = np.where(has_variance, stability, -np.inf)
    return result


def build_training_weights(folds: Sequence[Fold], stimulus_count: int) -> Floats:
    """Return shape (fold_count, stimulus_count): 1 for a fold's training stimuli, else 0."""
    training = np.zeros((len(folds), stimulus_count))
    for row, fold in zip(training, folds, strict=True):
        row[fold.train] = 1
    return training


def iterate_voxel_blocks(
    responses: Responses, present: Bools, channels: Ints, block_size: int
) -> Iterator[tuple[slice, Floats]]:
    """Yield slices of at most `block_size` of the sorted `channels`, each with its trials.

    The trials have shape (stimulus_count, repeat_count, block_size). `responses` is read in chunks
    of `CHUNK_SIZE` values. `present` has shape (stimulus_count, repeat_count).
    """
    chunk_width = max(CHUNK_SIZE // present.size, 1)
    edges = [0, *np.flatnonzero(np.diff(channels // chunk_width)) + 1, len(channels)]
    chunks = list(pairwise(edges)) if len(channels) else []
    for start, stop in log_progress(chunks, len(chunks), "chunks of voxels"):
        first_channel = channels[start]
        values = responses[:, :, first_channel : channels[stop - 1] + 1]
        for block_start in range(start, stop, block_size):
            block = slice(block_start, min(block_start + block_size, stop))
            yield block, values.take(channels[block] - first_channel, axis=2)


def _compute_moments(weights: Floats, values: Floats, offset: Floats) -> tuple[Floats, Floats]:
    """Return sum / √n and 1 / √(sum of squared deviations), or 0 if constant, by fold and voxel."""
    train_counts = np.maximum(weights.sum(axis=1, keepdims=True), 1)
    total, squares = (weights / np.sqrt(train_counts)) @ values, weights @ values**2
    squared_deviations = squares - total**2
    squared_deviations[
        squared_deviations <= 1e-13 * squares + train_counts * (1e-13 * offset) ** 2
    ] = np.inf
    return total, 1 / np.sqrt(squared_deviations)


class _RepeatPairs:
    """The pairs of repeats, grouped by the mask of the stimuli that have both."""

    def __init__(self, training: Floats, present: Bools) -> None:
        self.pairs_by_mask: dict[bytes, list[tuple[int, int]]] = {}
        for a, b in combinations(range(present.shape[1]), 2):
            if (has_both := present[:, a] & present[:, b]).sum() > 1:
                self.pairs_by_mask.setdefault(has_both.tobytes(), []).append((a, b))
        self.training = training

    def compute_stability(self, trials: Floats, offset: Floats) -> Floats:
        """Return shape (fold_count, voxel_count): the pairs' mean r, weighted by training count."""
        total = np.zeros((len(self.training), trials.shape[2]))
        total_weight = np.zeros((len(self.training), 1))
        for key, pairs in self.pairs_by_mask.items():
            has_both = np.frombuffer(key, bool)
            weights = self.training[:, has_both]
            train_counts = weights.sum(axis=1, keepdims=True)
            train_counts[train_counts < 2] = 0
            values = {r: trials[has_both, r] for r in {r for pair in pairs for r in pair}}
            moments = {r: _compute_moments(weights, values[r], offset) for r in values}
            summed = np.zeros_like(total)
            for a, b in pairs:
                r = weights @ (values[a] * values[b])
                r -= moments[a][0] * moments[b][0]
                r *= moments[a][1]
                r *= moments[b][1]
                summed += r
            total += train_counts * summed
            total_weight += train_counts * len(pairs)
        return total / np.maximum(total_weight, 1)


BOUND_TOLERANCE = 1e-4
"""100 times the float32 rounding error of the bounds."""


def find_candidate_voxels(
    responses: Responses,
    present: Bools,
    regions: Sequence[Ints],
    folds: Sequence[Fold],
    voxel_count: int | None,
) -> Ints:
    """Return sorted channels that include each fold's `voxel_count` most stable of each region.

    Channels that are nearly constant in some fold are always included. The arguments are those of
    `choose_voxels`, with `regions` as a sequence.
    """
    channels = np.unique(np.concatenate([np.empty(0, int), *regions]))
    can_bound = present.all() and present.shape[1] > 2
    if not (voxel_count and can_bound and len(channels) > 10 * voxel_count * len(regions)):
        return channels
    weights = build_training_weights(folds, len(present)).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    low, high = np.empty((2, len(folds), len(channels)), np.float32)
    for block, trials in iterate_voxel_blocks(responses, present, channels, 256):
        low[:, block], high[:, block] = compute_stability_bounds(trials, weights)
    is_candidate = np.zeros(len(channels), bool)
    for region in regions:
        indices = np.searchsorted(channels, region)
        threshold = (
            np.partition(low[:, indices], -voxel_count)[:, -voxel_count, None]
            if len(indices) > voxel_count
            else -np.inf
        )
        is_candidate[indices] |= (high[:, indices] >= threshold).any(axis=0)
    return channels[is_candidate]


@np.errstate(all="ignore")
def compute_stability_bounds(trials: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return lower and upper bounds on stability, each of shape (fold_count, voxel_count).

    With each repeat z-scored on all stimuli, its SD `s` in a fold is near 1. The sum over pairs of
    `covariance / (s[a] s[b])` is expanded to the first order in `1 / s - 1`. As no correlation
    exceeds 1, the remainder is at most the square of the sum of `|1 - s|`.

    Args:
        trials: Shape (stimulus_count, repeat_count, voxel_count).
        weights: Shape (fold_count, stimulus_count): training weights that sum to 1 in each fold.
    """
    baseline = trials.mean(axis=0)
    scaled = (trials - baseline).astype(np.float32, copy=False)
    standard_deviation = np.sqrt(np.einsum("srv,srv->rv", scaled, scaled) / len(scaled))
    scaled *= np.where(standard_deviation > 1e-10 * np.abs(baseline), 1 / standard_deviation, 0)
    summed = scaled.sum(axis=1)
    mean_of_sum = weights @ summed
    total, remainder = np.zeros((2, *mean_of_sum.shape), np.float32)
    min_deviation = np.ones_like(total)
    for repeat in scaled.swapaxes(0, 1):
        mean = weights @ repeat
        deviation = np.sqrt(weights @ (repeat * repeat) - mean * mean)
        covariance = weights @ (repeat * (summed - repeat)) - mean * (mean_of_sum - mean)
        total += covariance * (2 / deviation - 1)
        remainder += np.abs(1 - deviation)
        np.minimum(min_deviation, deviation, out=min_deviation)
    pair_count = trials.shape[1] * (trials.shape[1] - 1)
    is_bounded = min_deviation > 0.5
    estimate = np.where(is_bounded, total / pair_count, 0)
    margin = np.where(is_bounded, remainder * remainder / pair_count + BOUND_TOLERANCE, np.inf)
    return estimate - margin, estimate + margin


class Region(NamedTuple):
    """The voxels that are selected in one region."""

    used: Ints
    """Shape (voxel_count,): channels selected in some fold. Empty if any fold has too few."""
    chosen: Bools
    """Shape (fold_count, voxel_count): which of them each fold selects."""
    patterns: Floats
    """Shape (stimulus_count, voxel_count): the mean over repeats."""


def select_voxels(
    responses: Responses,
    present: Bools,
    regions: Mapping[str, Ints],
    folds: Sequence[Fold],
    voxel_count: int | None,
) -> tuple[dict[str, Region], Bools]:
    """Select the most stable voxels of each region in each fold.

    Args:
        responses: Shape (stimulus_count, repeat_count, channel_count).
        present: Shape (stimulus_count, repeat_count): which trials exist.
        regions: The indices of each region's finite channels.
        folds: The folds, whose training stimuli decide the selection.
        voxel_count: How many voxels each fold selects. None selects all that are not constant.

    Returns:
        Each region's selection, and a mask of shape (fold_count, candidate_count) of the voxels
        that are constant in a fold's training stimuli.
    """
    candidates = find_candidate_voxels(
        responses, present, list(regions.values()), folds, voxel_count
    )
    voxels = compute_voxel_stability(responses, present, candidates, folds, bool(voxel_count))
    selections = {}
    for name, members in regions.items():
        indices, fold_masks = voxels.select_region(
            np.flatnonzero(np.isin(candidates, members)), voxel_count
        )
        selections[name] = Region(candidates[indices], fold_masks, voxels.patterns[:, indices])
    return selections, np.isneginf(voxels.merit)
