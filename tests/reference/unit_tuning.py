"""A slow reference for unit tuning, which handles one unit, condition and fold at a time."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse.linalg import aslinearoperator
from sklearn.linear_model import Lasso
from sklearn.preprocessing import StandardScaler
from spgl1 import spg_bpdn


def count_spikes(times, events, start, stop):
    relative_times = [(times - event).round(7) for event in events]
    return np.array(
        [
            ((offsets >= round(start, 7)) & (offsets < round(stop, 7))).sum()
            for offsets in relative_times
        ]
    )


def compute_response_p(times, trials):
    before = count_spikes(times, trials.cue, -1, 0)
    after = count_spikes(times, trials.onset.fillna(trials.cue), 0, 0.2)
    if (after * 5 == before).all():
        return 1.0
    paired_p = stats.ttest_rel(after * 5.0, before).pvalue
    tail_p_values = [
        stats.binomtest(after.sum(), after.sum() + before.sum(), 1 / 6, side).pvalue
        for side in ("less", "greater")
    ]
    return max(paired_p, min(1, 2 * min(tail_p_values)))


def correct_p_values(p_values):
    return dict(zip(p_values, stats.false_discovery_control(list(p_values.values())), strict=True))


def classify_units(spikes, trials, order):
    """With the default windows, and the simulator's two kinds of listening trial."""
    units = {
        key: table.time.to_numpy() for key, table in spikes.dropna().groupby(["session", "unit"])
    }
    control_p_values = {}
    for key, times in units.items():
        table = trials[(trials.session == key[0]) & trials.control]
        for kind, part in enumerate([table[table.onset.isna()], table[table.onset.notna()], table]):
            control_p_values[key, kind] = compute_response_p(times, part)
    auditory = {key for (key, _), q in correct_p_values(control_p_values).items() if q <= 0.05}

    def select_trials(key, condition):
        return trials[(trials.session == key[0]) & (trials.condition == condition)]

    tested_units = [key for key in units if key not in auditory]
    q = correct_p_values(
        {
            (key, c): compute_response_p(units[key], select_trials(key, c))
            for key in tested_units
            for c in order
        }
    )
    responds = {key: sum(q[key, c] <= 0.05 for c in order) for key in tested_units}
    rates = {}
    for key in filter(responds.get, tested_units):
        onsets = np.concatenate([select_trials(key, c).onset for c in order])
        peak = max(
            [-0.1, 0, 0.1, 0.2], key=lambda s: count_spikes(units[key], onsets, s, s + 0.1).sum()
        )
        window = peak - 0.1, peak + 0.2
        rates[key] = [
            count_spikes(units[key], select_trials(key, c).onset, *window) / 0.3 for c in order
        ]
    tuning_q_values = correct_p_values(
        {key: stats.f_oneway(*groups).pvalue for key, groups in rates.items()}
    )

    angles = 2 * np.pi * np.arange(len(order)) / len(order)
    design = np.c_[np.ones(len(order)), np.cos(angles), np.sin(angles)]
    rows = []
    for key in tested_units:
        tuning, r2 = "none", np.nan
        if tuning_q_values.get(key, 1) <= 0.05:
            means = np.array([group.mean() for group in rates[key]])
            r2 = 1 - np.linalg.lstsq(design, means)[1][0] / (means.var() * len(means))
            lowest = sorted(rates[key], key=lambda group: -round(group.mean(), 9))[2:]
            sharp = stats.f_oneway(*lowest).pvalue > 0.1
            if sharp and (r2 <= 0.7 or responds[key] <= 2):
                tuning = "sharp"
            elif r2 > 0.7:
                tuning = "broad"
        min_q = min(q[key, c] for c in order)
        rows.append((*key, responds[key], min_q, tuning_q_values.get(key, np.nan), r2, tuning))
    columns = ["session", "unit", "responds_to", "q_responsive", "q_tuned", "r2", "tuning"]
    return pd.DataFrame(rows, columns=columns)


def decode_nested(features, labels, fold, penalty_ratios):
    """Return each trial's outputs and each fold's penalty ratio, by nested cross-validation."""
    truth = np.eye(labels.max() + 1)[labels]

    def fit_and_predict(train, test, penalty_ratio):
        scaler = StandardScaler().fit(features[train])
        scaled, predictions = scaler.transform(features[train]), []
        for target in truth[train].T:
            max_penalty = np.abs(scaled.T @ (target - target.mean())).max() / len(target)
            model = Lasso(max_penalty * penalty_ratio, tol=1e-8, max_iter=100_000).fit(
                scaled, target
            )
            predictions.append(model.predict(scaler.transform(features[test])))
        return np.transpose(predictions)

    def score_penalty(outer, penalty_ratio):
        correct_count = error = 0
        for inner in set(fold) - {outer}:
            inner_outputs = fit_and_predict(
                (fold != outer) & (fold != inner), fold == inner, penalty_ratio
            )
            correct_count += (inner_outputs.argmax(axis=1) == labels[fold == inner]).sum()
            error += ((inner_outputs - truth[fold == inner]) ** 2).sum()
        return correct_count, -error

    held_out, selected_ratios = np.empty(truth.shape), []
    for outer in sorted(set(fold)):
        selected_ratios.append(
            max(penalty_ratios, key=lambda penalty_ratio: score_penalty(outer, penalty_ratio))
        )
        held_out[fold == outer] = fit_and_predict(fold != outer, fold == outer, selected_ratios[-1])
    return held_out, selected_ratios


def solve_with_spgl1(features, target, sigma, **options):
    """The weights of least L1 norm whose residual norm is at most `sigma`."""
    operator = aslinearoperator(features)
    # spgl1 0.0.3 calls `np.isreal(operator).all()`, which on NumPy 2.6 needs a NumPy `imag`.
    operator.imag = np.float64(0)
    return spg_bpdn(operator, target, sigma, **options)[0]
