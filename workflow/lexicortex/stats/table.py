"""The table of tests that every analysis writes, with its false discovery rates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from lexicortex.arrays import Floats
from lexicortex.constants import MIN_POPULATION_SAMPLE, SIGNIFICANCE_LEVEL, STIMULUS_SCOPE
from lexicortex.errors import format_list

LOW_POWER_PREFIX = "too few"
"""Starts the note of a test that had too few participants or permutations for significance."""


class TestResult(NamedTuple):
    """The fields of a `TestRow` that a statistical test determines."""

    test: str
    statistic: float = np.nan
    p: float = np.nan
    note: str = ""
    ci_low: float = np.nan
    ci_high: float = np.nan
    generalizes_to: str = ""


SINGLE_PARTICIPANT_RESULT = TestResult("none", note="a test across participants needs at least two")


def compute_q_values(p: Floats) -> Floats:
    """Return Benjamini–Hochberg q-values in the shape of `p`. A NaN stays, and is not counted."""
    from statsmodels.stats.multitest import fdrcorrection  # takes a second to import

    q = np.array(p, float)
    is_tested = ~np.isnan(q)
    q[is_tested] = fdrcorrection(q[is_tested])[1]
    return q


def describe_underpowered_families(tests: pd.DataFrame) -> Iterator[str]:
    """Yield a note on the families in which no single signed-rank test can survive correction."""
    underpowered_families = []
    for family, rows in tests.dropna(subset="p").groupby("family", sort=False):
        signed_rank_rows = rows[rows["test"] == "signed-rank"]
        min_p = (
            (1 + (signed_rank_rows["versus"] != "chance")) / 2.0 ** signed_rank_rows["n"]
        ).min()
        if min_p <= SIGNIFICANCE_LEVEL < min_p * len(rows):
            underpowered_families.append(family)
    if underpowered_families:
        yield (
            "With this few participants, no single test of "
            f"{format_list(underpowered_families)} can survive its family's correction unless "
            "others do too. Smaller families would have more power."
        )


def summarize_test_notes(tests: pd.DataFrame) -> Iterator[str]:
    """Yield each distinct `note` of `tests`, with the number of tests that have it."""
    for note, test_count in tests["note"][tests["note"] != ""].value_counts(sort=False).items():
        yield f"{test_count} of the {len(tests)} tests: {note}."


def describe_scope(tests: pd.DataFrame) -> Iterator[str]:
    """Yield a note if some tests treat the participants as fixed."""
    if test_count := (tests["generalizes_to"] == STIMULUS_SCOPE).sum():
        yield (
            f"{test_count} of the {len(tests)} tests have under {MIN_POPULATION_SAMPLE} "
            "participants. They generalize to new stimuli for these participants, and not to "
            "new participants."
        )


@dataclass(frozen=True)
class TestRow:
    """A row of `tests.tsv`. A test that could not be run has `test` "none", no p, and a `note`."""

    family: str
    region: str
    metric: str
    model: str
    versus: str
    test: str
    n: int
    effect: float = np.nan
    statistic: float = np.nan
    p: float = np.nan
    note: str = ""
    ci_low: float = np.nan
    ci_high: float = np.nan
    generalizes_to: str = ""

    @classmethod
    def of(
        cls, key: tuple[str, str, str, str, str], effects: Floats, result: TestResult
    ) -> TestRow:
        """Build a row from its first five fields, `effects` (participant_count,) and a result."""
        effect = float(effects.mean()) if len(effects) else np.nan
        return cls(*key, n=len(effects), effect=effect, **result._asdict())

    def remove_test(self, note: str) -> TestRow:
        """Return this row with its effect but no test. `note` states why a p would be invalid."""
        return replace(self, **TestResult("none", note=note)._asdict())


def tabulate_tests(tests: Iterable[TestRow], has_intervals: bool = False) -> pd.DataFrame:
    """Return the table of tests, with `q` by Benjamini–Hochberg within each family.

    The columns `ci_low`, `ci_high` and `generalizes_to` are kept only with `has_intervals`.
    """
    table = pd.DataFrame([vars(test) for test in tests], columns=[f.name for f in fields(TestRow)])
    q = table.groupby("family")["p"].transform(compute_q_values).astype(float)
    table.insert(table.columns.get_loc("p") + 1, "q", q)
    return table if has_intervals else table.drop(columns=["ci_low", "ci_high", "generalizes_to"])
