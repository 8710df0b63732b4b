"""The table of an encoding analysis's group tests. All of them are on score − chance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from lexicortex.analyses.encoding.results import RSA_CONTRAST, Scores
from lexicortex.analyses.encoding.tables import (
    Nulls,
    compute_permutation_statistics,
    subtract_chance,
)
from lexicortex.analyses.encoding.variance_factors import (
    compute_training_factor,
    compute_two_vs_two_factor,
    estimate_rsa_factor,
)
from lexicortex.arrays import Floats, Ints
from lexicortex.constants import CROSS_PARTICIPANT, CROSSED_T, METRICS, RSA, SIGNED_RANK, TWO_VS_TWO
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.splits import Fold
from lexicortex.stats.families import add_metric_suffix, get_chance_family
from lexicortex.stats.group_tests import build_test_row
from lexicortex.stats.permutation import run_pooled_tests
from lexicortex.stats.table import TestResult, TestRow, tabulate_tests


@dataclass(frozen=True)
class StimulusSample:
    """The stimuli of an analysis, and what makes their scores depend on each other."""

    ids: Sequence[str]
    group_labels: Ints
    """Shape (stimulus_count,). Stimuli with the same label are one sampling unit."""
    design: Design
    """The folds of the participants who saw the most stimuli."""
    pair_folds: Sequence[Fold] = ()
    """Their folds for `2v2`, if that is among the metrics."""


def build_tests_table(
    results: Mapping[str, Scores],
    nulls: Nulls,
    comparisons: Mapping[str, Sequence[tuple[str, str]]],
    sample: StimulusSample,
    *,
    measured: bool = True,
    method: str = CROSSED_T,
    test_cross_participant: bool = False,
) -> pd.DataFrame:
    """Test each model against chance, and each family's pairs of models against each other.

    Args:
        results: Each participant's scores.
        nulls: The scores under permutation. A model that has them gets the permutation test.
        comparisons: The pairs of models, by the name of their family.
        sample: The stimuli and their folds.
        measured: Whether chance is the measured level or the nominal one.
        method: The test of all other effects: `crossed-t` or `signed-rank`.
        test_cross_participant: Whether `cross-participant` gets the published signed-rank tests.
    """
    tester = _EffectTester(results, sample, measured, method, test_cross_participant)
    tests = [test for row in tester.rows for test in tester.test_against_chance(*row, nulls)]
    for metric, (family, pairs) in product(METRICS, comparisons.items()):
        for model, versus in pairs:
            tests += tester.compare_models(add_metric_suffix(family, metric), metric, model, versus)
    return tabulate_tests(tests, has_intervals=True)


class _EffectTester:
    def __init__(
        self,
        results: Mapping[str, Scores],
        sample: StimulusSample,
        measured: bool,
        method: str,
        test_cross_participant: bool,
    ) -> None:
        self.results, self.sample, self.measured = results, sample, measured
        self.method, self.test_cross_participant = method, test_cross_participant
        self.rows = list(
            dict.fromkeys(
                row for scores in results.values() for row in scores.rows if row[1] != RSA_CONTRAST
            )
        )
        self.regions = list(dict.fromkeys(r for scores in results.values() for r in scores.regions))
        ids = pd.Index(sample.ids)
        self.columns = [ids.get_indexer(pd.Index(scores.stimuli)) for scores in results.values()]
        self.training_factor = compute_training_factor(sample.design.folds)
        self.variance_factors = dict[str, float]()
        if sample.pair_folds:
            self.variance_factors[TWO_VS_TWO] = compute_two_vs_two_factor(
                sample.pair_folds, sample.group_labels[sample.design.seen], self.training_factor
            )

    def test_against_chance(self, model: str, metric: str, nulls: Nulls) -> Iterator[TestRow]:
        effects = {region: self._get_effects(model, metric, region) for region in self.regions}
        null = nulls.get(add_metric_suffix(model, metric))
        outcomes = self._run_permutation_tests(effects, null, metric) if null else {}
        for region, values in effects.items():
            key = _get_family(model, metric), region, metric, model, "chance"
            yield self._build_row(key, values, outcomes.get(region))

    def compare_models(
        self, family: str, metric: str, model: str, versus: str
    ) -> Iterator[TestRow]:
        """Yield nothing unless both models have the metric."""
        if (model, metric) in self.rows and (versus, metric) in self.rows:
            for region in self.regions:
                first, second = (self._get_effects(m, metric, region) for m in (model, versus))
                yield self._build_row((family, region, metric, model, versus), first - second)

    def _get_effects(self, model: str, metric: str, region: str) -> Floats:
        """Return score − chance as (participant_count, stimulus_count), or NaN if unscored."""
        effects = np.full((len(self.results), len(self.sample.ids)), np.nan)
        for row, scores, columns in zip(effects, self.results.values(), self.columns, strict=True):
            if region in scores.regions and (model, metric) in scores.rows:
                index = scores.regions.index(region), scores.rows.index((model, metric))
                row[columns] = subtract_chance(scores.values[index], self.measured, metric)
        return effects

    def _run_permutation_tests(
        self, effects: Mapping[str, Floats], null: Mapping[tuple[str, str], Floats], metric: str
    ) -> dict[str, TestResult]:
        """Test the group mean in each region that has scores, with the regions' nulls pooled."""
        observed, null_statistics = {}, []
        for region, values in effects.items():
            is_scored = ~np.isnan(values).all(axis=1)
            if is_scored.any():
                participants = np.array(list(self.results), object)[is_scored]
                samples = [null[participant, region] for participant in participants]
                observed[region], permuted = compute_permutation_statistics(
                    values[is_scored], samples, self.measured, metric
                )
                null_statistics.append(permuted)
        if not observed:
            return {}
        return run_pooled_tests(
            observed, np.array([*observed.values()]), np.stack(null_statistics, 1)
        )

    def _build_row(
        self,
        key: tuple[str, str, str, str, str],
        effects: Floats,
        outcome: TestResult | None = None,
    ) -> TestRow:
        _, region, metric, model, versus = key
        is_dependent = CROSS_PARTICIPANT in (model, versus)
        variance_factor = self.variance_factors.get(metric, self.training_factor)
        if metric == RSA:
            contrasts = self._get_effects(model, RSA_CONTRAST, region)
            if versus != "chance":
                contrasts -= self._get_effects(versus, RSA_CONTRAST, region)
            variance_factor = estimate_rsa_factor(effects, contrasts, self.sample.group_labels)
        test = build_test_row(
            key,
            effects,
            self.sample.group_labels,
            variance_factor=variance_factor,
            method=SIGNED_RANK if is_dependent else self.method,
            permutation_outcome=outcome,
        )
        if not is_dependent or not test.n:
            return test
        reason = f"the scores of {CROSS_PARTICIPANT} depend on each other"
        if not self.test_cross_participant:
            return test.remove_test(f"an untested reference level, as {reason}")
        note = test.note if test.test == "none" else f"p is too small, as {reason}"
        return replace(test, note=note, ci_low=np.nan, ci_high=np.nan)


def _get_family(model: str, metric: str) -> str:
    if metric not in METRICS:
        return f"joint:{model}" if metric == "joint" else metric
    return add_metric_suffix(get_chance_family(model), metric)
