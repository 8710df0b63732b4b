"""Error rates of the `encoding` analysis's default tests."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import batched, product

import numpy as np
import pandas as pd
import torch

from lexicortex.analyses.encoding.best_layer import best_layer
from lexicortex.analyses.encoding.crossval import cross_validate
from lexicortex.analyses.encoding.group import StimulusSample, build_tests_table
from lexicortex.analyses.encoding.joint import joint_scores
from lexicortex.analyses.encoding.measure import measure
from lexicortex.analyses.encoding.permute import null_scores
from lexicortex.analyses.encoding.results import Scores, gathered, merged
from lexicortex.analyses.encoding.tables import Nulls, scores_table
from lexicortex.folds.design import Design
from lexicortex.folds.pairs import pair_folds
from lexicortex.folds.splits import make_folds
from lexicortex.names import BEST, METRICS, RANK, TWO_VS_TWO
from lexicortex.ridge.model import Ridge
from lexicortex.ridge.operators import Operator
from lexicortex.ridge.patterns import Target
from tools.calibration.patterns import VOXEL_COUNT, Scenario, simulate_study
from tools.calibration.rates import Rate, summarize_tests

CPU = torch.device("cpu")
PENALTIES = (1, 100, 1e4)
PERMUTATION_COUNT = 19
ALL_SIZES, UP_TO_14, FEW = (1, 3, 14, 30), (1, 3, 5, 14), (1, 3)

RANK_SCENARIOS = [
    Scenario("pure noise", 0, 40, 1, ALL_SIZES, 5, 1, 20),
    Scenario("pure noise", 0, 150, 5, UP_TO_14, 3, 1, 4),
    Scenario("pure noise", 0, 500, 1, FEW, 4, 1, 10),
    Scenario("uneven noise", 0, 48, 1, ALL_SIZES, 6, 1, 8),
    Scenario("uneven noise", 0, 104, 4, UP_TO_14, 4, 1, 90),
    Scenario("shared signal", 0.25, 80, 1, ALL_SIZES, 4, 3, 12),
    Scenario("shared signal", 0.5, 72, 4, ALL_SIZES, 3, 8, 200),
    Scenario("shared signal", 0.5, 500, 4, FEW, 3, 15, 6),
    Scenario("shared signal", 1, 40, 1, UP_TO_14, 0, 12, 50),
    Scenario("shared signal", 1, 240, 1, UP_TO_14, 3, 6, 16),
    Scenario("shared signal", 2, 40, 2, ALL_SIZES, 2, 4, 2),
    Scenario("shared signal", 2, 64, 8, UP_TO_14, 8, 20, 25),
    Scenario("shared signal", 1, 88, 12, UP_TO_14, 4, 8, 14, ungrouped_count=40),
    Scenario("equally good models", 0.25, 100, 1, UP_TO_14, 4, 6, 6),
    Scenario("equally good models", 1, 50, 1, ALL_SIZES, 5, 40, 40),
    Scenario("equally good models", 2, 160, 4, UP_TO_14, 3, 12, 12),
]
OTHER_SCENARIOS = [
    Scenario("pure noise", 0, 120, 3, FEW, 4, 1, 10),
    Scenario("uneven noise", 0, 45, 1, UP_TO_14, 3, 1, 6),
    Scenario("shared signal", 0.25, 40, 1, ALL_SIZES, 2, 3, 30),
    Scenario("shared signal", 2, 60, 2, UP_TO_14, 3, 8, 12),
    Scenario("equally good models", 1, 72, 1, UP_TO_14, 3, 8, 8),
]
TWO_VS_TWO_SCENARIOS = [
    Scenario("pure noise", 0, 80, 1, FEW, 5, 1, 20),
    Scenario("uneven noise", 0, 54, 3, UP_TO_14, 3, 1, 9),
    Scenario("shared signal", 0.5, 42, 1, ALL_SIZES, 2, 5, 15),
    Scenario("shared signal", 2, 96, 4, UP_TO_14, 4, 12, 7),
    Scenario("equally good models", 0.5, 64, 1, UP_TO_14, 4, 10, 10),
]
"""`OTHER_SCENARIOS` were used to set the safety factor of `2v2`."""
QUICK_SCENARIOS = [
    Scenario("uneven noise", 0, 40, 1, (1, 6), 2, 1, 6),
    Scenario("shared signal", 1, 48, 2, (1, 6), 2, 6, 10),
]


def simulate_rates(quick: bool) -> list[Rate]:
    """Return the rates of every test, over new stimuli, models and participants in each study."""
    return [rate for case in list_cases(quick) for rate in simulate_case(*case, 4 if quick else 50)]


def list_cases(quick: bool) -> list[tuple[str, Scenario]]:
    cases = [(RANK, scenario) for scenario in (QUICK_SCENARIOS if quick else RANK_SCENARIOS)]
    scenarios = QUICK_SCENARIOS if quick else OTHER_SCENARIOS
    cases += product([TWO_VS_TWO], QUICK_SCENARIOS if quick else TWO_VS_TWO_SCENARIOS)
    cases += product((*METRICS[2:], "choices"), scenarios)
    cases += product([f"permuted {RANK}"], scenarios)
    return [*cases, *product([f"permuted {m}" for m in METRICS[1:]], scenarios[1:4:2])]


def simulate_case(method: str, scenario: Scenario, study_count: int) -> list[Rate]:
    """`method` is a metric, `permuted METRIC`, or `choices` for joint fits and the best layer."""
    has_signal = scenario.null == "equally good models"
    if has_signal and method not in METRICS:
        return []
    model_count, region_count = (12, 1) if method in METRICS else (1 + (method == "choices"), 8)
    tables = defaultdict(list)
    for seed in range(study_count):
        fits = _StudyFits(scenario, model_count, region_count, seed)
        results, nulls = fits.score(method)
        pairs = {"pairs": list(fits.pair_models())}
        for count in scenario.participant_counts:
            subset = dict(list(results.items())[:count])
            tests = build_tests_table(subset, nulls, pairs, fits.sample)
            if nulls and count == 1:
                participant_tests = scores_table(results, nulls, True).assign(test="participant")
                tests = pd.concat([tests, participant_tests.assign(versus="chance")])
            for label, rows in tests.groupby(_label_tests(tests).to_numpy()):
                if not has_signal or label.endswith("comparison"):
                    tables[label, count].append(rows)
    return [
        summarize_tests(
            "encoding",
            label,
            scenario.null_label,
            scenario.describe_design(count),
            rows,
            has_signal,
        )
        for (label, count), rows in tables.items()
    ]


def _label_tests(tests: pd.DataFrame) -> pd.Series[str]:
    metric = tests["metric"].str.partition(":")[0].mask(tests["model"].str.endswith(BEST), "best")
    names = {"crossed-t": "chance", "none": "chance", "participant": "permutation, one participant"}
    kind = tests["test"].replace(names).where(tests["versus"] == "chance", "comparison")
    return metric + ": " + kind


class _StudyFits:
    """One simulated study, scored by the library's own engines."""

    def __init__(self, scenario: Scenario, model_count: int, region_count: int, seed: int) -> None:
        rng = np.random.default_rng([seed, scenario.stimulus_count, scenario.feature_count])
        study = simulate_study(scenario, model_count, region_count, rng)
        self.features, self.seed, self.labels = study.features, seed, scenario.group_labels
        self.ids = [str(index) for index in range(scenario.stimulus_count)]
        split = "kfold" if scenario.fold_count else "word-disjoint"
        self.folds = make_folds(self.ids, self.labels, split, scenario.fold_count, [], seed)
        self.design = Design(np.arange(len(self.ids)), self.folds)
        self.sample = StimulusSample(self.ids, self.labels, self.design)
        self.responses = study.responses

    @cached_property
    def regions(self) -> dict[str, dict[str, Target]]:
        chosen = np.ones((len(self.design.folds), VOXEL_COUNT), bool)
        return {
            f"p{p}": {f"r{r}": Target(values, chosen) for r, values in enumerate(regions)}
            for p, regions in enumerate(self.responses)
        }

    @cached_property
    def targets(self) -> dict[tuple[str, str], Target]:
        return {(p, r): t for p, regions in self.regions.items() for r, t in regions.items()}

    def pair_models(self) -> Iterator[tuple[str, str]]:
        """Pair each model with the next, in a cycle."""
        names = list(self.features)
        return zip(names, [*names[1:], names[0]], strict=True) if len(names) > 2 else iter(())

    def score(self, method: str) -> tuple[dict[str, Scores], Nulls]:
        if method == RANK:
            return self._score_ranks(), {}
        if method == "choices":
            return self._score_choices(), {}
        metric = method.removeprefix("permuted ")
        if metric == RANK:
            return self._score_permutations()
        if metric == TWO_VS_TWO:
            folds = pair_folds(self.folds, self.labels, None, self.seed)
            self.sample = replace(self.sample, pair_folds=folds)
            self.design = Design(self.design.seen, folds)
        return self._measure(metric, 0 if metric == method else PERMUTATION_COUNT)

    def _measure(self, metric: str, permutation_count: int) -> tuple[dict[str, Scores], Nulls]:
        return measure(
            metric,
            self.features,
            self.design,
            self.regions,
            stimuli=self.ids,
            units=self.labels,
            penalties=PENALTIES,
            permute=self.features,
            permutations=permutation_count,
            seed=self.seed,
            device=CPU,
        )

    def _score_ranks(self) -> dict[str, Scores]:
        ridges = [Ridge(values, PENALTIES, CPU) for values in self.features.values()]

        def get_operators(fold_index: int) -> list[Operator]:
            fold, order = self.folds[fold_index], self.design.seen[None]
            parts = [ridge.operator(fold, order).parts() for ridge in ridges]
            return [Operator(*map(torch.cat, zip(*parts, strict=True)))]

        sets = {
            f"s{i}": m for i, m in enumerate(batched(self.features, 4, strict=False)) if len(m) > 1
        }
        scores = cross_validate(
            list(self.features),
            get_operators,
            self.folds,
            {str(key): target for key, target in self.targets.items()},
            stimuli=self.ids,
            sets=sets,
            device=CPU,
        )
        by_row = zip(scores.rows, scores.values.swapaxes(0, 1), strict=True)
        values = {row: dict(zip(self.targets, v, strict=True)) for row, v in by_row}
        return gathered(scores.rows, self.regions, self.ids, values)

    def _score_choices(self) -> dict[str, Scores]:
        layers, targets = list(self.features.values()), list(self.targets.values())
        values, _ = best_layer(layers, self.design, targets, PENALTIES, CPU)
        row = f"network{BEST}", RANK
        by_target = dict(zip(self.targets, values, strict=True))
        best = gathered([row], self.regions, self.ids, {row: by_target})
        options = {"stimuli": self.ids, "penalties": PENALTIES, "device": CPU}
        joint = joint_scores("set", self.features, self.design, self.regions, **options)
        return {name: merged([best[name], joint[name]]) for name in best}

    def _score_permutations(self) -> tuple[dict[str, Scores], Nulls]:
        ((model, features),) = self.features.items()
        null = null_scores(
            features,
            list(self.targets.values()),
            self.folds,
            units=self.labels,
            seen=self.design.seen,
            penalties=PENALTIES,
            seed=self.seed,
            shuffles=range(PERMUTATION_COUNT),
            device=CPU,
        )
        nulls = {model: dict(zip(self.targets, null.swapaxes(0, 1), strict=True))}
        return self._score_ranks(), nulls
