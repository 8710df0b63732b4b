"""Error rates of the `mlp` analysis's default tests, with a learning rate that trains quickly."""

from collections import defaultdict
from itertools import batched, chain

import numpy as np
import pandas as pd
import torch

from lexicortex.analyses.mlp.group_tests import build_tests_table
from lexicortex.analyses.mlp.prediction import RegionProblem, cross_validate, merge_validation_sets
from lexicortex.analyses.mlp.results import LabelledScores
from lexicortex.analyses.mlp.settings import Training
from lexicortex.cross_validation.splits import make_folds
from tools.calibration.patterns import VOXEL_COUNT, Scenario, simulate_study
from tools.calibration.rates import Rate, summarize_tests

TRAINING = Training(learning_rate=0.01, patience=3, max_epochs=25)
MODEL_COUNT = 6
SCENARIOS = [
    (Scenario("pure noise", 0, 44, 1, (1, 3), 4, 1, 12), 60),
    (Scenario("uneven noise", 0, 84, 3, (1, 3), 4, 1, 7), 60),
    (Scenario("shared signal", 0.25, 40, 1, (1, 3, 14, 30), 2, 5, 16), 40),
    (Scenario("shared signal", 1, 500, 1, (1, 3), 2, 6, 4), 50),
    (Scenario("shared signal", 2, 66, 2, (1, 3, 14), 3, 12, 25), 40),
    (Scenario("equally good models", 1, 60, 1, (1, 3, 14), 3, 10, 10), 40),
]
"""Each with its number of studies."""
QUICK_SCENARIOS = [(Scenario("shared signal", 1, 40, 1, (1, 5), 3, 6, 10), 6)]


def simulate_rates(quick: bool) -> list[Rate]:
    scenarios = QUICK_SCENARIOS if quick else SCENARIOS
    return [rate for case in scenarios for rate in simulate_case(*case)]


def simulate_case(scenario: Scenario, study_count: int) -> list[Rate]:
    """Test each study's participants in disjoint groups of each size."""
    has_signal = scenario.null == "equally good models"
    ids = [str(index) for index in range(scenario.stimulus_count)]
    labels = dict(zip(ids, scenario.group_labels, strict=True))
    pairs = {"pairs": [(f"m{i}", f"m{(i + 1) % MODEL_COUNT}") for i in range(MODEL_COUNT)]}
    tables = defaultdict(list)
    for seed in range(study_count):
        by_participant = _score_study(scenario, ids, seed)
        for count in scenario.participant_counts:
            groups = [
                group
                for group in batched(by_participant, count, strict=False)
                if len(group) == count
            ]
            tests = pd.concat(
                build_tests_table(list(chain(*group)), pairs, labels) for group in groups[:4]
            )
            kinds = np.where(tests["versus"] == "chance", ": chance", ": comparison")
            for label, rows in tests.groupby(tests["metric"].to_numpy() + kinds):
                if not has_signal or label.endswith("comparison"):
                    tables[label, count].append(rows)
    return [
        summarize_tests(
            "mlp", label, scenario.null_label, scenario.describe_design(count), rows, has_signal
        )
        for (label, count), rows in tables.items()
    ]


def _score_study(scenario: Scenario, ids: list[str], seed: int) -> list[list[LabelledScores]]:
    """Return each participant's scores for each model."""
    rng = np.random.default_rng([seed, scenario.stimulus_count, scenario.feature_count])
    study, labels = simulate_study(scenario, MODEL_COUNT, 1, rng), scenario.group_labels
    folds = make_folds(ids, labels, "kfold", scenario.fold_count, [], seed)
    folds = merge_validation_sets(folds, "kfold")
    voxel_masks, by_participant = np.ones((len(folds), VOXEL_COUNT), bool), []
    for index, (patterns,) in enumerate(study.responses):
        problem, scores = RegionProblem(patterns, voxel_masks, folds, labels), []
        for model, features in study.features.items():
            fit = cross_validate(features, problem, TRAINING, seed, torch.device("cpu"))
            key = f"p{index}", "all", model, ids
            scores.append(LabelledScores(*key, fit.scores, fit.epochs, null=np.empty((0, 2))))
        by_participant.append(scores)
    return by_participant
