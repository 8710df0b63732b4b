"""Train a batch of folds' networks: scaling, weight initialization and early stopping."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.mlp.network import NetworkBatch, TrainingBatch
from lexicortex.arrays import Ints
from lexicortex.cross_validation.scaling import center_on_training, standardize_on_training
from lexicortex.cross_validation.splits import Fold

VALIDATION_FRACTION = 0.15
MIN_TRAIN_COUNT = 2


@dataclass(frozen=True)
class Dataset:
    """One participant's stimuli on the device."""

    features: Tensor
    """Shape (stimulus_count, feature_count), in float64."""
    patterns: Tensor
    """Shape (stimulus_count, voxel_count), in float64."""
    dtype: torch.dtype = torch.float32
    """The precision of the networks."""


@dataclass(frozen=True)
class TrainingTask:
    """One network, which is trained on `fold.train` and predicts `fold.test`."""

    fold: Fold
    voxel_mask: Tensor
    """Shape (voxel_count,): True for the voxels that it predicts."""
    initial_weights: Tensor
    """Shape (hidden_count, feature_count)."""


def initialize_weights(hidden_count: int, feature_count: int, seed: int, fold_index: int) -> Tensor:
    """Draw Glorot uniform weights (hidden_count, feature_count), equal on every device."""
    limit = np.sqrt(6 / (hidden_count + feature_count))
    rng = np.random.default_rng([seed, fold_index, 3])
    return torch.from_numpy(rng.uniform(-limit, limit, (hidden_count, feature_count)))


def split_validation_set(
    train_indices: Ints, group_labels: Ints, seed: int, fold_index: int
) -> Fold:
    """Return a fold whose `test` is about `VALIDATION_FRACTION` of `train_indices`.

    Args:
        train_indices: The outer fold's training stimuli.
        group_labels: Shape (stimulus_count,). A group is split only if fewer than
            `MIN_TRAIN_COUNT` training stimuli would remain otherwise.
        seed: The study's seed.
        fold_index: The outer fold's index, which selects the random stream.
    """
    rng = np.random.default_rng([seed, fold_index, 2])
    _, group_indices, group_sizes = np.unique(
        group_labels[train_indices], return_inverse=True, return_counts=True
    )
    order = rng.permutation(len(group_sizes))
    # A group with more than half of the stimuli is the last candidate.
    order = order[np.argsort(group_sizes[order] > len(train_indices) / 2, kind="stable")]
    target_size = VALIDATION_FRACTION * len(train_indices)
    group_count = np.abs(np.cumsum(group_sizes[order]) - target_size).argmin() + 1
    is_validation = np.isin(group_indices, order[:group_count])
    if (~is_validation).sum() < MIN_TRAIN_COUNT:
        return split_validation_set(train_indices, np.arange(len(group_labels)), seed, fold_index)
    return Fold(train_indices[~is_validation], train_indices[:0], train_indices[is_validation])


def select_epoch_counts(
    dataset: Dataset,
    tasks: Sequence[TrainingTask],
    learning_rate: float,
    patience: int,
    max_epochs: int,
) -> list[int]:
    """Return each task's epoch with the lowest error on `fold.test`.

    A task's search stops after `patience` epochs without improvement, or at `max_epochs`.
    """
    networks, _ = _build_networks(dataset, tasks, learning_rate)
    networks.train_epoch()
    test_counts = np.array([[len(task.fold.test)] for task in tasks])
    row_mask = np.arange(test_counts.max()) < test_counts
    min_errors, best_epochs = np.full(len(tasks), np.inf), np.ones(len(tasks), int)
    for epoch in range(1, max_epochs + 1):
        if not (is_running := epoch - best_epochs <= patience).any():
            break
        errors = networks.train_epoch().cpu().numpy().sum(axis=1, where=row_mask)
        is_better = is_running & (errors < min_errors)
        min_errors[is_better], best_epochs[is_better] = errors[is_better], epoch
    return best_epochs.tolist()


def train_and_predict(
    dataset: Dataset,
    tasks: Sequence[TrainingTask],
    learning_rate: float,
    epoch_counts: Sequence[int],
) -> list[Tensor]:
    """Return each task's predictions (test_count, voxel_count), minus the mean training image.

    `epoch_counts` has the number of training epochs of each of the `tasks`.
    """
    networks, output_scales = _build_networks(dataset, tasks, learning_rate)
    outputs = {}
    for epoch in range(1, max(epoch_counts) + 1):
        networks.train_epoch()
        if epoch in epoch_counts:
            outputs[epoch] = networks.predict()
    return [
        outputs[epoch][index, : len(task.fold.test)].double() * output_scales[index]
        for index, (task, epoch) in enumerate(zip(tasks, epoch_counts, strict=True))
    ]


def _build_networks(
    dataset: Dataset, tasks: Sequence[TrainingTask], learning_rate: float
) -> tuple[NetworkBatch, list[Tensor]]:
    """Return networks on standardized data, and the factors that restore the images' units."""
    max_train_count = max(len(task.fold.train) for task in tasks)
    shape = len(tasks), max_train_count + max(len(task.fold.test) for task in tasks)
    inputs = dataset.features.new_zeros(*shape, dataset.features.shape[1], dtype=dataset.dtype)
    targets = inputs.new_zeros(*shape, dataset.patterns.shape[1])
    loss_weights, output_scales = inputs.new_zeros(len(tasks), max_train_count), []
    for index, task in enumerate(tasks):
        train_count = len(task.fold.train)
        rows = torch.from_numpy(np.concatenate([task.fold.train, task.fold.test]))
        train_indices = np.arange(train_count)
        features = standardize_on_training(dataset.features[rows], train_indices)
        images = center_on_training(dataset.patterns[rows], train_indices)
        images *= task.voxel_mask
        # Adam's step size is fixed, so without scaling the result would depend on the units.
        value_count = train_count * int(task.voxel_mask.sum())
        image_scale = (images[:train_count].norm() / value_count**0.5).clamp(min=1e-300)
        images /= image_scale
        # With constant features, a network's output is only rounding error.
        output_scales.append(image_scale * features.any())
        test_rows = slice(max_train_count, max_train_count + len(task.fold.test))
        for padded, values in (inputs, features), (targets, images):
            padded[index, :train_count] = values[:train_count]
            padded[index, test_rows] = values[train_count:]
        loss_weights[index, :train_count] = 1 / value_count
    initial_weights = torch.stack([task.initial_weights for task in tasks]).to(inputs)
    batch = TrainingBatch(inputs, targets, loss_weights)
    return NetworkBatch(batch, initial_weights, learning_rate), output_scales
