"""Tests of each unit's response to the listening controls and to each condition."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from lexicortex.analyses.unit_tuning.spikes.data import Session, Spikes, get_response_events
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.stats.one_sample import run_t_test
from lexicortex.stats.table import compute_q_values


@dataclass(frozen=True)
class Contrast:
    """A `baseline` and a `response` window, and the `test` ("exact" or "t") between them."""

    baseline: list[float]
    response: list[float]
    test: str

    @property
    def durations(self) -> Floats:
        return np.diff([self.baseline, self.response])[:, 0]

    def count_spikes(self, session: Session) -> Ints:
        """Return the baseline and response spike counts, as (trial_count, unit_count, 2)."""
        baseline_counts = session.count_spikes(session.trials["cue"], self.baseline)
        response_counts = session.count_spikes(get_response_events(session.trials), self.response)
        return np.concatenate([baseline_counts, response_counts], axis=2)

    def compute_p_values(self, counts: Ints) -> Floats:
        """Return each unit's two-sided p-value from `count_spikes`, or NaN for under two trials."""
        if len(counts) < 2:
            return np.full(counts.shape[1], np.nan)
        rate_differences = np.diff(counts / self.durations)[..., 0].round(9)
        p_values = np.nan_to_num(run_t_test(rate_differences, two_sided=True)[1], nan=1)
        if self.test == "t":
            return p_values
        totals = counts.sum(axis=0)
        tails = bdtr(
            totals, totals.sum(axis=1, keepdims=True), self.durations / self.durations.sum()
        )
        return np.maximum(p_values, (2 * tails.min(axis=1)).clip(max=1))


@dataclass(frozen=True)
class Responses:
    is_silent: Bools
    """The units with no spike in either window of any trial."""
    is_auditory: Bools
    rates: Floats
    """(unit_count, condition_count, 2): the mean rates in the baseline and in the response."""
    p: Floats
    """(unit_count, condition_count), as is `q`. NaN where no test was run."""
    q: Floats


def find_auditory_units(spikes: Spikes, contrast: Contrast) -> Bools:
    """Return a mask of the units that respond to any type of control trial, or to all pooled."""
    unit_indices: list[Ints] = [np.zeros(0, int)]
    p_values: list[Floats] = [np.zeros(0)]
    for session in spikes.iter_sessions(control=True):
        counts = contrast.count_spikes(session)
        has_spikes = counts.any(axis=(0, 2))
        has_onset = session.trials["onset"].notna()
        trial_groups = [*session.trials.groupby(["condition", has_onset]).indices.values()]
        pooled_groups = [np.flatnonzero(has_onset), np.arange(len(has_onset))]
        for trial_indices in dict.fromkeys(map(tuple, [*trial_groups, *pooled_groups])):
            unit_indices.append(session.units[has_spikes])
            p_values.append(contrast.compute_p_values(counts[list(trial_indices)][:, has_spikes]))
    auditory_indices = np.concatenate(unit_indices)[
        compute_q_values(np.concatenate(p_values)) <= SIGNIFICANCE_LEVEL
    ]
    return np.isin(np.arange(len(spikes.units)), auditory_indices)


def find_responses(spikes: Spikes, contrast: Contrast) -> Responses:
    """Test `contrast` for each unit and condition, omitting silent and auditory units."""
    shape = len(spikes.units), len(spikes.conditions)
    is_silent, rates, p_values = (
        np.ones(shape[0], bool),
        np.full((*shape, 2), np.nan),
        np.full(shape, np.nan),
    )
    for session in spikes.iter_sessions():
        counts, labels = contrast.count_spikes(session), spikes.get_labels(session)
        is_silent[session.units] = ~counts.any(axis=(0, 2))
        for label in np.unique(labels):
            rates[session.units, label] = counts[labels == label].mean(axis=0) / contrast.durations
            p_values[session.units, label] = contrast.compute_p_values(counts[labels == label])
    is_auditory = find_auditory_units(spikes, contrast)
    p_values[is_silent | is_auditory] = np.nan
    return Responses(
        is_silent & ~is_auditory, is_auditory, rates, p_values, compute_q_values(p_values)
    )
