"""A slow reference for the voxelwise analysis: one fit for each voxel, fold and penalty."""

import numpy as np
from sklearn.linear_model import Ridge


def predict(bands, y, train, test, penalty):
    """`bands` are (features, kernel weight)."""
    parts = []
    for x, weight in bands:
        x = x[:, np.ptp(x[train], axis=0) > 0]
        z = (x - x[train].mean(axis=0)) / x[train].std(axis=0, ddof=1)
        parts.append(z * np.sqrt(weight / x.shape[1]))
    z = np.hstack(parts)
    return Ridge(penalty).fit(z[train], y[train]).predict(z[test])


def cross_validate(candidates, y, folds, penalties):
    """One voxel's r and R², with each fold choosing among the candidates' bands and penalties."""
    correlations, residual, total = [], 0, 0
    for fold in folds:

        def compute_validation_error(choice, fold=fold):
            squares = 0
            for other in (other for other in folds if other is not fold):
                train = np.intersect1d(fold.train, other.train)
                validation_indices = np.intersect1d(fold.train, other.test)
                squares += (
                    (
                        predict(choice[0], y, train, validation_indices, choice[1])
                        - y[validation_indices]
                    )
                    ** 2
                ).sum()
            return squares

        bands, penalty = min(
            ((b, p) for b in candidates for p in penalties), key=compute_validation_error
        )
        predicted = predict(bands, y, fold.train, fold.test, penalty)
        correlations.append(np.corrcoef(predicted, y[fold.test])[0, 1])
        residual += ((predicted - y[fold.test]) ** 2).sum()
        total += ((y[fold.train].mean() - y[fold.test]) ** 2).sum()
    return np.mean(correlations), 1 - residual / total


def build_regressors(features, onsets, tr, volume_count, delays):
    binned = np.zeros((volume_count, len(delays), features.shape[1]))
    for onset, values in zip(onsets, features, strict=True):
        for delay_index, delay in enumerate(delays):
            if 0 <= (volume := int(onset // tr) + delay) < volume_count:
                binned[volume, delay_index] += values
    return binned.reshape(volume_count, -1)
