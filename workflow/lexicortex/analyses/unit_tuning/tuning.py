"""Tuning curves, and the classification of units as broadly or sharply tuned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.cycles import MIN_CYCLE_LENGTH, list_alternative_cycles
from lexicortex.analyses.unit_tuning.responses import Responses
from lexicortex.analyses.unit_tuning.spikes.data import Spikes
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.stats.table import compute_q_values

MIN_BROAD_R2, MIN_SHARP_P = 0.7, 0.1
"""The thresholds of Tankus et al. (2012)."""


@dataclass(frozen=True)
class TuningCurves:
    """Rates in each unit's peak window, as (unit_count, condition_count). NaN without trials."""

    peak: Floats
    """(units,): the centre of the window, in seconds from the onset."""
    trial_counts: Ints
    mean: Floats
    sum_of_squares: Floats
    """Summed squared deviations from the mean."""

    def compute_anova_p_values(self, condition_mask: Bools) -> Floats:
        """Return each unit's one-way ANOVA p-value over its row of `condition_mask`."""
        from statsmodels.stats.oneway import anova_generic  # takes a second to import

        p_values = np.full(len(condition_mask), np.nan)
        for unit, included in enumerate(condition_mask & (self.trial_counts > 0)):
            counts, means = self.trial_counts[unit, included], self.mean[unit, included]
            if not 1 < len(counts) < counts.sum():
                continue
            if np.ptp(means) < 1e-9:  # F would be 0 / 0 if the rates are constant too
                p_values[unit] = 1
                continue
            variances = self.sum_of_squares[unit, included] / np.maximum(counts - 1, 1)
            with np.errstate(divide="ignore", invalid="ignore"):
                p_values[unit] = anova_generic(means, variances, counts, use_var="equal").pvalue
        return p_values


def compute_tuning_curves(spikes: Spikes, peak: Sequence[float], bin_width: float) -> TuningCurves:
    """Measure rates in each unit's peak bin and its two neighbors.

    The peak bin has the most spikes over all conditions, among the bins of `bin_width` seconds
    within `peak`, which is (start, end) in seconds from the onset.
    """
    edges = peak[0] + bin_width * np.arange(-1, round((peak[1] - peak[0]) / bin_width) + 2)
    shape = len(spikes.units), len(spikes.conditions)
    curves = TuningCurves(
        np.full(shape[0], np.nan), np.zeros(shape, int), np.full(shape, np.nan), np.zeros(shape)
    )
    for session in spikes.iter_sessions():
        counts = session.count_spikes(session.trials["onset"], np.c_[edges[:-1], edges[1:]])
        peak_indices = counts[..., 1:-1].sum(axis=0).argmax(axis=1)
        window = np.take_along_axis(counts, peak_indices[None, :, None] + np.arange(3), axis=2)
        rates, labels = window.sum(axis=2) / (3 * bin_width), spikes.get_labels(session)
        curves.peak[session.units] = (edges[peak_indices + 1] + bin_width / 2).round(9)
        for label in np.unique(labels):
            condition_rates = rates[labels == label]
            curves.trial_counts[session.units, label] = len(condition_rates)
            curves.mean[session.units, label] = condition_rates.mean(axis=0)
            curves.sum_of_squares[session.units, label] = condition_rates.var(axis=0) * len(
                condition_rates
            )
    return curves


def fit_cosine(means: Floats) -> tuple[Floats, Floats, Floats]:
    """Return R², amplitude and phase (in conditions) of a cosine fitted to `means`.

    `means` is (..., condition_count), with the conditions evenly spaced on a circle.
    """
    condition_count = means.shape[-1]
    coefficient = (
        means
        @ np.exp(2j * np.pi * np.arange(condition_count) / condition_count)
        * 2
        / condition_count
    )
    variance = means.var(axis=-1)
    r2 = np.abs(coefficient) ** 2 / 2 / np.where(variance > 1e-12, variance, np.nan)
    return r2, np.abs(coefficient), np.angle(coefficient) / (2 * np.pi) % 1 * condition_count


def classify_units(
    responses: Responses, curves: TuningCurves, order: Sequence[int] | None
) -> pd.DataFrame:
    """Return a row for each unit. `order` has the condition indices in cyclic order, or is None."""
    response_counts = (responses.q <= SIGNIFICANCE_LEVEL).sum(axis=1)
    has_trials = curves.trial_counts > 0
    p_values = np.where(response_counts > 0, curves.compute_anova_p_values(has_trials), np.nan)
    q_values = compute_q_values(p_values)
    is_tuned = q_values <= SIGNIFICANCE_LEVEL
    # NaN sorts last, so these are ranks in decreasing order of rate.
    ranks = np.argsort(-curves.mean.round(9), axis=1, kind="stable").argsort(axis=1)
    sharp_p_values = np.where(
        is_tuned, curves.compute_anova_p_values(has_trials & (ranks >= 2)), np.nan
    )
    is_sharp = sharp_p_values > MIN_SHARP_P
    may_be_broad = is_tuned & ~(is_sharp & (response_counts <= 2))

    r2, amplitude, phase, alternative_fractions = np.full((4, len(p_values)), np.nan)
    if order is not None and len(order) >= MIN_CYCLE_LENGTH:
        is_fitted = is_tuned & has_trials.all(axis=1)
        means = curves.mean[is_fitted][:, order]
        r2[is_fitted], amplitude[is_fitted], phase[is_fitted] = fit_cosine(means)
        cycles = list_alternative_cycles(len(order))
        alternative_fractions[is_fitted] = [
            (fit_cosine(row[cycles])[0] > MIN_BROAD_R2).mean() for row in means
        ]
    is_broad = may_be_broad & (r2 > MIN_BROAD_R2)
    return pd.DataFrame(
        {
            "responsive": response_counts > 0,
            "tuned": is_tuned,
            "tuning": np.select([is_broad, is_sharp], ["broad", "sharp"], "none"),
            "excluded": np.select(
                [responses.is_auditory, responses.is_silent], ["auditory", "silent"], ""
            ),
            "responds_to": response_counts,
            "q_responsive": np.fmin.reduce(responses.q, axis=1),
            "peak": np.where(response_counts > 0, curves.peak, np.nan),
            "p_tuned": p_values,
            "q_tuned": q_values,
            "p_alike": sharp_p_values,
            "r2": r2,
            "amplitude": amplitude,
            "phase": phase,
            "broad_in_other_orders": alternative_fractions * may_be_broad,
        }
    )
