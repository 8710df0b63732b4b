"""The error rates of the `voxelwise` analysis's default tests, on simulated studies.

Every region of a study has its own noise and its own shared signal, so each study gives many tests.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from lexicortex.analyses.voxelwise.designs import Design, build_stimulus_design, build_story_design
from lexicortex.analyses.voxelwise.fitter import Fitter
from lexicortex.analyses.voxelwise.maps import average_results, build_tested_maps
from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.analyses.voxelwise.settings import FitSettings
from lexicortex.analyses.voxelwise.story import StoryRun
from lexicortex.analyses.voxelwise.tables import Summary
from lexicortex.analyses.voxelwise.targets import Responses, Targets, standardize_responses
from lexicortex.arrays import Floats
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.sheets.stimuli import Stimuli
from tools.calibration.rates import Rate, compute_rate

SEED = 1
TR = 2
PERMUTATION_COUNT = 19
"""The fewest with which p can equal 0.05."""
WIDTHS = {"narrow": 1, "medium": 6, "wide": 30}
"""The number of features of each model that predicts nothing."""


@dataclass(frozen=True)
class Scenario:
    participant_count: int
    row_count: int
    """The number of stimuli, or of volumes."""
    study_count: int
    is_story: bool = False
    group_size: int = 1
    shared_sd: float = 0
    """Of a signal that participants share and the models lack, relative to the noise."""
    is_uneven: bool = False
    """Whether the noise SD follows the narrow model's feature over a fivefold range."""
    copy_width: int = 0
    """If not 0, the models are noisy copies of this many true features."""
    has_two_cohorts: bool = False
    """Whether every second participant lacks the last quarter of the stimuli or volumes."""
    has_selection: bool = False
    """Whether to fit a best layer and a joint set, too."""
    has_permutations: bool = True
    region_count: int = 36
    region_size: int = 1

    def describe_null(self) -> str:
        parts = ["uneven noise"] * self.is_uneven
        parts += [f"shared signal {self.shared_sd:g}"] * (self.shared_sd > 0)
        parts += [f"noisy copies of {self.copy_width} features"] * (self.copy_width > 0)
        return ", ".join(parts) or "pure noise"

    def describe_design(self) -> str:
        rows = f"{self.row_count} {'volumes' if self.is_story else 'stimuli'}"
        rows += f" in groups of {self.group_size}" * (self.group_size > 1)
        cohorts = ", two cohorts" * self.has_two_cohorts
        return f"{self.participant_count} participant(s), {rows}{cohorts}"


SCENARIOS = [
    Scenario(1, 40, 20, region_size=3),
    Scenario(1, 500, 10, is_uneven=True, region_size=4),
    Scenario(3, 80, 12, group_size=4, shared_sd=2, has_selection=True),
    Scenario(14, 120, 10, group_size=3, shared_sd=1, has_two_cohorts=True),
    Scenario(14, 60, 10, shared_sd=0.25, is_uneven=True),
    Scenario(30, 40, 10, shared_sd=0.5),
    Scenario(30, 500, 8, group_size=5, shared_sd=2, is_uneven=True, has_permutations=False),
    Scenario(1, 360, 12, is_story=True, is_uneven=True, region_size=2),
    Scenario(3, 160, 12, is_story=True, has_selection=True),
    Scenario(14, 240, 8, is_story=True, shared_sd=2, has_two_cohorts=True),
    Scenario(30, 120, 8, is_story=True, shared_sd=0.25, is_uneven=True),
    Scenario(1, 500, 15, copy_width=3, has_permutations=False),
    Scenario(3, 160, 15, group_size=4, copy_width=40, has_permutations=False),
    Scenario(14, 40, 12, copy_width=3, shared_sd=0.5, has_permutations=False, has_selection=True),
    Scenario(30, 200, 15, copy_width=10, shared_sd=1, has_permutations=False),
    Scenario(1, 240, 15, is_story=True, copy_width=20, has_permutations=False),
    Scenario(14, 300, 8, is_story=True, copy_width=3, shared_sd=1, has_permutations=False),
]
QUICK_SCENARIOS = [
    Scenario(1, 100, 5, is_uneven=True),
    Scenario(3, 60, 3, group_size=4, shared_sd=1, has_selection=True),
    Scenario(14, 120, 2, is_story=True, shared_sd=1),
    Scenario(3, 200, 5, copy_width=5, has_permutations=False),
]


def simulate_rates(quick: bool) -> list[Rate]:
    scenarios = QUICK_SCENARIOS if quick else SCENARIOS
    return [rate for scenario in scenarios for rate in simulate_scenario(scenario)]


def simulate_scenario(scenario: Scenario) -> Iterator[Rate]:
    tables = defaultdict(list)
    for study_index in range(scenario.study_count):
        rng = np.random.default_rng([SEED, scenario.row_count, study_index])
        for test, table in run_study(scenario, rng):
            tables[test].append(table)
    for test, by_study in tables.items():
        # A useless model costs held-out R², so its true gain is negative: the mean over studies.
        is_gain, is_covered = test == "gain", None
        if "ci_low" in by_study[0]:
            true_effect = np.mean([x["effect"] for x in by_study], axis=0) if is_gain else 0
            is_covered = [
                (x["ci_low"] < true_effect) & (true_effect <= x["ci_high"]) for x in by_study
            ]
        labels = "voxelwise", test, scenario.describe_null(), scenario.describe_design()
        p_values = [table["p"] for table in by_study]
        yield compute_rate(*labels, p_values, is_covered, may_be_conservative=is_gain)


def simulate_story(
    rng: np.random.Generator, volume_count: int, width: int
) -> tuple[Floats, Floats]:
    """Return word onsets with pauses, and word features that drift with the topic."""
    word_count = 12 * volume_count
    intervals = rng.exponential(0.3, word_count) * rng.choice([1, 12], word_count, p=[0.96, 0.04])
    onsets = np.cumsum(intervals)
    onsets = onsets[onsets < TR * volume_count]
    return onsets, lfilter([1], [1, -0.9], rng.normal(size=(len(onsets), width)), axis=0)


def simulate_series(rng: np.random.Generator, row_count: int, correlations: Floats) -> Floats:
    """Return a unit-variance AR(1) series for each lag-1 correlation."""
    series = rng.normal(size=(row_count + 50, len(correlations)))
    for row in range(1, len(series)):
        series[row] = correlations * series[row - 1] + np.sqrt(1 - correlations**2) * series[row]
    return series[50:]


class SimulatedStudy:
    """The designs of a study's cohorts, its models' features and its participants' responses."""

    def __init__(self, scenario: Scenario, rng: np.random.Generator) -> None:
        self.scenario, self.rng, self.seed = scenario, rng, int(rng.integers(2**31))
        self.settings = FitSettings(permutations=PERMUTATION_COUNT * scenario.has_permutations)
        row_counts = [scenario.row_count, *[scenario.row_count * 3 // 4] * scenario.has_two_cohorts]
        width = 4 * scenario.copy_width or sum(WIDTHS.values())
        if scenario.is_story:
            self.designs, values = self._create_story(row_counts, width)
        else:
            self.designs, values = self._create_stimuli(row_counts, width)
        self.true_features = None
        if scenario.copy_width:
            self.true_features, *errors = np.split(values, 4, axis=1)
            self.models = {f"copy{i}": self.true_features + 0.7 * x for i, x in enumerate(errors)}
        else:
            parts = np.split(values, np.cumsum(list(WIDTHS.values()))[:-1], axis=1)
            self.models = dict(zip(WIDTHS, parts, strict=True))
            # Word rate, or a skewed feature such as sentence length.
            self.models["narrow"] = np.exp(0.5 * parts[0] * (not scenario.is_story))

    def _create_story(self, row_counts: list[int], width: int) -> tuple[list[Design], Floats]:
        onsets, values = simulate_story(self.rng, row_counts[0], width)
        words, runs = tuple(map(str, range(len(onsets)))), []
        for row_count in row_counts:
            word_count = np.searchsorted(onsets, TR * row_count)
            runs.append(StoryRun(words[:word_count], tuple(onsets[:word_count]), TR, row_count))
        designs = [
            build_story_design([x], {x.words: 0}, self.settings, self.seed, runs) for x in runs
        ]
        return designs, values

    def _create_stimuli(self, row_counts: list[int], width: int) -> tuple[list[Design], Floats]:
        ids = [str(index) for index in range(row_counts[0])]
        groups = [str(index // self.scenario.group_size) for index in range(row_counts[0])]
        stimuli = Stimuli(Path("simulated"), [], {"stimulus": ids, "text": ids, "group": groups})
        designs = [
            build_stimulus_design(stimuli, ids[:n], self.settings, self.seed) for n in row_counts
        ]
        return designs, self._draw_stimulus_values(width)

    def _draw_stimulus_values(self, column_count: int) -> Floats:
        """Half of the variance is common to a group."""
        row_count = self.scenario.row_count
        values, group_values = self.rng.normal(size=(2, row_count, column_count))
        return (values + group_values[np.arange(row_count) // self.scenario.group_size]) / 2**0.5

    def _draw_noise(self, column_count: int) -> Floats:
        """In a story, the regions range from white noise to a lag-1 correlation of 0.8."""
        if not self.scenario.is_story:
            return self._draw_stimulus_values(column_count)
        correlations = np.linspace(0, 0.8, column_count)
        return simulate_series(self.rng, self.scenario.row_count, correlations)

    def simulate_responses(self) -> Iterator[tuple[int, Floats]]:
        """Yield each participant's cohort index and responses, of shape (row_count, voxel_count).

        Every fourth region lacks the shared signal, so that it is uneven over a map.
        """
        scenario, voxel_count = (
            self.scenario,
            self.scenario.region_count * self.scenario.region_size,
        )
        signal = scenario.shared_sd * self._draw_noise(scenario.region_count)
        signal[:, 3::4] = 0
        signal = signal.repeat(scenario.region_size, axis=1)
        if self.true_features is not None:
            rows = self.designs[0].build_rows(self.true_features)
            driven = rows @ self.rng.normal(size=(rows.shape[1], voxel_count))
            signal += np.linspace(0.2, 1, voxel_count) * driven / driven.std(axis=0)
        noise_sd = np.ones((scenario.row_count, 1))
        if scenario.is_uneven:
            feature = self.designs[0].build_rows(self.models["narrow"])[:, :1]
            noise_sd = 1 + 4 * (feature - feature.min()) / np.ptp(feature)
            noise_sd /= np.sqrt(np.mean(noise_sd**2))
        for participant_index in range(scenario.participant_count):
            cohort_index = participant_index % len(self.designs)
            row_count = len(self.designs[cohort_index].group_labels)
            values = (signal + noise_sd * self._draw_noise(voxel_count))[:row_count]
            if scenario.is_story:
                project_out(
                    build_nuisance_basis(build_drift_terms(TR * np.arange(row_count), "cubic")),
                    values,
                )
            yield cohort_index, values

    def fit_models(self) -> Iterator[tuple[str, list[FitResult]]]:
        """Yield each model's results for the participants, cohort by cohort."""
        voxels = np.arange(self.scenario.region_count * self.scenario.region_size)
        regions = dict(enumerate(map(np.array, np.split(voxels, self.scenario.region_count))))
        cohorts = defaultdict(list)
        for cohort_index, values in self.simulate_responses():
            read = standardize_responses(values)[0].__getitem__
            cohorts[cohort_index].append(Responses(read, voxels, regions))
        fits = [
            self._fit_cohort(self.designs[i], cohort_responses)
            for i, cohort_responses in cohorts.items()
        ]
        for cohort_fits in zip(*fits, strict=True):
            yield cohort_fits[0][0], [result for _, part in cohort_fits for result in part]

    def _fit_cohort(
        self, design: Design, cohort_responses: list[Responses]
    ) -> Iterator[tuple[str, list[FitResult]]]:
        targets = Targets(cohort_responses, design.permutations, None, self.seed)
        fitter = Fitter(design, targets, np.array(self.settings.penalties))
        for model, features in self.models.items():
            yield model, fitter.fit_model(features)
        if not self.scenario.has_selection:
            return
        first, second, _ = self.models.values()
        if self.true_features is None:
            yield "layers.best", fitter.fit_best_layer(lambda: (first, second))
        else:
            first, second = self.true_features, self.rng.permutation(second)
        yield from fitter.fit_joint("set", {"first": first, "second": second}, 1, self.seed)


def run_study(scenario: Scenario, rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each kind of test, with the rows of those whose null hypothesis is true."""
    study, participants = SimulatedStudy(scenario, rng), range(scenario.participant_count)
    row_counts = {str(index): scenario.row_count for index in participants}
    summary, unpermuted_summary = Summary(row_counts), Summary(row_counts)
    regions = [str(index) for index in range(scenario.region_count)]
    voxels = np.arange(scenario.region_count * scenario.region_size)
    voxel_p, group_p = [], []
    for model, results in study.fit_models():
        for participant, result in zip(row_counts, results, strict=True):
            summary.add_result(model, participant, regions, result)
            unpermuted = replace(result, region_totals=np.empty(0))
            unpermuted_summary.add_result(model, participant, regions, unpermuted)
        if results[0].null.size:
            voxel_p += [build_tested_maps(result)["p"] for result in results]
            group_p.append(
                build_tested_maps(average_results(results, [voxels] * len(results))[1])["p"]
            )
    compared = [model for model in summary.list_models() if model != "set"]
    tests = summary.run_tests({"pairs": list(combinations(compared, 2))})
    yield "comparison", tests[tests["versus"] != "chance"]
    if scenario.has_selection:
        yield "gain", tests[tests["model"] == "second"]
    if scenario.copy_width:
        return
    unpermuted_tests, scores = unpermuted_summary.run_tests({}), summary.tabulate_scores()
    yield "chance, not permuted", unpermuted_tests[unpermuted_tests["metric"] == "r"]
    if not scenario.has_permutations:
        return
    yield "chance, permuted", tests[tests["test"] == "permutation"]
    yield "participant", scores[scores["metric"] == "r"]
    yield "voxel", pd.DataFrame({"p": np.ravel(voxel_p)})
    if scenario.participant_count > 1 and not scenario.shared_sd:
        yield "group map", pd.DataFrame({"p": np.ravel(group_p)})
    elif scenario.participant_count > 1:
        has_shared_signal = voxels // scenario.region_size % 4 < 3
        for name, mask in {"shared": has_shared_signal, "unshared": ~has_shared_signal}.items():
            yield (
                f"group map, {name} voxels",
                pd.DataFrame({"p": np.array(group_p)[:, mask].ravel()}),
            )
