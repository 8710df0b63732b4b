"""Reference implementations of `2v2`, `rsa`, `decoding` and `MODEL.best`, one fit at a time."""

from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression, RidgeCV

from tests.reference.encoding import (
    PENALTIES,
    compute_rank,
    estimate_precision,
    predict_patterns,
    reflect_pattern,
    standardize_on_train,
    standardize_patterns,
)


def is_pair_correct(prediction, y, a, b):
    r = np.corrcoef([prediction[a], prediction[b], y[a], y[b]])[:2, 2:]
    return float(r[0, 0] + r[1, 1] > r[0, 1] + r[1, 0])


def score_two_vs_two(features, trials, folds, voxels=None):
    """Return each stimulus's fraction of correct pairs and its chance, over pair `folds`."""
    answers, precision = {}, estimate_precision(trials, folds, voxels)
    for fold in folds:
        y = standardize_patterns(trials, fold.train, voxels)
        prediction = predict_patterns(features, y, fold)
        weights = np.where(np.isin(np.arange(len(y)), fold.test), 0, precision)
        reflected = {s: reflect_pattern(y, s, weights) for s in fold.test}
        for pair in combinations(fold.test, 2):
            score = is_pair_correct(prediction, y, *pair)
            chance = (score + is_pair_correct(prediction, reflected, *pair)) / 2
            for stimulus in pair:
                answers.setdefault(stimulus, []).append((score, chance))
    return np.array([np.mean(answers[stimulus], axis=0) for stimulus in range(len(features))])


def score_decoding(features, trials, folds, voxels=None):
    scores, precision = np.empty((len(features), 2)), estimate_precision(trials, folds, voxels)
    for fold in folds:
        x, y = (
            standardize_on_train(features, fold.train),
            standardize_patterns(trials, fold.train, voxels),
        )
        reflected = y.copy()
        reflected[fold.test] = [reflect_pattern(y, s, precision) for s in fold.test]
        decoded = [predict_patterns(inputs, x, fold) for inputs in (y, reflected)]
        for s in fold.test:
            ranks = [compute_rank(prediction[s], x, s)[0] for prediction in decoded]
            scores[s] = ranks[0], np.mean(ranks)
    return scores


def score_rsa(features, trials, groups):
    all_indices = np.arange(len(features))
    is_between_groups = pdist(groups[:, None]) > 0
    response_similarities = pdist(standardize_patterns(trials, all_indices, None), "correlation")
    return spearmanr(
        response_similarities[is_between_groups],
        pdist(standardize_on_train(features, all_indices), "cosine")[is_between_groups],
    ).statistic


def compute_unbiased_rsa(features, trials, groups, folds):
    """Rho after removing an additive term for each stimulus from the patterns' products."""
    all_indices, precision = np.arange(len(features)), estimate_precision(trials, folds)
    y = standardize_patterns(trials, all_indices, None)
    y -= y.mean(axis=1, keepdims=True)
    y -= np.average(y, axis=0, weights=precision)
    y /= np.sqrt(np.average(y**2, axis=0, weights=precision))
    pairs = np.array([(a, b) for a, b in combinations(all_indices, 2) if groups[a] != groups[b]])
    products, indicators = y[pairs].prod(axis=1).sum(axis=1), np.eye(len(y))[pairs].sum(axis=1)
    fit = LinearRegression(fit_intercept=False)
    fit.fit(indicators, products, sample_weight=precision[pairs].prod(axis=1))
    response_similarities = (products - fit.predict(indicators)) / np.linalg.norm(y, axis=1)[
        pairs
    ].prod(axis=1)
    model = -pdist(standardize_on_train(features, all_indices), "cosine")[
        pdist(groups[:, None]) > 0
    ]
    return spearmanr(response_similarities, model).statistic


def select_best_layer(layers, trials, folds):
    """Score and chance by stimulus, and each fold's layer."""
    scores, layer_indices = np.empty((len(trials), 2)), []
    precision = estimate_precision(trials, folds)
    for fold in folds:
        y = standardize_patterns(trials, fold.train, None)
        if len(fold.tune) < 10:
            fold = replace(fold, tune=fold.tune[:0])
        predictions = [predict_patterns(layer, y, fold) for layer in layers]
        if len(fold.tune):
            validation_scores = [
                np.mean([compute_rank(p[s], y, s)[0] for s in fold.tune]) for p in predictions
            ]
        else:
            scaled = (standardize_on_train(layer, fold.train)[fold.train] for layer in layers)
            validation_scores = [
                RidgeCV(alphas=PENALTIES).fit(x, y[fold.train]).best_score_ for x in scaled
            ]
        layer_indices.append(np.argmax(np.round(validation_scores, 12)))
        scores[fold.test] = [
            compute_rank(predictions[layer_indices[-1]][s], y, s, precision) for s in fold.test
        ]
    return scores, layer_indices


def score_noiseless_signal(signal, means, folds, voxel_mask):
    """Return each metric's score for the true `signal`, on each fold's selected voxels."""
    ranks, decoded, pairs = [], [], []
    for fold, fold_mask in zip(folds, voxel_mask, strict=True):
        y = standardize_on_train(means[:, fold_mask], fold.train)
        true = signal[:, fold_mask] - signal[fold.train][:, fold_mask].mean(axis=0)
        r = np.corrcoef(true / means[fold.train][:, fold_mask].std(axis=0), y)[: len(y), len(y) :]
        for s in fold.test:
            others = np.arange(len(y)) != s
            ranks.append(np.mean(r[s, others] < r[s, s]))
            decoded.append(np.mean(r[others, s] < r[s, s]))
        pairs += [r[a, a] + r[b, b] > r[a, b] + r[b, a] for a, b in combinations(fold.test, 2)]
    frequent_voxels = np.argsort(-voxel_mask.sum(axis=0), kind="stable")[: voxel_mask[0].sum()]
    standardized = ((v - v.mean(axis=0)) / means.std(axis=0) for v in (signal, means))
    rho = spearmanr(
        *(pdist(values[:, frequent_voxels], "correlation") for values in standardized)
    ).statistic
    return {"rank": np.mean(ranks), "2v2": np.mean(pairs), "decoding": np.mean(decoded), "rsa": rho}
