"""A reference implementation of the encoding analysis, with one scikit-learn fit at a time."""

from itertools import combinations

import numpy as np
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV

PENALTIES = (1, 10, 100, 1e3, 1e4, 1e5)


def compute_reference_stability(trials, train):
    """Mean r over pairs of repeats, weighted by the training stimuli that have both."""
    total, weight = np.zeros(trials.shape[2]), 0
    for a, b in combinations(range(trials.shape[1]), 2):
        complete_stimuli = [s for s in train if not np.isnan(trials[s, [a, b]]).any()]
        if len(complete_stimuli) > 1:
            weight += len(complete_stimuli)
            for voxel in range(trials.shape[2]):
                x, y = trials[complete_stimuli, a, voxel], trials[complete_stimuli, b, voxel]
                if np.ptp(x) > 0 and np.ptp(y) > 0:
                    total[voxel] += len(complete_stimuli) * np.corrcoef(x, y)[0, 1]
    return total / weight


def select_stable_voxels(trials, train, voxels):
    usable_voxels = np.flatnonzero(np.ptp(np.nanmean(trials, axis=1)[train], axis=0) > 1e-12)
    if voxels is None:
        return usable_voxels
    return np.sort(
        usable_voxels[
            np.argsort(-compute_reference_stability(trials[:, :, usable_voxels], train))[:voxels]
        ]
    )


def standardize_on_train(values, train):
    varies = np.ptp(values[train], axis=0) > 0
    deviation = np.where(varies, values[train].std(axis=0, ddof=1), np.inf)
    return (values - values[train].mean(axis=0)) / deviation


def standardize_patterns(trials, train, voxels):
    trials = trials[:, None] if trials.ndim == 2 else trials
    return standardize_on_train(
        np.nanmean(trials, axis=1)[:, select_stable_voxels(trials, train, voxels)], train
    )


def estimate_precision(trials, folds, voxels=None):
    """Each stimulus's inverse variance, over the voxels of the folds that test it."""
    trials = trials[:, None] if trials.ndim == 2 else trials
    means, stimulus_count = np.nanmean(trials, axis=1), len(trials)
    test_voxels = [[] for _ in range(stimulus_count)]
    for fold in folds:
        selected = list(select_stable_voxels(trials, fold.train, voxels))
        for stimulus in fold.test:
            test_voxels[stimulus] += selected
    precision = np.ones(stimulus_count)
    for _ in range(4):
        residuals = means - np.average(means, axis=0, weights=precision)
        squares, mean_variance = residuals**2, 1 / precision.sum()
        voxel_variance = (precision[:, None] * squares).sum(axis=0) / (stimulus_count - 1)
        variance = [np.mean(squares[s, v] / voxel_variance[v]) for s, v in enumerate(test_voxels)]
        precision = 1 / (np.array(variance) + mean_variance)
        labels = folds[0].group_labels
        if labels is not None and len(set(labels)) < stimulus_count:
            weights = np.array(
                [np.bincount(v, minlength=means.shape[1]) / len(v) for v in test_voxels]
            )
            scaled = np.where(weights > 0, residuals * np.sqrt(weights / voxel_variance), 0)
            voxel_count = min(
                len(select_stable_voxels(trials, fold.train, voxels)) for fold in folds
            )
            precision = compute_gls_weights(scaled @ scaled.T + mean_variance, labels, voxel_count)
    return precision


def compute_gls_weights(covariance, labels, voxel_count):
    """The row sums of the inverse of the shrunk, block-diagonal covariance matrix."""
    sd, identity = np.sqrt(covariance.diagonal()), np.eye(len(labels))
    correlation, is_same_group = covariance / np.outer(sd, sd), labels[:, None] == labels
    mean_correlation = np.clip(correlation[is_same_group & (identity == 0)].mean(), 0, 0.95)
    sizes = is_same_group.sum(axis=1)
    shrinkage = sizes / (sizes + voxel_count / 8)
    target = mean_correlation + (1 - mean_correlation) * identity
    shrunk = (shrinkage * target + (1 - shrinkage) * correlation) * is_same_group
    return np.maximum(np.linalg.inv(shrunk * np.outer(sd, sd)).sum(axis=1), 0.01 / sd**2)


def reflect_pattern(observed, stimulus, precision):
    """The stimulus's pattern, reflected about the precision-weighted mean of the others."""
    others = np.arange(len(observed)) != stimulus
    return 2 * np.average(observed[others], axis=0, weights=precision[others]) - observed[stimulus]


def compute_rank(prediction, observed, stimulus, precision=None, zero=1e-13):
    """Score and chance. Without `precision`, chance is NaN."""
    if np.abs(prediction).max() <= zero:
        return 0.5, 0.5
    correlations = np.corrcoef(prediction, observed)[0, 1:]
    true_correlation, others = correlations[stimulus], np.delete(correlations, stimulus)

    def compute_fraction_below(value):
        tied = np.abs(others - value) < 1e-13
        return np.mean((others < value) & ~tied) + np.mean(tied) / 2

    if precision is None:
        return compute_fraction_below(true_correlation), np.nan
    reflected = np.corrcoef(prediction, reflect_pattern(observed, stimulus, precision))[0, 1]
    return compute_fraction_below(true_correlation), (
        compute_fraction_below(true_correlation) + compute_fraction_below(reflected)
    ) / 2


def predict_patterns(features, y, fold, penalties=PENALTIES):
    """Return every stimulus's prediction, at the penalty that the fold selects."""
    x = standardize_on_train(features, fold.train)

    def fit_and_predict(penalty):
        return Ridge(alpha=penalty).fit(x[fold.train], y[fold.train]).predict(x)

    if not len(fold.tune):
        return fit_and_predict(RidgeCV(alphas=penalties).fit(x[fold.train], y[fold.train]).alpha_)
    predictions = [fit_and_predict(penalty) for penalty in penalties]
    means = [np.mean([compute_rank(p[s], y, s)[0] for s in fold.tune]) for p in predictions]
    return predictions[np.argmax(np.round(means, 12))]


def predict_from_participants(patterns, others, fold, stimulus):
    """The cross-participant prediction."""
    weights = []
    for y in others:
        centred = y - y.mean(axis=1, keepdims=True)
        weights.append(np.linalg.lstsq(centred[fold.train].T, centred[stimulus], rcond=1e-10)[0])
    return np.mean(weights, axis=0) @ patterns[fold.train]


def compute_scores(
    models, trials, folds, *, voxels=None, sets=None, others=(), penalties=PENALTIES
):
    """Return (stimulus_count, 2) arrays by (model, metric). `others` adds `cross-participant`."""
    scores_by_row, precision = {}, estimate_precision(trials, folds, voxels)
    for fold in folds:
        y = standardize_patterns(trials, fold.train, voxels)
        predicted = {name: predict_patterns(x, y, fold, penalties) for name, x in models.items()}
        other_patterns = [standardize_patterns(other, fold.train, voxels) for other in others]
        for s in fold.test:
            predictions = {name: prediction[s] for name, prediction in predicted.items()}
            if other_patterns:
                predictions["cross-participant"] = predict_from_participants(
                    y, other_patterns, fold, s
                )
            results = {
                (name, "rank"): compute_rank(prediction, y, s, precision)
                for name, prediction in predictions.items()
            }
            for key, members in (sets or {}).items():
                normalized = {
                    m: predictions[m] / predictions[m].std()
                    if predictions[m].std() > 1e-13
                    else 0 * predictions[m]
                    for m in members
                }
                for name in members:
                    covariates = np.column_stack([normalized[m] for m in members if m != name])
                    residual = normalized[name] - LinearRegression().fit(
                        covariates, normalized[name]
                    ).predict(covariates)
                    results[name, f"semipartial:{key}"] = compute_rank(
                        residual, y, s, precision, zero=1e-7
                    )
            for key, result in results.items():
                scores_by_row.setdefault(key, np.empty((len(y), 2)))[s] = result
    return scores_by_row
