"""The error rate of one test on one simulated design."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lexicortex.constants import SIGNIFICANCE_LEVEL

MIN_REJECTION_RATE, MAX_REJECTION_RATE, MIN_COVERAGE = 0.02, 0.07, 0.92


@dataclass(frozen=True)
class Rate:
    """How often a test rejected a true null hypothesis at a nominal 5%."""

    kind: str
    test: str
    null: str
    design: str
    study_count: int
    test_count: int
    rejection_rate: float
    standard_error: float
    """Of `rejection_rate`, with studies as the independent units."""
    coverage: float
    """How often the interval contained the true effect of 0, or NaN if there is no interval."""
    may_be_conservative: bool
    """Whether a rate under 2% is acceptable, as for a discrete test."""

    def is_acceptable(self, standard_error_count: float = 0) -> bool:
        """Whether the rates are within their limits, give or take that many standard errors."""
        tolerance = standard_error_count * self.standard_error
        return (
            self.rejection_rate <= MAX_REJECTION_RATE + tolerance
            and (self.may_be_conservative or self.rejection_rate >= MIN_REJECTION_RATE - tolerance)
            and not self.coverage < MIN_COVERAGE - tolerance
        )


def compute_rate(
    kind: str,
    test: str,
    null: str,
    design: str,
    p_values: Sequence[ArrayLike],
    is_covered: Sequence[ArrayLike] | None = None,
    *,
    may_be_conservative: bool = False,
) -> Rate:
    """Summarize the p-values of simulated studies.

    Args:
        kind: The analysis kind, such as `encoding`.
        test: What is tested, such as `comparison`.
        null: The null data, such as `uneven noise`.
        design: The study's size, such as `14 participants, 120 stimuli`.
        p_values: For each study, its p-values. NaN stands for a test that was not made.
        is_covered: For each study, whether each interval contained the true effect.
        may_be_conservative: Whether a rate under 2% is acceptable.
    """
    by_study = [np.ravel(np.asarray(values, float)) for values in p_values]
    test_counts = np.array([np.isfinite(values).sum() for values in by_study])
    rejection_counts = np.array([(values <= SIGNIFICANCE_LEVEL).sum() for values in by_study])
    test_count = int(test_counts.sum())
    rate = rejection_counts.sum() / test_count
    clustered_variance = ((rejection_counts - rate * test_counts) ** 2).sum() / test_count**2
    # With few rejections the clustered estimate can be 0, so the binomial variance is its floor.
    standard_error = (
        max(clustered_variance, SIGNIFICANCE_LEVEL * (1 - SIGNIFICANCE_LEVEL) / test_count) ** 0.5
    )
    coverage = np.nan
    if is_covered is not None:
        coverage = np.concatenate([np.ravel(values) for values in is_covered]).mean()
    numbers = len(by_study), test_count, float(rate), float(standard_error), float(coverage)
    return Rate(kind, test, null, design, *numbers, may_be_conservative)


def tabulate_rates(rates: Iterable[Rate]) -> pd.DataFrame:
    """Return a row for each rate, with the column `is_acceptable`."""
    return pd.DataFrame([asdict(rate) | {"is_acceptable": rate.is_acceptable()} for rate in rates])


def summarize_tests(
    kind: str,
    test: str,
    null: str,
    design: str,
    tables: Sequence[pd.DataFrame],
    may_be_conservative: bool = False,
) -> Rate:
    """Return the `compute_rate` of rows of `tests.tsv`, given as a table for each study."""
    intervals = [table.dropna(subset="ci_low") for table in tables]
    is_covered = [(table["ci_low"] < 0) & (table["ci_high"] >= 0) for table in intervals]
    return compute_rate(
        kind,
        test,
        null,
        design,
        [table["p"] for table in tables],
        is_covered if any(map(len, is_covered)) else None,
        may_be_conservative=may_be_conservative,
    )
