"""Synthetic result tables, in the form that the encoding analysis writes."""

from itertools import combinations

import numpy as np
import pandas as pd

from lexicortex.plotting.results import ResultTables

TEST_COLUMNS = ["family", "region", "metric", "model", "versus", "test", "n", "effect", "q"]


def build_results(models, regions=("all",), participants=9, unscorable=(), metrics=("rank",)):
    """Each model is a little worse than the one before. Pairs far apart are significant."""
    rng = np.random.default_rng(0)
    scores, tests = [], []
    for region in regions:
        gain = rng.uniform(0.03, 0.2)
        effects = {m: gain * (1 - i / max(1, len(models) - 1)) for i, m in enumerate(models)}
        tested = participants > 1 and region not in unscorable
        for metric in metrics:
            for model, effect in effects.items():
                for participant_index in range(participants):
                    chance = np.nan if region in unscorable else rng.normal(0.51, 0.005)
                    score = chance + effect + rng.normal(0, 0.025)
                    scores.append((f"P{participant_index}", region, model, metric, score, chance))
                q = 10 ** (-30 * effect) if tested and model != "cross-participant" else np.nan
                row = region, metric, model, "chance", "permutation", participants, effect, q
                tests.append((f"chance:{model}", *row))
        for a, b in combinations([m for m in models if m != "cross-participant"], 2):
            effect = effects[a] - effects[b]
            q = 10 ** (-40 * effect) if tested else np.nan
            tests.append(("pairs", region, "rank", a, b, "signed-rank", participants, effect, q))
    columns = ["participant", "region", "model", "metric", "score", "chance"]
    declared = dict.fromkeys(m.partition(".")[0] for m in models if m != "cross-participant")
    return ResultTables(
        pd.DataFrame(scores, columns=columns),
        pd.DataFrame(tests, columns=TEST_COLUMNS).assign(note=""),
        {model: index for index, model in enumerate(declared)},
        {},
    )
