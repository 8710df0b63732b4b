"""Error rates of the default tests of `unit-tuning` on simulated Poisson units."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.decoding import compute_null_statistics, decode_population
from lexicortex.analyses.unit_tuning.population import Population, SessionCounts
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.significance import run_accuracy_tests, run_order_tests
from lexicortex.analyses.unit_tuning.spikes.data import Spikes
from lexicortex.analyses.unit_tuning.unit_tables import build_unit_tables
from lexicortex.arrays import Floats
from tools.calibration.rates import Rate, compute_rate

KIND = "unit-tuning"
CONDITIONS = list("aeiou")
PURE_NOISE, UNEVEN_RATES, UNORDERED_TUNING = "pure noise", "uneven rates", "tuning without order"
FOLD_COUNT, PERMUTATION_COUNT, UNITS_PER_SESSION = 3, 19, 6
"""Smaller than the defaults, since each permutation refits the decoder."""


def simulate_rates(quick: bool) -> list[Rate]:
    """Return the rejection rates of the tests of single units and of the decoder."""
    return [*_simulate_unit_rates(quick), *_simulate_decoder_rates(quick)]


def _simulate_unit_rates(quick: bool) -> Iterator[Rate]:
    """Yield the rates of the responsiveness test, which also finds auditory units, and the ANOVA.

    Units are independent, so each counts as a study.
    """
    unit_count = 200 if quick else 1500
    nulls = [UNEVEN_RATES] if quick else [PURE_NOISE, UNEVEN_RATES]
    for null, trial_count in product(nulls, [120] if quick else [40, 120, 500]):
        rng = np.random.default_rng([len(null), trial_count])
        design = f"{trial_count} trials"
        spikes = _simulate_spikes(rng, null, trial_count, unit_count, evoked_count=0)
        p_values = build_unit_tables(spikes, UnitMethod())[0]["tuning"].p.to_numpy()
        by_unit = list(p_values.reshape(unit_count, -1))
        # With 8 trials per condition, the binomial test has few spikes and is very discrete.
        is_discrete = trial_count == 40
        yield compute_rate(
            KIND, "responsive", null, design, by_unit, may_be_conservative=is_discrete
        )
        # A weak response makes the preceding selection of responsive units matter.
        evoked_count = 30 / np.sqrt(trial_count)
        spikes = _simulate_spikes(rng, null, trial_count, unit_count, evoked_count)
        p_values = build_unit_tables(spikes, UnitMethod())[0]["units"].p_tuned.dropna().to_numpy()
        yield compute_rate(KIND, "tuned", null, design, list(p_values))


def _simulate_spikes(
    rng: np.random.Generator, null: str, trial_count: int, unit_count: int, evoked_count: float
) -> Spikes:
    """Return one session, in which every condition evokes `evoked_count` spikes on average."""
    cues = 2 + 3.0 * np.arange(trial_count)
    conditions = rng.permutation(np.resize(CONDITIONS, trial_count))
    trials = pd.DataFrame(
        {
            "session": "1",
            "condition": conditions,
            "control": False,
            "cue": cues,
            "onset": cues + 0.5,
        }
    )
    times = []
    for _ in range(unit_count):
        gains = _draw_gains(rng, null, (trial_count,))
        firing_rate = 5 if null == PURE_NOISE else rng.uniform(1, 20)
        spontaneous = cues.repeat(rng.poisson(2 * firing_rate * gains))
        evoked = cues.repeat(rng.poisson(evoked_count * gains))
        spontaneous += rng.uniform(-1, 1, len(spontaneous))
        evoked += rng.uniform(0.45, 0.8, len(evoked))
        times.append(np.sort(np.r_[spontaneous, evoked]))
    units = pd.DataFrame({"session": "1", "unit": list(map(str, range(unit_count))), "area": ""})
    return Spikes(units, times, trials, CONDITIONS, [])


def _draw_gains(rng: np.random.Generator, null: str, shape: tuple[int, ...]) -> Floats:
    """Return each trial's multiplier of the firing rate: 1, or with an SD of 0.5."""
    return np.ones(shape) if null == PURE_NOISE else rng.gamma(4, 0.25, shape)


def _simulate_decoder_rates(quick: bool) -> Iterator[Rate]:
    """Yield the rates of the accuracy and order tests. Tuning is a null for the latter only."""
    designs = [(PURE_NOISE, [8]), (UNEVEN_RATES, [100, 60]), (UNORDERED_TUNING, [24, 16])]
    for design_index, (null, trial_counts) in enumerate(designs[-2:] if quick else designs):
        rng, accuracy_p_values, order_p_values = np.random.default_rng(design_index), [], []
        # The order test is not exact if units share their noise, so that null gets more studies.
        study_count = 15 if quick else 500 if null == UNORDERED_TUNING else 150
        for seed in range(study_count):
            population = _simulate_population(rng, null, trial_counts)
            results = {"all": decode_population(population, 1, 0.2, seed, include_subsets=False)}
            null_samples = {
                "all": compute_null_statistics(population, range(PERMUTATION_COUNT), seed)
            }
            accuracy_p_values.append(run_accuracy_tests(results, null_samples, "permutation")[0].p)
            order_p_values.append(run_order_tests(results, null_samples)[0].p)
        design = (
            f"{len(trial_counts)} session(s), up to {max(trial_counts) * len(CONDITIONS)} trials"
        )
        if null != UNORDERED_TUNING:
            yield compute_rate(KIND, "accuracy", null, design, accuracy_p_values)
        yield compute_rate(KIND, "order", null, design, order_p_values)


def _simulate_population(
    rng: np.random.Generator, null: str, trial_counts: list[int]
) -> Population:
    """Return a session for each count of trials per condition. Its units share a trial's gain."""
    sessions = []
    for trial_count in trial_counts:
        labels = np.repeat(range(len(CONDITIONS)), trial_count)
        means = 2 * _draw_gains(rng, null, (len(labels), 1, 1)) * np.ones((UNITS_PER_SESSION, 3))
        if null == UNEVEN_RATES:
            means *= rng.uniform(0.1, 2, (UNITS_PER_SESSION, 1))
        elif null == UNORDERED_TUNING:
            means *= rng.lognormal(0, 0.5, (len(CONDITIONS), UNITS_PER_SESSION, 1))[labels]
        sessions.append(SessionCounts("", np.arange(UNITS_PER_SESSION), rng.poisson(means), labels))
    return Population(sessions, FOLD_COUNT, int(np.median(trial_counts)))
