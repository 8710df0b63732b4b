"""Contrasts across participants.

The tests run on each participant's t, since the effects' units differ between scans.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from lexicortex.analyses.glm.results import Contrasts
from lexicortex.arrays import Floats, Ints
from lexicortex.constants import SCORE_COLUMNS
from lexicortex.stats.one_sample import compute_crossed_p, estimate_covariance, run_t_test
from lexicortex.stats.table import (
    SINGLE_PARTICIPANT_RESULT,
    TestResult,
    TestRow,
    compute_q_values,
    tabulate_tests,
)
from lexicortex.study.first_level import GroupTest

Reducer = Callable[[Floats], Floats]
"""Maps a participant's (..., channel) values to the (..., location) values that are tested."""


def build_region_scores(
    participant: str, fit: Contrasts, regions: Mapping[str, Ints]
) -> pd.DataFrame:
    """Return each region's mean effect and t over its usable channels, and p if there is one."""
    rows = []
    for region, channels in _get_usable_channels(fit, regions).items():
        for metric, values in ("effect", fit.effects), ("t", fit.t):
            for name, region_values, p in zip(
                fit.names, values[:, channels], fit.p[:, channels], strict=True
            ):
                score = region_values.mean(dtype=float) if len(region_values) else np.nan
                channel_p = float(p[0]) if len(p) == 1 else np.nan
                rows.append((participant, region, name, metric, score, 0.0, channel_p, np.nan))
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)


def compute_region_tests(
    fits: Sequence[Contrasts],
    regions: Sequence[Mapping[str, Ints]],
    group_test: GroupTest = "crossed-t",
) -> pd.DataFrame:
    """Test the mean t of each region, with a family for each contrast.

    Args:
        fits: Each participant's contrasts.
        regions: Each participant's channel indices, by region.
        group_test: `t-test` ignores the error that participants share.
    """
    usable = [_get_usable_channels(*pair) for pair in zip(fits, regions, strict=True)]
    region_names = list(dict.fromkeys(region for mapping in regions for region in mapping))
    tests = []
    for name in dict.fromkeys(name for fit in fits for name in fit.names):
        indices = [index for index, fit in enumerate(fits) if name in fit.names]
        # Regions that have the same participants are tested in one pass over the surrogates.
        cohorts: dict[tuple[int, ...], list[str]] = {}
        for region in (
            region for region in region_names if any(region in usable[index] for index in indices)
        ):
            cohort = tuple(index for index in indices if len(usable[index].get(region, ())))
            cohorts.setdefault(cohort, []).append(region)
        by_region: dict[str, TestRow] = {}
        for cohort, names in cohorts.items():
            reducers = [
                _build_averager([usable[index][region] for region in names]) for index in cohort
            ]
            results = _build_region_test_rows(
                [fits[index] for index in cohort], name, reducers, names, group_test
            )
            by_region |= {test.region: test for test in results}
        tests += [by_region[region] for region in region_names if region in by_region]
    return tabulate_tests(tests)


def compute_group_maps(
    fits: Sequence[Contrasts],
    name: str,
    reducers: Sequence[Reducer],
    group_test: GroupTest = "crossed-t",
) -> dict[str, Floats]:
    """Return the (location,) `t`, `p` and `q` of a contrast. They are NaN where all t are equal.

    Args:
        fits: The contrasts of two or more participants.
        name: The contrast.
        reducers: For each participant, the function that gives the locations.
        group_test: `t-test` ignores the error that participants share. `t` is Student's either way.
    """
    values = _stack_t_values(fits, name, reducers)
    t, p = run_t_test(values, two_sided=True)
    if group_test == "crossed-t":
        p = compute_crossed_p(values, *_measure_shared_error(fits, name, reducers), two_sided=True)
    t, p = np.where(np.ptp(values, axis=0) > 0, (t, p), np.nan)
    return {"t": t, "p": p, "q": compute_q_values(p)}


def _get_usable_channels(fit: Contrasts, regions: Mapping[str, Ints]) -> dict[str, Ints]:
    is_usable = np.isfinite(fit.t).all(axis=0)
    return {region: channels[is_usable[channels]] for region, channels in regions.items()}


def _build_averager(regions: Sequence[Ints]) -> Reducer:
    return lambda values: np.stack(
        [values[..., channels].mean(-1, dtype=float) for channels in regions], -1
    )


def _stack_t_values(fits: Sequence[Contrasts], name: str, reducers: Sequence[Reducer]) -> Floats:
    pairs = zip(fits, reducers, strict=True)
    return np.array([reducer(fit.t[fit.names.index(name)]) for fit, reducer in pairs], float)


def _build_region_test_rows(
    fits: Sequence[Contrasts],
    name: str,
    reducers: Sequence[Reducer],
    regions: Sequence[str],
    group_test: GroupTest,
) -> list[TestRow]:
    values = _stack_t_values(fits, name, reducers).reshape(len(fits), len(regions))
    outcomes = [SINGLE_PARTICIPANT_RESULT] * len(regions)
    if len(fits) > 1:
        maps = compute_group_maps(fits, name, reducers, group_test)
        constant = TestResult("none", note="all participants have the same value")
        outcomes = [
            constant if np.isnan(p) else TestResult(group_test, float(t), float(p))
            for t, p in zip(maps["t"], maps["p"], strict=True)
        ]
    return [
        TestRow.of((name, region, "t", name, "chance"), effects, outcome)
        for region, effects, outcome in zip(regions, values.T, outcomes, strict=True)
    ]


def _measure_shared_error(
    fits: Sequence[Contrasts], name: str, reducers: Sequence[Reducer]
) -> tuple[Floats, Floats]:
    """Return the mean (location,) covariance of two participants' t, and its `uncertainty`.

    Participants who share a run's timeline form a cohort. Pairs within a cohort use the surrogates
    by time, and other pairs those by stimulus. One participant is in memory at a time.
    """
    shares_run = [
        [not set(first.timelines).isdisjoint(second.timelines) for first in fits] for second in fits
    ]
    cohort_count, cohorts = connected_components(np.array(shares_run))
    participant_count, earlier_cohorts = len(fits), np.zeros((1, 1))
    products, squares = np.zeros((2, 2, 1))
    design_covariance = np.zeros(fits[0].surrogate_covariance.shape[1:])
    for cohort in range(cohort_count):
        indices, total = np.flatnonzero(cohorts == cohort).tolist(), np.zeros((2, 1, 1))
        partner_counts = np.array([len(indices) - 1, participant_count - len(indices)])
        pair_fractions = partner_counts / (participant_count - 1)
        for index in indices:
            row = fits[index].names.index(name)
            surrogates = reducers[index](fits[index].surrogates[row])
            pairs = zip(surrogates, (total[0], earlier_cohorts), strict=True)
            products = products + [(current * others).sum(axis=0) for current, others in pairs]
            squares = squares + pair_fractions[:, None] * np.square(surrogates).sum(axis=1)
            total = total + surrogates
            design_covariance += (
                pair_fractions[:, None, None] * fits[index].surrogate_covariance[row]
            )
        earlier_cohorts = earlier_cohorts + total[1]
    traces = np.trace(design_covariance, axis1=1, axis2=2)
    degrees_of_freedom = traces**2 / np.square(design_covariance).sum(axis=(1, 2)).clip(1e-300)
    covariance, uncertainty = estimate_covariance(
        2 * products, squares, participant_count, degrees_of_freedom.clip(1)[:, None]
    )
    return covariance.sum(axis=0), uncertainty.sum(axis=0)
