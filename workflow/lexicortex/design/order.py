"""Detect stimuli that keep their neighbors or their runs, and so share noise in every beta."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from lexicortex.arrays import Floats, Ints

type Runs = Sequence[Sequence[Ints]]
"""For each participant and run, the indices of the stimuli."""

MAX_LAGS = (1, 5)
"""Neighbors are defined both as adjacent presentations and as those up to five apart."""
MIN_TOLERANCE, MAX_TOLERANCE = 0.02, 0.25
"""The bounds on the fraction of pairs that may recur beyond chance."""
MAX_PAIR_FRACTION = 0.8
"""If more than this fraction of all stimuli are neighbors, the shared noise is common to all."""


def has_fixed_neighbors(orders: Runs, group_labels: Ints) -> bool:
    """Return whether stimuli of different groups stay neighbors more often than by chance.

    Args:
        orders: For each participant and run, the stimulus indices in presentation order.
        group_labels: Shape (stimulus_count,). The folds never split a group.
    """
    runs = [run for participant_runs in orders for run in participant_runs]
    stimulus_count = len(group_labels)
    for max_lag in MAX_LAGS if runs else ():
        pairs = [_encode_neighbor_pairs(run, group_labels, max_lag) for run in runs]
        run_counts = np.unique(np.concatenate(pairs), return_counts=True)[1]
        neighbor_counts = (
            np.bincount(codes // stimulus_count, minlength=stimulus_count) for codes in pairs
        )
        recurrence_count = int(run_counts @ (run_counts - 1))
        if _exceeds_chance(recurrence_count, neighbor_counts, orders, group_labels):
            return True
    return False


def has_fixed_runs(runs: Runs, group_labels: Ints) -> bool:
    """Return whether stimuli of different groups share a run more often than by chance.

    Args:
        runs: For each participant and run, the stimulus indices in any order.
        group_labels: Shape (stimulus_count,). The folds never split a group.
    """
    # A run that contains nearly all of a participant's stimuli distinguishes none of them.
    partial_runs = []
    for participant_runs in filter(None, runs):
        max_size = MAX_PAIR_FRACTION * len(np.unique(np.concatenate(participant_runs)))
        members = map(np.unique, participant_runs)
        partial_runs.append([run for run in members if 1 < len(run) <= max_size])
    all_runs = [run for participant_runs in partial_runs for run in participant_runs]
    if not all_runs:
        return False
    run_indices = np.repeat(np.arange(len(all_runs)), [len(run) for run in all_runs])
    stimulus_indices = np.concatenate(all_runs)
    # Pairs within a group are subtracted by counting each run's part of a group as a set.
    cell_indices = np.unique(
        run_indices * len(group_labels) + group_labels[stimulus_indices], return_inverse=True
    )[1]
    recurrence_count = _count_shared_pairs(run_indices, stimulus_indices)
    recurrence_count -= _count_shared_pairs(cell_indices, stimulus_indices)
    neighbor_counts = (_count_other_group_members(run, group_labels) for run in all_runs)
    return _exceeds_chance(recurrence_count, neighbor_counts, partial_runs, group_labels)


def _encode_neighbor_pairs(run: Ints, group_labels: Ints, max_lag: int) -> Ints:
    """Return the distinct ordered pairs of different groups, as first * stimulus_count + second."""
    earlier = np.concatenate([run[:-lag] for lag in range(1, max_lag + 1)])
    later = np.concatenate([run[lag:] for lag in range(1, max_lag + 1)])
    first, second = np.r_[earlier, later], np.r_[later, earlier]
    codes = first * len(group_labels) + second
    return np.unique(codes[group_labels[first] != group_labels[second]])


def _count_shared_pairs(set_indices: Ints, stimulus_indices: Ints) -> float:
    """Sum the squared size of the intersection over all ordered pairs of different sets."""
    membership = csr_array((np.ones(len(set_indices)), (set_indices, stimulus_indices)))
    overlap = membership @ membership.T
    return float((overlap.data**2).sum() - (overlap.diagonal() ** 2).sum())


def _count_other_group_members(members: Ints, group_labels: Ints) -> Floats:
    """Return for each stimulus in `members` how many are in other groups, and 0 for the rest."""
    counts, labels = np.zeros(len(group_labels)), group_labels[members]
    counts[members] = len(members) - np.bincount(labels)[labels]
    return counts


def _exceeds_chance(
    recurrence_count: float,
    neighbor_counts: Iterator[Floats | Ints],
    runs: Runs,
    group_labels: Ints,
) -> bool:
    """Compare the recurrences with those of independent permutations and of one fixed order.

    Args:
        recurrence_count: The number of ordered pairs of neighbors that two runs have in common,
            summed over all ordered pairs of runs.
        neighbor_counts: For each run in `runs`, each stimulus's number of neighbors.
        runs: The stimulus indices for each participant and run.
        group_labels: Shape (stimulus_count,).
    """
    run_counts, observed, expected = np.zeros((3, len(group_labels)))
    for participant_runs in filter(None, runs):
        stimulus_indices = np.unique(np.concatenate(participant_runs))
        candidate_counts = _count_other_group_members(stimulus_indices, group_labels).clip(1)
        for run in participant_runs:
            counts = next(neighbor_counts)
            run_counts[run] += 1
            observed += counts
            expected += counts**2 / candidate_counts
    if not observed.any():
        return False
    if (run_counts[observed > 0] > 1).mean() < 0.5:
        return True  # a single order cannot be distinguished from a fixed one
    other_run_counts = (run_counts - 1).clip(0)
    fixed_count, chance_count = other_run_counts @ observed, other_run_counts @ expected
    if chance_count >= MAX_PAIR_FRACTION * fixed_count:
        return False
    group_size = np.bincount(group_labels)[group_labels].mean()
    # The count is about Poisson, in multiples of 4 ordered pairs times the squared group size.
    standard_error = 2 * group_size * np.sqrt(chance_count) / (fixed_count - chance_count)
    # In permuted passages, only first and last sentences can be neighbors across groups.
    boundary_bias = 1.5 * (group_size - 1) / len(group_labels)
    tolerance = min(MIN_TOLERANCE + boundary_bias + 5 * standard_error, MAX_TOLERANCE)
    return bool(recurrence_count - chance_count > tolerance * (fixed_count - chance_count))
