"""Small simulated encoding problems, and wrappers that run the engine on them."""

import numpy as np
import torch

from lexicortex.analyses.encoding.cross_participant import compute_cross_participant_weights
from lexicortex.analyses.encoding.pattern_ridge.responses import Target
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.rank_scores import cross_validate
from lexicortex.cross_validation.splits import make_folds
from lexicortex.cross_validation.voxel_selection import compute_voxel_stability
from tests.reference.encoding import PENALTIES

CPU = torch.device("cpu")


def draw_sentences(rng, stimulus_count, vocabulary_size):
    return [
        "The " + " ".join(f"w{w}" for w in rng.integers(vocabulary_size, size=3))
        for _ in range(stimulus_count)
    ]


def make_split_folds(split, stimulus_count, rng):
    """Split `sentences` has folds with and without validation stimuli; `words` only without."""
    texts = (
        draw_sentences(rng, stimulus_count, 4 * stimulus_count)
        if split == "sentences"
        else list(map(str, range(stimulus_count)))
    )
    kind = "kfold" if split == "kfold" else "word-disjoint"
    return make_folds(texts, np.arange(stimulus_count), kind, 4, ["the"], 0)


def draw_features(kind, stimulus_count, rng):
    match kind:
        case "wide":
            return rng.normal(size=(stimulus_count, 90)) * rng.lognormal(size=90) + 5
        case "medium":
            return rng.normal(size=(stimulus_count, stimulus_count // 2))
        case "narrow":
            return rng.normal(size=(stimulus_count, 3))
        case "sparse":
            return (rng.random((stimulus_count, 70)) < 0.05) * rng.normal(size=(stimulus_count, 70))
        case "partly constant":
            features = np.tile(rng.normal(size=8), (stimulus_count, 1))
            features[:, :3] = rng.normal(size=(stimulus_count, 3))
            features[[0, 1, 2], [3, 4, 4]] += 1
            return features


def simulate_responses(features, rng, voxels, repeats=None, signal=0.7):
    pattern = (features - features.mean(0)) @ rng.normal(size=(features.shape[1], voxels))
    pattern *= signal / pattern.std()
    if repeats is None:
        return 100 + pattern + rng.normal(size=pattern.shape)
    return 100 + pattern[:, None] + rng.normal(size=(len(pattern), repeats, voxels))


def make_target(trials, folds, voxels=None):
    trials = trials[:, None] if trials.ndim == 2 else trials
    channels = np.arange(trials.shape[2])
    stability = compute_voxel_stability(
        trials, ~np.isnan(trials[..., 0]), channels, folds, bool(voxels)
    )
    voxel_indices, voxel_mask = stability.select_region(channels, voxels)
    return Target(stability.patterns[:, voxel_indices], voxel_mask)


def run_cross_validation(models, targets, folds, *, sets, cross_participant_weights=None):
    ridges = [PatternRidge(features, PENALTIES, CPU) for features in models.values()]
    all_indices = np.arange(sum(len(fold.test) for fold in folds))
    return cross_validate(
        list(models),
        lambda fold_index: (
            ridge.compute_operator(folds[fold_index], all_indices[None]) for ridge in ridges
        ),
        folds,
        targets,
        stimuli=list(map(str, all_indices)),
        sets=sets,
        device=CPU,
        cross_participant_weights=cross_participant_weights,
    )


def compute_engine_scores(models, trials, folds, *, voxels=None, sets=None, others=()):
    """Return the engine's scores in the format of `tests.reference.encoding.compute_scores`."""
    targets = [make_target(participant, folds, voxels) for participant in (trials, *others)]
    cross_participant_weights = (
        {"all": [w[0] for w in compute_cross_participant_weights(folds, targets, CPU)]}
        if others
        else None
    )
    scores = run_cross_validation(
        models,
        {"all": targets[0]},
        folds,
        sets=sets or {},
        cross_participant_weights=cross_participant_weights,
    )
    return dict(zip(scores.rows, scores.values[0], strict=True))
