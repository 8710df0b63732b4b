"""Cyclic orders of the conditions, and their inference from a confusion matrix."""

from functools import cache
from itertools import permutations

import numpy as np

from lexicortex.arrays import Bools, Floats, Ints

MIN_CYCLE_LENGTH = 4
"""Fewer conditions have only one cycle, and a cosine fits them perfectly."""
MAX_EXHAUSTIVE_LENGTH = 8
"""Up to this many conditions, the search evaluates every cycle."""


@cache
def list_cycles(condition_count: int) -> Ints:
    """Return the distinct cycles as (cycle_count, condition_count), starting with the identity.

    Rotations and reflections of a cycle are omitted.
    """
    return np.array(
        [(0, *rest) for rest in permutations(range(1, condition_count)) if rest[0] < rest[-1]]
    )


def list_alternative_cycles(condition_count: int) -> Ints:
    """Return all cycles except the identity, or a fixed random sample if there are too many."""
    if condition_count <= MAX_EXHAUSTIVE_LENGTH:
        return list_cycles(condition_count)[1:]
    return np.random.default_rng(0).permuted(np.tile(np.arange(condition_count), (1000, 1)), axis=1)


def compute_neighbor_fraction(confusion: Floats, cycles: Ints) -> Floats:
    """Return the fraction of the off-diagonal sum of `confusion` between each cycle's neighbors.

    `confusion` is (condition_count, condition_count), and `cycles` is (..., condition_count).
    """
    neighbor_sums = (confusion + confusion.T)[cycles, np.roll(cycles, 1, axis=-1)].sum(axis=-1)
    return neighbor_sums / (confusion.sum() - confusion.trace())


def find_best_cycle(confusion: Floats) -> Ints:
    """Return the cycle that maximizes the neighbor fraction of the square matrix `confusion`."""
    condition_count = len(confusion)
    if condition_count <= MAX_EXHAUSTIVE_LENGTH:
        cycles = list_cycles(condition_count)
    else:
        symmetric_confusion = confusion + confusion.T
        starts = range(0, condition_count, max(1, condition_count // 10))
        cycles = np.array(
            [
                _apply_two_opt(symmetric_confusion, _build_greedy_cycle(symmetric_confusion, start))
                for start in starts
            ]
        )
    return cycles[compute_neighbor_fraction(confusion, cycles).argmax()]


def align_cycle(cycle: list[str], order: list[str]) -> list[str]:
    """Rotate `cycle` to start at `order[0]`, and reflect it to follow the direction of `order`."""
    start_index = cycle.index(order[0])
    remainder = cycle[start_index + 1 :] + cycle[:start_index]
    return [
        order[0],
        *(remainder if order.index(remainder[0]) < order.index(remainder[-1]) else remainder[::-1]),
    ]


def find_links(confusion: Floats) -> Bools:
    """Return a mask of the largest off-diagonal cell in each row and column of `confusion`."""
    off_diagonal = np.where(np.eye(len(confusion)), 0, confusion)
    is_maximum = (off_diagonal == off_diagonal.max(axis=0)) | (
        off_diagonal == off_diagonal.max(axis=1, keepdims=True)
    )
    return is_maximum & (off_diagonal > 0)


def _build_greedy_cycle(symmetric_confusion: Floats, start: int) -> Ints:
    cycle, is_unvisited = [start], np.arange(len(symmetric_confusion)) != start
    while is_unvisited.any():
        cycle.append(int(np.where(is_unvisited, symmetric_confusion[cycle[-1]], -1).argmax()))
        is_unvisited[cycle[-1]] = False
    return np.array(cycle)


def _apply_two_opt(symmetric_confusion: Floats, cycle: Ints) -> Ints:
    """Reverse segments of `cycle` in place until no reversal increases its weight (2-opt)."""
    while True:
        successors = np.roll(cycle, -1)
        edge_weights = symmetric_confusion[cycle, successors]
        gain = (
            symmetric_confusion[np.ix_(cycle, cycle)]
            + symmetric_confusion[np.ix_(successors, successors)]
            - edge_weights
            - edge_weights[:, None]
        )
        first, last = divmod(int(np.triu(gain, 2).argmax()), len(cycle))
        if first == last or gain[first, last] <= 1e-12:
            return cycle
        cycle[first + 1 : last + 1] = cycle[last:first:-1].copy()
