"""One participant's scores, with labeled axes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from lexicortex.arrays import Floats, Ints

RSA_CONTRAST = "rsa-contrast"
"""The metric of rows that only `estimate_rsa_factor` uses. They appear in no table."""


@dataclass(frozen=True)
class Scores:
    """One participant's score and chance for each region, model, metric and stimulus."""

    regions: list[str]
    rows: list[tuple[str, str]]
    """The (model, metric) of each row."""
    stimuli: list[str]
    values: Floats
    """Shape (region_count, row_count, stimulus_count, 2): score and chance, or NaN if unscored."""
    penalties: Ints
    """Shape (region_count, fitted_model_count, fold_count): the selected penalty index, or -1."""

    def drop_contrasts(self) -> Self:
        """Return the scores without the rows of `RSA_CONTRAST`."""
        is_score = [metric != RSA_CONTRAST for _, metric in self.rows]
        rows = list(compress(self.rows, is_score))
        return replace(self, rows=rows, values=self.values[:, is_score])


def merge_scores(parts: Sequence[Scores]) -> Scores:
    """Concatenate the rows of one participant's `parts`. The penalties are those of the first."""
    rows = [row for part in parts for row in part.rows]
    return replace(parts[0], rows=rows, values=np.concatenate([p.values for p in parts], axis=1))


def collect_scores(
    rows: list[tuple[str, str]],
    participants: Mapping[str, Collection[str]],
    stimuli: list[str],
    values_by_row: Mapping[tuple[str, str], Mapping[tuple[str, str], Floats]],
) -> dict[str, Scores]:
    """Assemble each participant's `Scores`.

    Args:
        rows: The (model, metric) of each row.
        participants: Each participant's region names.
        stimuli: The stimulus IDs.
        values_by_row: Arrays (stimulus_count, 2) by row, then by (participant, region). Missing
            entries become NaN.
    """
    results = {}
    for participant, regions in participants.items():
        values = np.full((len(regions), len(rows), len(stimuli), 2), np.nan)
        for region, by_row in zip(regions, values, strict=True):
            for row, row_values in zip(rows, by_row, strict=True):
                row_values[:] = values_by_row.get(row, {}).get((participant, region), np.nan)
        no_penalties = np.empty((len(regions), 0, 0), int)
        results[participant] = Scores(list(regions), rows, stimuli, values, no_penalties)
    return results
