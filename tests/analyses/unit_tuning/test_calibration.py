"""The figures under "Validation" in docs/unit-tuning.md. `pytest -s` prints them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from lexicortex.analyses.unit_tuning.cycles import align_cycle, find_best_cycle
from lexicortex.analyses.unit_tuning.decoder import cross_validate, score_trials, select_penalties
from lexicortex.analyses.unit_tuning.decoding import compute_null_statistics, decode_population
from lexicortex.analyses.unit_tuning.population import Population, SessionCounts, build_populations
from lexicortex.analyses.unit_tuning.responses import Contrast, find_responses
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.significance import run_accuracy_tests, run_order_tests
from lexicortex.analyses.unit_tuning.spikes.data import Spikes
from lexicortex.analyses.unit_tuning.spikes.tabular import (
    build_spikes_from_columns,
    read_spike_sheets,
)
from lexicortex.analyses.unit_tuning.unit_tables import build_unit_tables
from lexicortex.stats import table
from tests.analyses.unit_tuning.cases import PAPER_AREAS, simulate_study

pytestmark = pytest.mark.slow
METHOD = UnitMethod()
CONTRAST = Contrast(METHOD.baseline, METHOD.response, "exact")


def is_within_significance_level(count, run_count):
    return binom.sf(count - 1, run_count, 0.05) > 0.01


def test_objects_are_decoded_from_real_spikes(data):
    spikes = read_spike_sheets(data / "objects/spikes.tsv.gz", data / "objects/trials.tsv", "error")
    contrast = Contrast([-0.5, 0], [0, 0.2], "exact")
    population = build_populations(spikes, contrast, [[0.1, 0.2], [0.2, 0.3]], 6)[0]["all"]
    real = [
        decode_population(population, 1, 0.2, seed, include_subsets=False).trial_scores.mean()
        for seed in range(10)
    ]
    permuted_counts = [
        population.match_trials(np.random.default_rng(seed), permute_labels=True)
        for seed in range(10)
    ]
    null = [
        score_trials(cross_validate(item, select_penalties(item, 6))[0]).mean()
        for item in permuted_counts
    ]
    print(f"{np.mean(real):.3f} ({min(real):.3f} to {max(real):.3f}); permuted {np.mean(null):.3f}")
    assert np.mean(real) >= 0.85
    assert np.mean(null) == pytest.approx(1 / 7, abs=0.02)


@pytest.mark.parametrize("gain", [80, 40])
def test_simulated_units_and_order_are_recovered_with_716_units(gain):
    records, orders = [], []
    for seed in range(5):
        study = simulate_study(PAPER_AREAS, seed, sessions=14, gain=gain)
        spikes = build_spikes_from_columns(study.spikes, study.trials)
        records.append(build_unit_tables(spikes, METHOD)[0]["units"].merge(study.truth))
        population = build_populations(spikes, CONTRAST, METHOD.bins, 6)[0]["STG"]
        cycle = find_best_cycle(
            decode_population(
                population, 30, 0.2, seed, include_subsets=False
            ).wrong_class_confusion
        )
        orders.append(
            "".join(align_cycle([spikes.conditions[i] for i in cycle], spikes.conditions))
        )
    units = pd.concat(records, ignore_index=True)
    predicted_kinds = np.select(
        [units.excluded != "", ~units.responsive, ~units.tuned],
        [units.excluded, "unresponsive", "untuned"],
        units.tuning.replace("broad", "cosine"),
    )
    recovered = (units.kind == predicted_kinds).groupby(units.kind).mean()
    print(recovered.round(3).to_dict(), orders)
    assert len(units) == 5 * 716
    assert len(recovered) == 6
    assert recovered.min() >= 0.8
    assert orders == ["aeiuo"] * 5


@pytest.mark.parametrize("rate", [1, 5, 20])
def test_poisson_noise_stays_within_the_false_discovery_rate(rate):
    study = simulate_study({"A": {"unresponsive": 716}}, sessions=14, rate=0.1)
    template = build_spikes_from_columns(study.spikes, study.trials)
    rng, end, run_count = np.random.default_rng(rate), template.trials.cue.max() + 2, 40
    false_positives = np.zeros(3, int)
    for _ in range(run_count):
        times = [np.sort(rng.uniform(0, end, rng.poisson(rate * end))) for _ in range(716)]
        spikes = Spikes(template.units, times, template.trials, template.conditions, [])
        exact = find_responses(spikes, CONTRAST)
        published = find_responses(spikes, Contrast(METHOD.baseline, METHOD.response, "t"))
        false_positives += [
            (exact.q <= 0.05).any(),
            exact.is_auditory.any(),
            (published.q <= 0.05).any(),
        ]
    print(
        f"of {run_count}: responsive {false_positives[0]}, auditory {false_positives[1]}; by the "
        f"t-test {false_positives[2]}"
    )
    assert false_positives[:2].max() <= 0.05 * run_count
    assert rate > 1 or false_positives[2] > run_count / 2


def test_weak_responses_without_tuning_are_seldom_called_tuned():
    """The same trials select the responsive units and test their tuning."""
    study = simulate_study({"A": {"untuned": 100, "unresponsive": 616}}, sessions=14, rate=0.1)
    template, rng = build_spikes_from_columns(study.spikes, study.trials), np.random.default_rng(0)
    onsets = {session.name: session.trials.onset.to_numpy() for session in template.iter_sessions()}
    is_untuned, end, records = (
        template.units.merge(study.truth).kind == "untuned",
        template.trials.cue.max(),
        [],
    )
    for _ in range(run_count := 40):
        times = [rng.uniform(0, end + 2, rng.poisson(5 * (end + 2))) for _ in is_untuned]
        for unit, session in template.units.session[is_untuned].items():
            evoked = onsets[session].repeat(rng.poisson(4, len(onsets[session])))
            times[unit] = np.r_[times[unit], evoked + rng.uniform(-0.05, 0.3, len(evoked))]
        spikes = Spikes(
            template.units, list(map(np.sort, times)), template.trials, template.conditions, []
        )
        records.append(build_unit_tables(spikes, METHOD)[0]["areas"].iloc[0])
    records = pd.DataFrame(records)
    false_positives = (records.tuned > 0).sum()
    print(
        f"{records.responsive.mean():.0f} responsive, {records.tuned.mean()} tuned; "
        f"{false_positives} of {run_count}"
    )
    assert is_within_significance_level(false_positives, run_count)


def simulate_unordered_population(rng, tuning):
    """Two sessions of units with random tuning, which share a gain in each trial."""
    blocks = []
    for trials in 4, 6:
        labels = np.repeat(range(5), trials)
        rates = np.exp(tuning * rng.normal(size=(5, 6, 1)))[labels]
        counts = rng.poisson(2 * rates * rng.gamma(10, 0.1, (len(labels), 1, 1)) * np.ones(2))
        blocks.append(SessionCounts("", np.arange(6), counts, labels))
    return Population(blocks, 3, 5)


@pytest.mark.parametrize("tuning", [0, 0.7])
def test_the_permutation_tests_hold_their_level(tuning):
    """Noise is the null of both tests, and tuning with no order is that of the order's."""
    rng, studies, records = np.random.default_rng(0), 30, []
    for seed in range(studies):
        regions = {name: simulate_unordered_population(rng, tuning) for name in "ABCD"}
        results = {
            name: decode_population(item, 2, 0.2, seed, include_subsets=False)
            for name, item in regions.items()
        }
        nulls = {
            name: compute_null_statistics(item, range(24), seed) for name, item in regions.items()
        }
        tests = [
            *run_accuracy_tests(results, nulls, "permutation"),
            *run_order_tests(results, nulls),
        ]
        records.append(table.tabulate_tests(tests).assign(study=seed))
    for family, item in pd.concat(records).groupby("family"):
        rejection_count, discovery_count = (
            (item.p <= 0.05).sum(),
            (item.groupby("study").q.min() <= 0.05).sum(),
        )
        print(
            f"{family}: p ≤ 0.05 in {rejection_count} of {len(item)}; q in {discovery_count} of "
            f"{studies} studies"
        )
        if tuning and family == "accuracy":
            assert rejection_count > 0.8 * len(item)
        else:
            assert is_within_significance_level(rejection_count, len(item))
            assert is_within_significance_level(discovery_count, studies)
