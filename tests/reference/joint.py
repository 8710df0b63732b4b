"""A reference implementation of joint fits: ridge on rescaled, concatenated features."""

from itertools import combinations

import numpy as np
from sklearn.linear_model import Ridge, RidgeCV

from tests.reference.encoding import (
    PENALTIES,
    compute_rank,
    estimate_precision,
    standardize_on_train,
    standardize_patterns,
)


def iterate_candidates(names):
    for members in [sorted(names), *combinations(sorted(names), 2)]:
        yield dict.fromkeys(members, 1)
        for name in members:
            yield dict.fromkeys(members, 1) | {name: 8}
    for name in sorted(names):
        yield {name: 1}


def find_most_similar(name, models):
    def compute_normalized_kernel(features):
        z = standardize_on_train(features, slice(None))
        products = (z @ z.T)[np.tril_indices(len(z), -1)]
        return products / (np.linalg.norm(products) or 1)

    others = sorted(set(models) - {name})
    return max(
        others,
        key=lambda other: round(
            compute_normalized_kernel(models[other]) @ compute_normalized_kernel(models[name]), 8
        ),
    )


def iterate_reduced_candidates(name, models):
    substitute = find_most_similar(name, models)
    for weights in iterate_candidates(models):
        if name in weights:
            weights[substitute] = weights.get(substitute, 0) + weights.pop(name)
        yield weights
    yield from iterate_candidates(set(models) - {name})


def predict_joint(models, weightings, y, fold, penalties):
    """Return every stimulus's prediction, at the weights and penalty that the fold selects."""
    z = {name: standardize_on_train(features, fold.train) for name, features in models.items()}
    feature_counts = {name: max(x[fold.train].any(axis=0).sum(), 1) for name, x in z.items()}
    mean_feature_count = np.prod(list(feature_counts.values())) ** (1 / len(models))
    validation_scores, predictions = [], []
    for weights in weightings:
        total = sum(weights.values())
        x = np.hstack(
            [
                z[m] * np.sqrt(w / total * mean_feature_count / feature_counts[m])
                for m, w in weights.items()
            ]
        )
        for penalty in penalties:
            prediction = Ridge(alpha=penalty).fit(x[fold.train], y[fold.train]).predict(x)
            predictions.append(prediction)
            if len(fold.tune) >= 10:
                validation_scores.append(
                    np.mean([compute_rank(prediction[s], y, s)[0] for s in fold.tune])
                )
            else:
                validation_scores.append(
                    RidgeCV([penalty]).fit(x[fold.train], y[fold.train]).best_score_
                )
    return predictions[np.argmax(np.round(validation_scores, 12))]


def compute_scores(name, models, trials, folds, *, voxels=None, penalties=PENALTIES):
    """Stimulus × (score, chance) by (model, metric)."""
    scores_by_row = {(model, f"gain:{name}"): np.zeros((len(trials), 2)) for model in models}
    scores_by_row[name, "joint"] = np.zeros((len(trials), 2))
    precision = estimate_precision(trials, folds, voxels)
    for fold in folds:
        y = standardize_patterns(trials, fold.train, voxels)
        full_prediction = predict_joint(models, iterate_candidates(models), y, fold, penalties)
        scores_by_row[name, "joint"][fold.test] = [
            compute_rank(full_prediction[s], y, s, precision) for s in fold.test
        ]
        for model in models:
            reduced_prediction = predict_joint(
                models, iterate_reduced_candidates(model, models), y, fold, penalties
            )
            for s in fold.test:
                effects = [
                    np.subtract(*compute_rank(fit[s], y, s, precision))
                    for fit in (full_prediction, reduced_prediction)
                ]
                scores_by_row[model, f"gain:{name}"][s, 0] = effects[0] - effects[1]
    return scores_by_row
