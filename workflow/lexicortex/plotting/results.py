"""An analysis's result tables, with the queries that its figures need."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from lexicortex.constants import RANK, SIGNIFICANCE_LEVEL, get_model_name
from lexicortex.plotting.style import GREY, get_model_colour

CEILING_COLUMNS = ["region", "metric", "source", "ceiling", "note"]


@dataclass(frozen=True)
class ResultTables:
    scores: pd.DataFrame
    tests: pd.DataFrame
    order: Mapping[str, int]
    """Each model's index in the study, which determines its colour."""
    labels: Mapping[str, str]
    """The label to show beside a model's name, such as `untrained`."""
    ceilings: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CEILING_COLUMNS))

    def select_scores(self, metric: str, models: Sequence[str]) -> ResultTables:
        """Return the valid scores of `models` in `metric`, and the tests that were run on them."""
        scores, tests = self.scores, self.tests
        scored = (scores.metric == metric) & scores.model.isin(models) & scores.score.notna()
        tested = (tests.metric == metric) & tests.model.isin(models) & tests.q.notna()
        tested &= tests.versus.isin([*models, "chance"])
        ceilings = self.ceilings[self.ceilings.metric == (RANK if metric == "joint" else metric)]
        estimated_ceilings = ceilings.dropna(subset="ceiling")
        return replace(
            self, scores=scores[scored], tests=tests[tested], ceilings=estimated_ceilings
        )

    def filter_comparisons(self, families: Sequence[str] | None) -> ResultTables:
        """Drop the comparisons outside `families`. With None, keep all."""
        family_names = self.tests.family.str.replace(r":.*", "", regex=True)
        is_selected = (self.tests.versus == "chance") | family_names.isin(families or [])
        return self if families is None else replace(self, tests=self.tests[is_selected])

    def get_colour(self, model: str) -> str:
        index = self.order.get(get_model_name(model))
        return GREY if index is None else get_model_colour(index)

    def name(self, model: str) -> str:
        label = self.labels.get(get_model_name(model))
        return f"{model} ({label})" if label else model

    def summarize_region(self, region: str, models: Sequence[str]) -> pd.DataFrame:
        """Return each model's `mean`, `sem`, `chance` and `q` against chance, in `region`."""
        scores = self.scores[self.scores.region == region].groupby("model")
        tests = self.tests[(self.tests.region == region) & (self.tests.versus == "chance")]
        columns = {
            "mean": scores.score.mean(),
            "sem": scores.score.sem(),
            "chance": scores.chance.mean(),
            "q": tests.groupby("model").q.max(),
        }
        return pd.DataFrame(columns).reindex(models)

    def get_participant_scores(self, region: str, models: Sequence[str]) -> pd.DataFrame:
        """Return the scores in `region`, with a row per participant and a column per model."""
        scores = self.scores[self.scores.region == region]
        table = scores.pivot(index="participant", columns="model", values="score")
        return table.reindex(index=scores.participant.unique(), columns=models)

    def find_wins(self) -> dict[str, dict[str, set[str]]]:
        """Return, by region and model, the models that score significantly lower.

        A difference must be significant in every family that compares the two.
        """
        tests = self.tests[self.tests.versus != "chance"]
        is_positive = tests.effect > 0
        pairs = tests.assign(
            winner=np.where(is_positive, tests.model, tests.versus),
            loser=np.where(is_positive, tests.versus, tests.model),
        )
        pair_q = pairs[pairs.effect != 0].groupby(["region", "winner", "loser"], as_index=False).q
        wins: dict[str, dict[str, set[str]]] = {}
        for region, winner, loser, q in pair_q.max().itertuples(index=False):
            if q <= SIGNIFICANCE_LEVEL:
                wins.setdefault(region, {}).setdefault(winner, set()).add(loser)
        return wins

    def summarize_ceilings(self) -> pd.DataFrame:
        """Return each region's `mean` ceiling, with `low` and `high` one SEM from it."""
        groups = self.ceilings.astype({"ceiling": float}).groupby("region", sort=False).ceiling
        mean, sem = groups.mean(), groups.sem().fillna(0)
        return pd.DataFrame({"mean": mean, "low": mean - sem, "high": mean + sem}).reset_index()

    def compute_axis_limits(self, chance_level: float = 0.5) -> tuple[float, float]:
        """Return limits that contain every region's scores, chance levels and ceilings."""
        ceilings = self.summarize_ceilings()
        chance_range = [chance_level - 0.01, chance_level + 0.01]
        columns = self.scores.score, self.scores.chance, ceilings.low, ceilings.high
        values = np.concatenate([*columns, chance_range])
        margin = 0.06 * np.ptp(values)
        return float(values.min() - margin), float(values.max() + margin)
