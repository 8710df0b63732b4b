"""Classify words, and compare the two models' fits, in every split of the sessions."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.ndimage import label

from lexicortex.analyses.word_timing.results import Decoded
from lexicortex.analyses.word_timing.ridge import WordFit
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import InputError
from lexicortex.recordings.geometry import Geometry

TIE_TOLERANCE = 1e-6
"""Correlations within this distance tie, such as those of words that always co-occur."""


def decode_sessions(
    sessions: Sequence[Sequence[WordFit]],
    train_sessions: int = 2,
    voxels: int = 10_000,
    min_ratio: float = 1.1,
    min_cluster: int = 10,
    geometry: Geometry | None = None,
) -> Decoded:
    """Classify words and compare the models' fits, in every split of the sessions at one TR.

    Args:
        sessions: Each session's static and dynamic fit.
        train_sessions: The number of training sessions in a split.
        voxels: The number of channels to select by training F.
        min_ratio: The minimum training ratio of dynamic to static F, for `f_ratio`.
        min_cluster: The minimum cluster size of those channels.
        geometry: The channels' locations. Clusters apply only to a volume.
    """
    session_indices = np.arange(len(sessions))
    train = np.array(list(combinations(range(len(sessions)), train_sessions)), int)
    test = np.array([np.setdiff1d(session_indices, train_indices) for train_indices in train])
    models = list(zip(*sessions, strict=True))
    f = np.array([[fit.f for fit in fits] for fits in models])
    null_f = np.array([[fit.null_f for fit in fits] for fits in models])
    channels = np.flatnonzero(np.isfinite(f).all(axis=(0, 1)))
    if len(channels) < 3:
        raise InputError(
            f"Only {len(channels)} voxel(s) or channel(s) vary in every run, and correlating "
            "patterns needs three."
        )
    estimated = np.array(
        [static.is_estimable & dynamic.is_estimable for static, dynamic in sessions]
    )
    is_classifiable = estimated[train].any(axis=1) & estimated[test].any(axis=1)

    classifier_channels, r2_channels, f_ratio, ratio_voxels = [], [], [], []
    for train_indices, test_indices in zip(train, test, strict=True):
        train_f, test_f = f[:, train_indices].mean(axis=1), f[:, test_indices].mean(axis=1)
        valid_f = train_f[:, channels]
        classifier_channels.append(
            [channels[_select_highest(model_f, voxels)] for model_f in valid_f]
        )
        r2_channels.append(
            channels[_select_highest((valid_f.T / valid_f.mean(axis=1)).sum(axis=1), voxels)]
        )
        ratio_mask = _remove_small_clusters(
            train_f[1] >= min_ratio * train_f[0], min_cluster, geometry
        )
        static, dynamic = test_f[:, ratio_mask].sum(axis=1, dtype=float)
        ratio_voxels.append(ratio_mask.sum())
        f_ratio.append(dynamic / static if static else np.nan)

    classified = [
        _classify_words(fits, train, test, is_classifiable, selected)
        for fits, selected in zip(models, np.swapaxes(classifier_channels, 0, 1), strict=True)
    ]
    held_out = [_compute_held_out_r2(fits, train, test, r2_channels) for fits in models]
    r2, r2_by_word = (np.array(arrays) for arrays in zip(*held_out, strict=True))
    return Decoded(
        train=train,
        word_counts=is_classifiable.sum(axis=1),
        pairwise=np.array([accuracy for accuracy, _ in classified]),
        r2=np.take_along_axis(r2, np.array([r2_channels]), axis=2).mean(axis=2, dtype=float),
        f_ratio=np.array(f_ratio, float),
        ratio_voxels=np.array(ratio_voxels),
        null_ratio=null_f[1, test].mean(axis=1) / null_f[0, test].mean(axis=1),
        errors=np.array([errors for _, errors in classified]),
        f_map=f.mean(axis=1),
        r2_map=np.where(np.isfinite(f).all(axis=1), r2.mean(axis=1), np.nan),
        penalties=np.array([[fit.penalty for fit in fits] for fits in sessions]),
        r2_by_word=r2_by_word,
    )


def _select_highest(values: Floats, count: int) -> Ints:
    """Return the indices of the `count` highest `values`, in ascending order of index."""
    return np.sort(np.argsort(-values, kind="stable")[:count])


def _remove_small_clusters(mask: Bools, min_size: int, geometry: Geometry | None) -> Bools:
    if geometry is None or geometry.affine is None:
        return mask
    volume = np.zeros(geometry.shape, bool)
    volume.flat[geometry.index] = mask
    clusters = label(volume)[0].flat[geometry.index]
    return mask & (np.bincount(clusters)[clusters] >= min_size)


def _classify_words(
    fits: Sequence[WordFit], train: Ints, test: Ints, is_classifiable: Bools, selected: Ints
) -> tuple[Floats, Floats]:
    """Return the (split_count,) accuracies and the (word_count, word_count) error rates."""
    channels = np.unique(selected)
    maps = [np.ascontiguousarray(fit.compute_t(channels).T) for fit in fits]
    error_counts, test_counts = np.zeros((2, is_classifiable.shape[1], is_classifiable.shape[1]))
    accuracy = np.full(len(train), np.nan)
    for split, word_mask in enumerate(is_classifiable):
        if word_mask.sum() < 2:
            continue
        rows = np.searchsorted(channels, selected[split])
        train_maps, test_maps = (
            _normalize_mean_map([maps[s][rows] for s in indices])
            for indices in (train[split], test[split])
        )
        correlations = train_maps.T @ test_maps
        margin = correlations.diagonal()[:, None] - correlations
        pairs = np.outer(word_mask, word_mask) & ~np.eye(len(word_mask), dtype=bool)
        errors = pairs * np.where(np.abs(margin) <= TIE_TOLERANCE, 0.5, margin < 0)
        accuracy[split] = 1 - errors.sum() / pairs.sum()
        error_counts += errors
        test_counts += pairs
    return accuracy, error_counts / np.where(test_counts > 0, test_counts, np.nan)


def _normalize_mean_map(maps: Sequence[Floats]) -> Floats:
    """Average (channel_count, word_count) maps, and give each column mean 0 and norm 1."""
    total = sum(maps[1:], maps[0])
    total -= total.mean(axis=0)
    norms = np.sqrt(np.einsum("vw,vw->w", total, total, dtype=float)).astype(total.dtype)
    return total / np.where(norms > 0, norms, 1)


def _compute_held_out_r2(
    fits: Sequence[WordFit], train: Ints, test: Ints, selected: Sequence[Ints]
) -> tuple[Floats, Floats]:
    """Return how well the training sessions' mean betas predict the other sessions.

    Returns:
        R² as (split, channel), and the (word,) terms of its mean over the `selected` channels of
        each split, multiplied by the number of words.
    """
    sums = [fit.compute_sums() for fit in fits]
    betas = [fit.compute_betas(fit_sums) for fit, fit_sums in zip(fits, sums, strict=True)]
    r2, by_word = [], []
    for train_indices, test_indices, channels in zip(train, test, selected, strict=True):
        first, *rest = train_indices
        mean = sum((betas[s] for s in rest), betas[first]) / len(train_indices)
        gram = np.sum([sums[s].gram for s in test_indices], axis=0).astype(mean.dtype)
        gain = -gram @ mean
        for s in test_indices:
            gain += 2 * sums[s].cross
        gain *= mean
        gain /= np.asarray(sum(sums[s].squares for s in test_indices), gain.dtype)
        r2.append(gain.sum(axis=0))
        by_word.append(len(gain) * gain[:, channels].mean(axis=1, dtype=float))
    return np.array(r2), np.mean(by_word, axis=0)
