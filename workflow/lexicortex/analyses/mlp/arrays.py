"""The array API of the `mlp` analysis, for one participant."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lexicortex.analyses.mlp.prediction import RegionProblem, cross_validate, merge_validation_sets
from lexicortex.analyses.mlp.results import Predictions
from lexicortex.analyses.mlp.settings import Training
from lexicortex.compute import select_device
from lexicortex.cross_validation.voxel_selection import MIN_VOXEL_COUNT, compute_voxel_stability
from lexicortex.errors import InputError
from lexicortex.study.split import Split
from lexicortex.validation.arrays import (
    check_requirements,
    count_rows,
    make_array_folds,
    validate_features,
)


def predict_images(
    features: ArrayLike,
    images: ArrayLike,
    *,
    texts: Sequence[str] | None = None,
    groups: Sequence[Hashable] | None = None,
    seed: int = 0,
    device: str = "auto",
    **settings: Any,
) -> Predictions:
    """Predict each stimulus's image by a network that was trained without it.

    Args:
        features: Shape (stimulus_count, feature_count).
        images: Shape (stimulus_count, voxel_count). Constant or non-finite voxels are excluded.
        texts: Each stimulus's text. Without it, `word-disjoint` is leave-one-out.
        groups: Each stimulus's passage or run. A group is held out whole.
        seed: Seeds the initial weights, the validation stimuli and the folds of `kfold`.
        device: `auto`, `cpu` or `cuda`.
        settings: `hidden`, `learning_rate`, `epochs`, `patience`, `max_epochs`, `split`, `folds`
            and `shared_words`, as in a study file.

    Returns:
        The held-out predictions, the observed images, the scores and the epoch counts.
    """
    inputs, patterns = np.asarray(features, np.float64), np.asarray(images, np.float64)
    split = Split(
        **{key: settings.pop(key) for key in ("split", "folds", "shared_words") if key in settings}
    )
    training = Training(**settings)
    validate_features("features", inputs)
    check_requirements({"images must be a stimulus × voxel array": patterns.ndim == 2})
    stimulus_count = count_rows(
        {"features": inputs, "images": patterns, "texts": texts, "groups": groups}
    )
    folds, group_labels = make_array_folds(
        stimulus_count, texts, groups, split.split, split.folds, split.shared_words, seed
    )
    is_finite = np.isfinite(patterns).all(axis=0)
    patterns = np.where(is_finite, patterns, 0)
    voxel_indices, is_present = np.arange(patterns.shape[1]), np.ones((stimulus_count, 1), bool)
    voxel_masks = (
        compute_voxel_stability(patterns[:, None], is_present, voxel_indices, folds, False).merit
        > -np.inf
    )
    if voxel_masks.sum(axis=1).min() < MIN_VOXEL_COUNT:
        raise InputError(f"images has fewer than {MIN_VOXEL_COUNT} finite, varying voxels.")
    training_folds = merge_validation_sets(folds, split.split)
    problem = RegionProblem(patterns, voxel_masks, training_folds, group_labels)
    return cross_validate(inputs, problem, training, seed, select_device(device))
