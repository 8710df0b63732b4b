"""A slow reference for word timing: full design matrices, hat matrices and loops over pairs."""

from functools import cache
from itertools import combinations, permutations

import numpy as np
from nilearn.glm.first_level import compute_regressor
from scipy.linalg import block_diag


def convolve_events(rows, times, onset="onset", duration="duration"):
    """One event at a time, since nilearn does not add up equal events."""
    events = zip(rows[onset], rows[duration], strict=True)
    return sum(
        (_convolve_event(*event, len(times), times[1]) for event in events), np.zeros(len(times))
    )


@cache
def _convolve_event(onset, duration, volumes, tr):
    times = tr * np.arange(volumes)
    return compute_regressor(np.array([[onset], [duration], [1]]), "spm", times)[0][:, 0]


def build_designs(events, words, times):
    """Return a run's static, dynamic and common regressors."""
    trials = events.assign(end=events.onset + events.duration).groupby("trial")
    events = events.assign(start=trials.onset.transform("min"))
    events["length"] = trials.end.transform("max") - events.start
    events_by_word = [events[events.word == word] for word in words]
    static = np.column_stack(
        [convolve_events(rows, times, "start", "length") for rows in events_by_word]
    )
    dynamic = np.column_stack([convolve_events(rows, times) for rows in events_by_word])
    sentences = convolve_events(events.drop_duplicates("trial"), times, "start", "length")
    return static, dynamic, np.column_stack([sentences, dynamic.sum(1), static.sum(1)])


def downsample_volumes(values, factor):
    starts = range(0, len(values) - factor + 1, factor)
    return np.array([values[start : start + factor].mean(axis=0) for start in starts])


class Session:
    """One model at one TR. `runs` have their words' and common regressors, and their data."""

    def __init__(self, runs, factor, grid):
        drifts = [
            downsample_volumes(np.vander(np.linspace(0, 1, len(y)), 4), factor) for _, _, y in runs
        ]
        self.run = np.repeat(range(len(runs)), [len(drift) for drift in drifts])
        drift = block_diag(*drifts)
        self.drift_projector = np.eye(len(drift)) - drift @ np.linalg.pinv(drift)
        self.x, self.common, y = (
            self.drift_projector
            @ np.vstack([downsample_volumes(run[part], factor) for run in runs])
            for part in range(3)
        )
        self.y = y / np.sqrt((y**2).sum(axis=0) / np.trace(self.drift_projector))
        self.word_count = self.x.shape[1]
        self.penalty_unit = (self.x**2).sum() / self.x.any(axis=0).sum()
        self.full_design = np.hstack([self.x, self.common])
        self.penalty = min(
            grid, key=lambda penalty: self.compute_validation_error(self.full_design, penalty)
        )

    def build_estimator(self, x, penalty):
        penalties = np.diag((np.arange(x.shape[1]) < self.word_count) * penalty * self.penalty_unit)
        return np.linalg.pinv(x.T @ x + penalties, hermitian=True) @ x.T

    def compute_validation_error(self, x, penalty):
        total = 0
        for run in set(self.run):
            is_test = self.run == run
            betas = self.build_estimator(x[~is_test], penalty) @ self.y[~is_test]
            total += ((self.y[is_test] - x[is_test] @ betas) ** 2).sum()
        return total

    def compute_residuals(self, x, penalty):
        """Each channel's sum of squares, and its variance."""
        residual_maker = self.drift_projector - x @ self.build_estimator(x, penalty)
        squares = ((residual_maker @ self.y) ** 2).sum(axis=0)
        return squares, squares / (residual_maker**2).sum()

    def compute_t(self):
        estimator = self.build_estimator(self.full_design, self.penalty)[: self.word_count]
        _, variance = self.compute_residuals(self.full_design, self.penalty)
        return estimator @ self.y / np.sqrt(np.outer((estimator**2).sum(axis=1), variance))

    def compute_f(self, penalty):
        squares, variance = self.compute_residuals(self.x, penalty)
        return ((self.y**2).sum(axis=0) - squares) / self.word_count / variance

    def compute_betas(self):
        return (self.build_estimator(self.full_design, self.penalty) @ self.y)[: self.word_count]

    def remove_common_response(self, values):
        """Return the residuals of `values` on the common regressors."""
        return values - self.common @ np.linalg.lstsq(self.common, values)[0]


def analyse_sessions(sessions, tr, factor, grid, train_sessions, voxels, min_ratio):
    """For sessions that all have every word. Scores are by split, and then by model."""
    words = sorted({word for session in sessions for events, _ in session for word in events.word})
    fits = []
    for session in sessions:
        runs = [(*build_designs(e, words, tr * np.arange(len(y))), y) for e, y in session]
        fits.append(
            [Session([(r[model], r[2], r[3]) for r in runs], factor, grid) for model in (0, 1)]
        )
    t = np.array([[fit.compute_t() for fit in pair] for pair in fits])
    f = np.array([[fit.compute_f(0.1) for fit in pair] for pair in fits])
    results = {"t": t, "f": f, "pairwise": [], "r2": [], "f_ratio": []}
    for train in map(list, combinations(range(len(fits)), train_sessions)):
        test = [s for s in range(len(fits)) if s not in train]
        training, testing = f[train].mean(axis=0), f[test].mean(axis=0)
        ratio_mask = training[1] / training[0] >= min_ratio
        results["f_ratio"].append(testing[1, ratio_mask].mean() / testing[0, ratio_mask].mean())
        r2_channels = np.argsort(-sum(model_f / model_f.mean() for model_f in training))[:voxels]
        results["pairwise"].append([])
        results["r2"].append([])
        for model in 0, 1:
            channels = np.argsort(-training[model])[:voxels]
            train_maps = t[train, model].mean(axis=0)[:, channels]
            test_maps = t[test, model].mean(axis=0)[:, channels]
            is_correct = [
                np.corrcoef(train_maps[a], test_maps[a])[0, 1]
                > np.corrcoef(train_maps[a], test_maps[b])[0, 1]
                for a, b in permutations(range(len(words)), 2)
            ]
            betas = np.mean([fits[s][model].compute_betas() for s in train], axis=0)
            test_fits = [fits[s][model] for s in test]
            x, y = (
                np.vstack([fit.remove_common_response(getattr(fit, part)) for fit in test_fits])
                for part in "xy"
            )
            r2 = 1 - ((y - x @ betas) ** 2).sum(axis=0) / (y**2).sum(axis=0)
            results["pairwise"][-1].append(np.mean(is_correct))
            results["r2"][-1].append(r2[r2_channels].mean())
    return results
