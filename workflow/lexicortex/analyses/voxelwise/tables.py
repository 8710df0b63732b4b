"""Region summaries, and their tests over participants and stimuli."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lexicortex.analyses.voxelwise.contributions import studentize_totals
from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.arrays import Floats, Ints
from lexicortex.constants import CROSSED_T, SCORE_COLUMNS
from lexicortex.stats.families import get_chance_family
from lexicortex.stats.group_tests import build_test_row, estimate_mean
from lexicortex.stats.permutation import compute_permutation_p, run_pooled_tests
from lexicortex.stats.table import TestRow, tabulate_tests

NULL_VARIANCE_FACTOR = 2
"""If a model predicts nothing, each stimulus's noise enters the score through its own prediction
and equally through the other folds' predictions. Every train-test pair also occurs reversed, so the
score's variance is twice that between the stimuli's contributions."""
MIN_SIGNAL_T = 2.5
"""A model whose t against chance is lower than this may predict nothing."""


@dataclass
class RegionSample:
    """One model's results in one region, for each participant who has a usable voxel in it."""

    group_labels: list[Ints] = field(default_factory=list)
    effects: list[Floats] = field(default_factory=list)
    noise_effects: list[Floats] = field(default_factory=list)
    totals: Floats | None = None
    """The participants' sum of `FitResult.region_totals`, over the permutations that all have."""

    def add_participant(self, result: FitResult, region_index: int) -> None:
        if np.isnan(result.effects[region_index, 0]):
            return
        totals = result.region_totals[region_index] if result.region_totals.size else None
        if totals is not None and self.totals is not None:
            self.totals = self.totals[: len(totals)] + totals[: len(self.totals)]
        else:
            self.totals = None if self.effects else totals
        self.group_labels.append(result.group_labels)
        self.effects.append(result.effects[region_index])
        if result.noise_effects.size:
            self.noise_effects.append(result.noise_effects[region_index])

    def align_groups(self, values: Sequence[Floats]) -> Floats:
        """Return shape (participant_count, group_count), with NaN for groups without responses."""
        group_count = max((labels[-1] + 1 for labels in self.group_labels), default=0)
        aligned = np.full((len(values), group_count), np.nan)
        for row, labels, participant_values in zip(aligned, self.group_labels, values, strict=True):
            row[labels] = participant_values
        return aligned


class Summary:
    """Collects the participants' results, and makes `scores.tsv` and `tests.tsv`."""

    def __init__(self, row_counts: Mapping[str, int]) -> None:
        """`row_counts` gives each participant's number of stimuli or volumes."""
        self._row_counts = row_counts
        self._score_rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in row_counts}
        self._samples: dict[tuple[str, str], dict[str, RegionSample]] = {}

    def add_result(
        self, model: str, participant: str, regions: Sequence[str], result: FitResult
    ) -> None:
        p_values = np.full(len(regions), np.nan)
        if result.region_totals.size:
            statistics = studentize_totals(np.nan_to_num(result.region_totals)).T
            is_scored = ~np.isnan(result.effects[:, 0])
            p_values[is_scored] = compute_permutation_p(statistics[0], statistics[1:])[is_scored]
        self._score_rows[participant] += [
            (participant, region, model, metric, score, chance, p, self._row_counts[participant])
            for metric, means in result.means.items()
            for region, (score, chance), p in zip(regions, means, p_values, strict=True)
        ]
        if result.effects.size:
            key = model, next(iter(result.means))
            samples = self._samples.setdefault(key, defaultdict(RegionSample))
            for region_index, region in enumerate(regions):
                samples[region].add_participant(result, region_index)

    def list_models(self) -> list[str]:
        return [model for model, metric in self._samples if metric == "r"]

    def tabulate_scores(self) -> pd.DataFrame:
        rows = [row for participant_rows in self._score_rows.values() for row in participant_rows]
        return pd.DataFrame(rows, columns=SCORE_COLUMNS)

    def run_tests(
        self, comparisons: Mapping[str, Sequence[tuple[str, str]]], method: str = CROSSED_T
    ) -> pd.DataFrame:
        """Test r against chance and between models, and each gain against 0."""
        tests: list[TestRow] = []
        for (model, metric), samples in self._samples.items():
            tests += _test_against_chance(model, metric, samples, method)
        for family, pairs in comparisons.items():
            for model, versus in pairs:
                for region, sample in self._samples[model, "r"].items():
                    key = family, region, "r", model, versus
                    other = self._samples[versus, "r"][region]
                    tests.append(_compare_models(key, sample, other, method))
        return tabulate_tests(tests, has_intervals=True)


def _test_against_chance(
    model: str, metric: str, samples: Mapping[str, RegionSample], method: str
) -> Iterator[TestRow]:
    statistics = {
        region: studentize_totals(sample.totals)
        for region, sample in samples.items()
        if sample.totals is not None
    }
    permutation_results = {}
    if statistics:
        permutation_count = min(map(len, statistics.values()))
        table = np.array([values[:permutation_count] for values in statistics.values()]).T
        permutation_results = run_pooled_tests(statistics, table[0], table[1:])
    family = get_chance_family(model) if metric == "r" else metric
    for region, sample in samples.items():
        effects = sample.align_groups(sample.effects)
        yield build_test_row(
            (family, region, metric, model, "chance"),
            effects,
            np.arange(effects.shape[1]),
            variance_factor=NULL_VARIANCE_FACTOR,
            method=method,
            permutation_outcome=permutation_results.get(region),
        )


def _compare_models(
    key: tuple[str, str, str, str, str], first: RegionSample, second: RegionSample, method: str
) -> TestRow:
    effects = [sample.align_groups(sample.effects) for sample in (first, second)]
    noise_effects = [sample.align_groups(sample.noise_effects) for sample in (first, second)]
    differences = effects[0] - effects[1]
    labels = np.arange(differences.shape[1])
    factor = estimate_variance_factor(effects, noise_effects)
    return build_test_row(key, differences, labels, variance_factor=factor, method=method)


def estimate_variance_factor(effects: Sequence[Floats], noise_effects: Sequence[Floats]) -> float:
    """Return the factor, from 1 to 2, for the variance over stimuli of two models' difference.

    Only the variance that comes from the predictions' estimation error counts twice. Its fraction
    is measured, but a chance alignment of a narrow model would look like a precise fit, so a low
    t against chance bounds the fraction from below. Each argument has the two models' arrays of
    shape (participant_count, group_count).
    """
    labels = np.arange(effects[0].shape[1])
    *models, difference, noise = (
        estimate_mean(values, labels, 1)
        for values in (*effects, effects[0] - effects[1], noise_effects[0] - noise_effects[1])
    )
    if not difference.standard_error > 0:
        return NULL_VARIANCE_FACTOR
    ratios = [noise.standard_error / difference.standard_error]
    ratios += [MIN_SIGNAL_T * model.standard_error / max(model.mean, 1e-12) for model in models]
    return 1 + (NULL_VARIANCE_FACTOR - 1) * min(max(ratios), 1) ** 2
