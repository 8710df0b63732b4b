"""Predict and score each stimulus's image with the network of its fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from lexicortex.analyses.mlp.results import Predictions
from lexicortex.analyses.mlp.settings import Training, check_network_size
from lexicortex.analyses.mlp.training import (
    Dataset,
    TrainingTask,
    initialize_weights,
    select_epoch_counts,
    split_validation_set,
    train_and_predict,
)
from lexicortex.arrays import Bools, Floats, Ints, make_batches
from lexicortex.compute import get_batch_size, map_folds
from lexicortex.cross_validation.splits import Fold
from lexicortex.errors import InputError
from lexicortex.metrics.rank import compute_rank_scores
from lexicortex.metrics.reflection import build_reflection, estimate_precision
from lexicortex.stats.permutation import compute_moments

CPU_BATCH_BYTES = 2**22
"""The memory limit of the networks that one CPU core trains as a batch."""


@dataclass(frozen=True)
class RegionProblem:
    """The images and folds of one participant's region."""

    patterns: Floats
    """Shape (stimulus_count, voxel_count)."""
    voxel_masks: Bools
    """Shape (fold_count, voxel_count): True where the fold uses the voxel."""
    folds: Sequence[Fold]
    group_labels: Ints
    """Shape (stimulus_count,): equal for stimuli that have the same group or text."""


def merge_validation_sets(folds: Sequence[Fold], split: str) -> Sequence[Fold]:
    """Add each fold's `tune` stimuli to its training set if `split` is `kfold`.

    With `word-disjoint` they have a word in common with a test stimulus, so they stay excluded.
    """
    if split != "kfold":
        return folds
    return [
        replace(fold, train=np.union1d(fold.train, fold.tune), tune=fold.tune[:0]) for fold in folds
    ]


def cross_validate(
    features: Floats, problem: RegionProblem, training: Training, seed: int, device: torch.device
) -> Predictions:
    """Train a network on each fold's `train` stimuli, and score its `test` stimuli.

    Args:
        features: Shape (stimulus_count, feature_count).
        problem: The images and folds.
        training: The settings of the network.
        seed: Seeds the initial weights and the validation sets.
        device: Where the networks are trained.
    """
    to_tensor = partial(torch.tensor, dtype=torch.float64, device=device)
    dataset = Dataset(to_tensor(features), to_tensor(problem.patterns))
    (stimulus_count, voxel_count), fold_count = problem.patterns.shape, len(problem.folds)
    hidden_count, learning_rate = training.hidden, training.learning_rate
    column_count = features.shape[1] + voxel_count
    check_network_size(hidden_count, column_count)
    network_bytes = 4 * (
        4 * hidden_count * column_count + stimulus_count * (2 * column_count + 4 * hidden_count)
    )
    batches = make_batches(fold_count, get_batch_size(device, network_bytes, CPU_BATCH_BYTES))
    predictions = Predictions.create_empty(stimulus_count, voxel_count, fold_count)
    precision = estimate_precision(problem.patterns, problem.voxel_masks, problem.folds)

    def fit_batch(batch_index: int) -> None:
        fold_indices = range(fold_count)[batches[batch_index]]
        tasks = [
            TrainingTask(
                problem.folds[index],
                torch.tensor(problem.voxel_masks[index], device=device),
                initialize_weights(hidden_count, features.shape[1], seed, index),
            )
            for index in fold_indices
        ]
        if training.epochs:
            epoch_counts = [training.epochs] * len(tasks)
        else:
            group_labels = problem.group_labels
            validation_tasks = [
                replace(task, fold=split_validation_set(task.fold.train, group_labels, seed, index))
                for index, task in zip(fold_indices, tasks, strict=True)
            ]
            epoch_counts = select_epoch_counts(
                dataset, validation_tasks, learning_rate, training.patience, training.max_epochs
            )
        predictions.epochs[batches[batch_index]] = epoch_counts
        outputs = train_and_predict(dataset, tasks, learning_rate, epoch_counts)
        for task, predicted in zip(tasks, outputs, strict=True):
            _score_fold(predictions, dataset.patterns, precision, task, predicted)

    for _ in map_folds(fit_batch, len(batches), device):
        pass
    return predictions


def compute_effect_moments(predictions: Predictions) -> Floats:
    """Return shape (2, 2): (r2, rank) by (mean, mean square) of score − chance."""
    return compute_moments(predictions.scores[..., 0] - predictions.scores[..., 1])


def _score_fold(
    predictions: Predictions,
    patterns: Tensor,
    precision: Floats,
    task: TrainingTask,
    predicted: Tensor,
) -> None:
    """Write the task's test rows of `predictions`. `precision` is from `estimate_precision`."""
    if not predicted.isfinite().all():
        raise InputError("A network's training diverged. Lower 'learning_rate'.")
    test_indices, voxel_mask = task.fold.test, task.voxel_mask.cpu().numpy()
    images = patterns - patterns[task.fold.train].mean(dim=0)
    if not voxel_mask.all():
        images, predicted = images[:, task.voxel_mask], predicted[:, task.voxel_mask]
    observed = images[test_indices]
    predictions.predicted[np.ix_(test_indices, voxel_mask)] = predicted.cpu().numpy()
    predictions.observed[np.ix_(test_indices, voxel_mask)] = observed.cpu().numpy()

    reflected = images.new_tensor(build_reflection(precision, test_indices)) @ images
    lengths = _compute_centred_lengths(images)
    reflected_lengths = _compute_centred_lengths(reflected)
    tolerance = 1e-12 * lengths.max()
    for values in lengths, reflected_lengths:
        values[values <= tolerance] = torch.nan  # a constant image has no R²

    r2, mean_image_r2 = _compute_r2(observed, predicted, lengths[test_indices])
    reflected_r2, reflected_mean_image_r2 = _compute_r2(reflected, predicted, reflected_lengths)
    # The gain over the mean image is as likely for the reflected image as for the observed one.
    reflected_gain = (reflected_r2 - reflected_mean_image_r2).nan_to_num_(0)
    r2_chance = mean_image_r2 + (r2 - mean_image_r2 + reflected_gain) / 2

    predicted = predicted - predicted.mean(dim=1, keepdim=True)
    correlations = (predicted @ images.T / lengths).nan_to_num_(0)
    reflected_correlations = torch.linalg.vecdot(predicted, reflected) / reflected_lengths
    target_indices = torch.tensor(test_indices, device=patterns.device)
    ranks = compute_rank_scores(correlations, target_indices, reflected_correlations.nan_to_num_(0))
    predictions.scores[:, test_indices] = (
        torch.stack([torch.stack([r2, r2_chance], 1), ranks]).cpu().numpy()
    )


def _compute_centred_lengths(images: Tensor) -> Tensor:
    """Return the norm of each of the `images` (stimuli, voxels) after centring it across voxels."""
    return (images - images.mean(dim=1, keepdim=True)).norm(dim=1)


def _compute_r2(images: Tensor, predicted: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the R² across voxels of `predicted` and of the mean training image, each (stimuli,).

    `images` and `predicted` are (stimuli, voxels), with the mean training image subtracted.
    """
    return (
        1 - ((images - predicted).norm(dim=1) / lengths) ** 2,
        1 - (images.norm(dim=1) / lengths) ** 2,
    )
