"""The second-order moments that determine the score of a noiseless signal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import Responses, iterate_voxel_blocks


@dataclass(frozen=True)
class Moments:
    """Unbiased moment estimates, so those that involve the signal can be negative.

    S and N are the covariances, across voxels, of the signal and of the noise in a mean pattern.
    """

    signal: float
    """tr(S)"""
    signal_squared: float
    """tr(SS), which is larger if the signal has fewer dimensions."""
    overlap: float
    """tr(SN): the noise that lies along the signal."""
    noise: float
    """tr(N), in a test pattern."""
    noise_squared: float
    """tr(NN), which is larger if the noise is smoother."""
    training_noise: float
    """tr(N) in a training pattern. Selecting stable voxels increases it."""
    voxel_count: int
    stimulus_count: int

    def estimate_signal_axis_variances(self) -> tuple[float, float]:
        """Return the variances of signal and of noise along a typical direction of the signal.

        Both are ratios to `signal`. If that is within its sampling error of 0, they are shrunk
        towards their values for a signal as smooth as the noise.
        """
        signal_magnitude = abs(self.signal)
        sampling_variance = 4 * self.noise_squared / self.stimulus_count + 1e-30
        noise_concentration = self.noise_squared / self.noise if self.noise else 0
        ratios = np.array([self.signal_squared, self.overlap]) * self.signal
        prior = np.array(
            [signal_magnitude * noise_concentration / (self.noise or 1), noise_concentration]
        )
        signal, noise = (ratios + sampling_variance * prior) / (
            signal_magnitude**2 + sampling_variance
        )
        return (
            float(np.clip(signal, signal_magnitude / self.voxel_count, signal_magnitude)),
            float(np.clip(noise, 0.1 * self.noise / self.voxel_count, self.noise_squared**0.5)),
        )


MAX_SAMPLE_COUNT = 4
"""More repeats are averaged into this many samples, which bounds the memory."""
MIN_REPEATED_COUNT = 5
"""The minimum number of stimuli with repeats."""
FOLD_COUNT = 5
"""The number of folds that is used if no voxels are selected."""


def compute_noise_samples(responses: Responses, is_present: Bools, channel_indices: Ints) -> Floats:
    """Return noise samples whose summed products estimate the noise in each stimulus's mean.

    They are the repeats' deviations from that mean, and zero for a stimulus with one repeat.

    Args:
        responses: Shape (stimulus_count, repeat_count, channel_count).
        is_present: Shape (stimulus_count, repeat_count). Which repeats were recorded.
        channel_indices: Shape (selected_count,).

    Returns:
        Shape (stimulus_count, sample_count, selected_count).
    """
    repeat_counts = is_present.sum(axis=1)[:, None]
    sample_count = min(MAX_SAMPLE_COUNT, repeat_counts.max())
    is_assigned = (np.cumsum(is_present, axis=1) - 1) % sample_count == np.arange(sample_count)[
        :, None, None
    ]
    membership = (is_assigned & is_present).swapaxes(0, 1).astype(float)
    sizes = membership.sum(axis=2)
    weights = membership / np.maximum(sizes, 1)[..., None] - (is_present / repeat_counts)[:, None]
    weights *= np.sqrt(
        sizes / repeat_counts / np.maximum(np.minimum(repeat_counts, sample_count) - 1, 1)
    )[..., None]
    samples = np.empty((len(is_present), sample_count, len(channel_indices)), np.float32)
    is_repeated = is_present & (repeat_counts > 1)
    for batch, values in iterate_voxel_blocks(responses, is_present, channel_indices, 1024):
        trials = np.where(is_repeated[..., None], values, 0).astype(np.float64)
        # An offset of a whole repeat, such as a session's, is removed when the voxels are centered.
        deviations = (
            trials - trials.sum(1, keepdims=True) / repeat_counts[..., None]
        ) * is_repeated[..., None]
        trials -= deviations.sum(axis=0) / np.maximum(is_repeated.sum(axis=0), 1)[:, None]
        samples[:, :, batch] = weights @ trials
    return samples


def estimate_moments(
    patterns: Floats,
    samples: Floats,
    repeat_counts: Ints,
    voxel_mask: Bools,
    folds: Sequence[Fold],
    group_labels: Ints,
) -> Moments | None:
    """Estimate a region's moments on each fold's selected voxels.

    The signal is estimated from test stimuli only, because the others selected the voxels.

    Args:
        patterns: Shape (stimulus_count, voxel_count). The means over repeats.
        samples: Shape (stimulus_count, sample_count, voxel_count), from `compute_noise_samples`.
        repeat_counts: Shape (stimulus_count,).
        voxel_mask: Shape (fold_count, voxel_count). The voxels that each fold selects.
        folds: The cross-validation folds.
        group_labels: Shape (stimulus_count,). Only stimuli of different groups are multiplied.

    Returns:
        None if too few stimuli have repeats, or if all are in one group.
    """
    is_repeated, all_indices = repeat_counts > 1, np.arange(len(patterns))
    if is_repeated.sum() < MIN_REPEATED_COUNT:
        return None
    if uses_all_voxels := bool(voxel_mask.all()):
        # Without voxel selection a few folds suffice. They exclude test stimuli from the scaling.
        test_masks = [all_indices % FOLD_COUNT == fold_index for fold_index in range(FOLD_COUNT)]
        folds = [
            Fold(all_indices[~is_test], all_indices[:0], all_indices[is_test])
            for is_test in test_masks
        ]
    rows = []
    for fold_index, fold in enumerate(folds):
        voxel_indices = np.flatnonzero(voxel_mask[0 if uses_all_voxels else fold_index])
        train = fold.train
        is_other_group = group_labels[fold.test, None] != group_labels[train]
        is_usable = is_repeated[fold.test] & is_other_group.any(axis=1)
        test, train_noise = fold.test[is_usable], samples[train, 0][:, voxel_indices]
        values = patterns[:, voxel_indices] - patterns[np.ix_(train, voxel_indices)].mean(axis=0)
        standard_deviation = values[train].std(axis=0, ddof=1)
        # A test pattern also contains the noise of the training mean, and removing the repeats'
        # offsets cost the samples one degree of freedom.
        noise_correction = np.sqrt((1 + 1 / len(train)) / (1 - 1 / is_repeated.sum()))
        test_arrays = values[test, None], noise_correction * samples[test][..., voxel_indices]
        arrays = (*test_arrays, values[train], train_noise - train_noise.mean(axis=0))
        scaled = [
            array / np.where(standard_deviation > 0, standard_deviation, np.inf) for array in arrays
        ]
        rows.append(
            _compute_products(
                [v - v.mean(-1, keepdims=True) for v in scaled], is_other_group[is_usable]
            )
        )
    if not sum(map(len, rows)):
        return None
    (
        total,
        noise,
        pattern_products,
        noise_pattern_products,
        pattern_noise_products,
        noise_products,
        train_power,
    ) = np.concatenate(rows).mean(axis=0)
    signal, signal_noise_products = total - noise, pattern_noise_products - noise_products
    # Stimuli without repeats are assumed to have the same noise per trial.
    repeat_correction = (1 / repeat_counts).mean() / (1 / repeat_counts[is_repeated]).mean()
    return Moments(
        signal=signal,
        signal_squared=pattern_products
        - noise_pattern_products
        - signal_noise_products * (train_power - signal),
        overlap=signal_noise_products * noise * repeat_correction,
        noise=noise * repeat_correction,
        noise_squared=noise_products * noise * repeat_correction**2,
        training_noise=noise * repeat_correction
        if uses_all_voxels
        else max(train_power - signal, noise * repeat_correction),
        voxel_count=int(voxel_mask.sum(axis=1).min()),
        stimulus_count=int(is_repeated.sum()),
    )


def _compute_products(arrays: list[Floats], is_other_group: Bools) -> Floats:
    """Return the mean products of each test stimulus, of shape (test_count, 7).

    `arrays` are the test patterns, test noise samples, training patterns and training noise
    samples. There is a pair of columns (test pattern, test noise) for each of: the squared norm;
    the mean squared product with the training patterns of other groups; and that with their noise,
    normalized to norm 1. The last column is the mean squared norm of those training patterns.
    """
    *test_arrays, train_patterns, train_noise = arrays
    partner_counts = is_other_group.sum(axis=1)
    noise_power = (is_other_group @ (train_noise**2).sum(axis=1)).clip(1e-30)
    columns = [(array**2).sum(axis=(1, 2)) for array in test_arrays]
    for partners, denominator in (train_patterns, partner_counts), (train_noise, noise_power):
        for array in test_arrays:
            squares = np.tensordot(array, partners, (2, 1)) ** 2
            columns.append((squares.sum(axis=1) * is_other_group).sum(axis=1) / denominator)
    return np.column_stack(
        [*columns, is_other_group @ (train_patterns**2).sum(axis=1) / partner_counts]
    )
