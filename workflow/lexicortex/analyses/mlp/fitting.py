"""Fit and store a participant's networks, for every region, layer and permutation."""

from collections.abc import Mapping

import h5py
import numpy as np
import torch

from lexicortex.analyses.mlp.prediction import (
    RegionProblem,
    compute_effect_moments,
    cross_validate,
    merge_validation_sets,
)
from lexicortex.analyses.mlp.settings import Training
from lexicortex.analyses.mlp.storage import save_metadata, save_predictions
from lexicortex.arrays import Floats
from lexicortex.cross_validation.design import make_design, read_group_labels
from lexicortex.cross_validation.permutations import can_permute, draw_permutation
from lexicortex.execution.progress import log_progress
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.split import Split


def fit_participant(
    group: h5py.Group,
    selection: Selection,
    layers: Mapping[str, Floats],
    stimuli: Stimuli,
    split: Split,
    training: Training,
    permutation_count: int,
    seed: int,
    device: torch.device,
) -> None:
    """Cross-validate each layer in each region that has voxels.

    Args:
        group: The participant's group in the output file.
        selection: The participant's images and voxel masks.
        layers: Features of shape (stimulus_count, feature_count) for all `stimuli`, by layer name.
        stimuli: The stimuli sheet.
        split: The settings of the folds.
        training: The settings of the network.
        permutation_count: Ignored if the stimuli's groups cannot be permuted.
        seed: Seeds the folds, the networks and the permutations.
        device: Where the networks are trained.
    """
    group_labels = read_group_labels(stimuli, split)
    permutation_count = permutation_count if can_permute(group_labels) else 0
    design = make_design(stimuli, split, seed, selection.stimuli)
    folds, rows = merge_validation_sets(design.folds, split.split), design.seen
    save_metadata(group, selection)
    for region_index, region in enumerate(selection.regions.values()):
        if not len(region.used):
            continue
        problem = RegionProblem(region.patterns, region.chosen, folds, group_labels[rows])
        for layer, features in layers.items():
            predictions = cross_validate(features[rows], problem, training, seed, device)
            null = np.empty((permutation_count, 2, 2))
            for index in log_progress(range(permutation_count), permutation_count, "permutations"):
                permutation = draw_permutation(seed, index, len(group_labels), group_labels)
                permuted_features = features[permutation[rows]]
                null[index] = compute_effect_moments(
                    cross_validate(permuted_features, problem, training, seed, device)
                )
            save_predictions(group, layer, region_index, predictions, null)
