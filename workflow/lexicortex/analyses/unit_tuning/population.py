"""Pseudo-populations: the units of all sessions side by side, with trials matched by condition."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from lexicortex.analyses.unit_tuning.responses import Contrast, find_auditory_units
from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION, Spikes
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.errors import format_list
from lexicortex.sheets.cells import get_natural_sort_key

MIN_FOLD_COUNT = 3
"""One fold each for testing, validation and training."""


class SessionCounts(NamedTuple):
    """The spike counts that one session contributes to a population."""

    session: str
    units: Ints
    counts: Ints
    """(trial_count, unit_count, window_count)"""
    labels: Ints

    def select_units(self, unit_mask: Bools) -> SessionCounts:
        return self._replace(units=self.units[unit_mask], counts=self.counts[:, unit_mask])


@dataclass(frozen=True)
class Population:
    sessions: list[SessionCounts]
    fold_count: int
    trial_count: int
    """Matched trials of each condition. Trial j is in fold j mod `fold_count`."""

    @property
    def units(self) -> Ints:
        return np.concatenate([session_counts.units for session_counts in self.sessions])

    def match_trials(self, rng: np.random.Generator, permute_labels: bool = False) -> Floats:
        """Return spike counts as (condition_count, trial_count, unit_count, window_count).

        `rng` orders each session's trials, and `permute_labels` ignores their conditions. A session
        with too few trials repeats some, always within the same fold.
        """
        index_in_fold, trial_folds = np.divmod(np.arange(self.trial_count), self.fold_count)
        parts = []
        for session in self.sessions:
            order = rng.permutation(len(session.labels))
            if not permute_labels:
                order = order[np.argsort(session.labels[order], kind="stable")]
            label_counts = np.bincount(session.labels)[:, None]
            fold_sizes = -((trial_folds - label_counts) // self.fold_count)
            offsets = label_counts.cumsum(axis=0) - label_counts
            positions = offsets + trial_folds + self.fold_count * (index_in_fold % fold_sizes)
            parts.append(session.counts[order[positions]])
        return np.concatenate(parts, axis=2, dtype=float)


def list_regions(areas: Iterable[str]) -> list[str]:
    """Return the region of all units, followed by each non-empty name in `areas`."""
    return [ALL_UNITS_REGION, *sorted(set(areas) - {""}, key=get_natural_sort_key)]


def build_populations(
    spikes: Spikes, contrast: Contrast, bins: list[list[float]], fold_count: int
) -> tuple[dict[str, Population | None], list[str]]:
    """Return each region's population, or None if it has no usable unit, and notes.

    Args:
        spikes: The units and trials.
        contrast: The baseline window, and the test that excludes auditory units.
        bins: The windows (start, end) to count spikes in, in seconds from the onset.
        fold_count: The requested number of folds, which is reduced if trials are too few.
    """
    sessions, notes = _count_session_spikes(spikes, contrast, bins)
    areas = spikes.units["area"].to_numpy()
    populations: dict[str, Population | None] = {}
    for region in list_regions(areas):
        members = [
            session.select_units((areas[session.units] == region) | (region == ALL_UNITS_REGION))
            for session in sessions
        ]
        if not (members := [session for session in members if len(session.units)]):
            populations[region] = None
            notes.append(f"Region {region!r} is not decoded: none of its units can be used.")
            continue
        label_counts = np.array([np.bincount(member.labels) for member in members])
        populations[region] = Population(
            members, min(fold_count, int(label_counts.min())), ceil(np.median(label_counts))
        )
        if short_sessions := [
            session.session
            for session, row in zip(members, label_counts, strict=True)
            if row.min() < fold_count
        ]:
            notes.append(
                f"Region {region!r} is decoded in {label_counts.min()} folds, not {fold_count}, "
                f"since the session(s) {format_list(short_sessions)} have fewer than {fold_count} "
                "trials of a condition."
            )
    return populations, notes


def _count_session_spikes(
    spikes: Spikes, contrast: Contrast, bins: list[list[float]]
) -> tuple[list[SessionCounts], list[str]]:
    is_auditory = find_auditory_units(spikes, contrast)
    sessions, notes = [], []
    for session in spikes.iter_sessions():
        labels = spikes.get_labels(session)
        trial_counts = np.bincount(labels, minlength=len(spikes.conditions))
        if rare_conditions := [
            condition
            for condition, count in zip(spikes.conditions, trial_counts, strict=True)
            if count < MIN_FOLD_COUNT
        ]:
            notes.append(
                f"The decoder leaves out session {session.name!r} ({len(session.units)} units), "
                f"which has fewer than {MIN_FOLD_COUNT} trials of {format_list(rare_conditions)}."
            )
            continue
        baseline_counts = session.count_spikes(session.trials["cue"], contrast.baseline)
        counts = np.concatenate(
            [baseline_counts, session.count_spikes(session.trials["onset"], bins)], axis=2
        )
        session_counts = SessionCounts(session.name, session.units, counts, labels)
        sessions.append(
            session_counts.select_units(counts.any(axis=(0, 2)) & ~is_auditory[session.units])
        )
    return sessions, notes
