"""Permutations of stimuli that keep groups whole, and notes on their limits."""

from collections.abc import Iterator
from math import lgamma, log

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.constants import SIGNIFICANCE_LEVEL


def draw_permutation(
    seed: int, index: int, stimulus_count: int, groups: Ints | None = None
) -> Ints:
    """Return a permutation in which stimulus i takes the features of stimulus `result[i]`.

    Args:
        seed: The study's seed.
        index: Which permutation. The result does not depend on how indices are split over jobs.
        stimulus_count: The length of the result.
        groups: Shape (stimulus_count,): labels. Groups are exchanged with others of equal size.
    """
    rng = np.random.default_rng([seed, index])
    permutation = np.arange(stimulus_count)
    for members in split_groups_by_size(permutation if groups is None else groups):
        permutation[members] = members[rng.permutation(len(members))]
    return permutation


def count_permutations(group_labels: Ints) -> tuple[int, float]:
    """Return the number of stimuli that can move, and the log of the number of permutations."""
    size_classes = [members for members in split_groups_by_size(group_labels) if len(members) > 1]
    return sum(members.size for members in size_classes), sum(
        lgamma(len(members) + 1) for members in size_classes
    )


def can_permute(group_labels: Ints) -> bool:
    """Return whether there are enough distinct permutations for p to reach significance."""
    return count_permutations(group_labels)[1] >= log(1 / SIGNIFICANCE_LEVEL)


def has_too_few_permutations(permutation_count: int) -> bool:
    """Return whether a p-value from `permutation_count` permutations cannot reach significance."""
    return 1 / (permutation_count + 1) > SIGNIFICANCE_LEVEL


def split_groups_by_size(group_labels: Ints) -> list[Ints]:
    """Return, for each group size, the stimulus indices of such groups as (group_count, size)."""
    stimulus_indices = np.argsort(group_labels, kind="stable")
    sizes = np.bincount(group_labels)[group_labels[stimulus_indices]]
    return [stimulus_indices[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


GROUP_TEST_FALLBACK = "The tests against chance are those of 'group_test'."


def describe_permutations(
    group_labels: Ints, permutation_count: int | None = None, instead: str = ""
) -> Iterator[str]:
    """Yield notes on what limits a permutation test.

    Args:
        group_labels: Shape (stimulus_count,): the sets of stimuli that are permuted whole.
        permutation_count: The number of permutations requested, if it should be checked.
        instead: A sentence on what the analysis does if its stimuli cannot be permuted.
    """
    rule = "Permutations exchange whole groups (and sets of equal texts) of the same size"
    if not can_permute(group_labels):
        note = f"{rule}, which leaves too few distinct permutations for significance. {instead}"
        yield note.strip()
        return
    if fixed_count := len(group_labels) - count_permutations(group_labels)[0]:
        yield (
            f"{rule}, so {fixed_count} of the {len(group_labels)} stimuli never move. "
            "This reduces power."
        )
    if permutation_count and has_too_few_permutations(permutation_count):
        yield f"{permutation_count} permutations are too few for a p-value of {SIGNIFICANCE_LEVEL}."
