"""Representational similarity between models (Anderson et al. 2021, Figure 3)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from lexicortex.arrays import Floats, Ints, make_batches
from lexicortex.cross_validation.permutations import describe_permutations, draw_permutation
from lexicortex.errors import format_list
from lexicortex.execution.progress import log_progress
from lexicortex.metrics.geometry import compute_centered_ranks
from lexicortex.stats.permutation import compute_permutation_p
from lexicortex.stats.table import TestRow, tabulate_tests

BLOCK_SIZE = 2**16
"""The number of ranks in one matrix product: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Correlations:
    """Spearman's rho for each pair of models, in the order of `itertools.combinations`."""

    rho: Floats
    """Shape (model_pair_count,)."""
    null: Floats
    """Shape (permutation_count, model_pair_count). The second model of each pair is permuted."""


def compare_models(
    features: Iterable[Floats],
    model_names: Sequence[str],
    stimulus_ids: Sequence[str],
    group_labels: Ints,
    *,
    permutation_count: int,
    seed: int,
) -> tuple[pd.DataFrame, list[str]]:
    """Correlate every two models' similarities between stimuli, and test each correlation.

    Args:
        features: For each of `model_names`, shape (stimulus_count, feature_count). An iterator
            keeps only one in memory.
        model_names: The names in the table.
        stimulus_ids: The names in notes.
        group_labels: Shape (stimulus_count,). Stimuli with the same label are permuted together.
        permutation_count: The number of permutations of the stimuli; 0 for no test.
        seed: Seeds the permutations.

    Returns:
        The rows of `tests.tsv`, and notes for the report.
    """
    count = len(stimulus_ids)
    ranks, exclusion_notes = _rank_models(features, model_names, stimulus_ids)
    ranked_names = [name for name in model_names if name not in exclusion_notes]
    results = {}
    if len(ranked_names) > 1:
        correlations = correlate_ranks(ranks, group_labels, permutation_count, seed)
        rho = correlations.rho
        p = compute_permutation_p(rho, correlations.null) if permutation_count else rho * np.nan
        results = dict(zip(combinations(ranked_names, 2), zip(rho, p, strict=True), strict=True))
    rows = []
    for pair in combinations(model_names, 2):
        effect, p_value = results.get(pair, (np.nan, np.nan))
        note = exclusion_notes.get(pair[0]) or exclusion_notes.get(pair[1])
        note = note or ("" if permutation_count else "No permutations.")
        test = "none" if note else "permutation"
        rows.append(
            TestRow("similarity", "", "rho", *pair, test, count, effect, effect, p_value, note)
        )
    notes = list(exclusion_notes.values())
    if permutation_count:
        notes += describe_permutations(group_labels, permutation_count)
    return tabulate_tests(rows), notes


def rank_stimulus_pairs(features: Floats) -> Floats:
    """Return the centered ranks of the Pearson correlations between the rows of `features`.

    The result has shape (stimulus_pair_count,), in the order of `np.tril_indices`.
    """
    correlations = np.asarray(np.corrcoef(features, dtype=np.float64))
    return compute_centered_ranks(correlations[np.tri(len(features), k=-1, dtype=bool)])


def correlate_ranks(
    ranks: Floats, group_labels: Ints, permutation_count: int, seed: int
) -> Correlations:
    """Compute Spearman's rho between models, observed and under permutations of the stimuli.

    A permutation only moves the ranks, so one matrix product gives its rho for all pairs of models.

    Args:
        ranks: Shape (stimulus_pair_count, model_count), from `rank_stimulus_pairs`.
        group_labels: Shape (stimulus_count,). Stimuli with the same label are permuted together.
        permutation_count: The number of permutations.
        seed: Seeds the permutations.
    """
    stimulus_count = len(group_labels)
    rows, columns = np.tril_indices(stimulus_count, -1)
    pair_indices = np.zeros((stimulus_count, stimulus_count), np.intp)
    pair_indices[rows, columns] = pair_indices[columns, rows] = np.arange(len(rows))

    products = ranks.T @ ranks
    norms = np.sqrt(products.diagonal())
    upper_triangle = np.triu_indices(len(products), 1)
    scale = np.outer(norms, norms)[upper_triangle]
    blocks = make_batches(len(ranks), BLOCK_SIZE // len(products))
    null = np.empty((permutation_count, len(scale)))
    for index in log_progress(range(permutation_count), permutation_count, "permutations"):
        permutation = draw_permutation(seed, index, stimulus_count, group_labels)
        permuted_pairs = pair_indices.take(
            permutation[rows] * stimulus_count + permutation[columns]
        )
        permuted_products = np.zeros_like(products)
        for block in blocks:
            permuted_products += ranks[block].T @ ranks.take(permuted_pairs[block], axis=0)
        null[index] = permuted_products[upper_triangle] / scale
    return Correlations(products[upper_triangle] / scale, null)


def _rank_models(
    features: Iterable[Floats], model_names: Sequence[str], stimulus_ids: Sequence[str]
) -> tuple[Floats, dict[str, str]]:
    """Return the ranks of the models that can be compared, and a note for each other model."""
    ranks = np.empty((comb(len(stimulus_ids), 2), len(model_names)))
    ranked_count, exclusion_notes = 0, {}
    for name, values in zip(model_names, features, strict=True):
        is_constant = values.max(axis=1) == values.min(axis=1)
        if is_constant.any():
            constant_ids = [stimulus_ids[index] for index in np.flatnonzero(is_constant).tolist()]
            exclusion_notes[name] = (
                f"{name} is not compared: a stimulus whose features are all equal has no "
                f"correlation ({format_list(constant_ids, 3)})."
            )
        elif not (model_ranks := rank_stimulus_pairs(values)).any():
            exclusion_notes[name] = f"{name} is not compared: all its similarities are equal."
        else:
            ranks[:, ranked_count] = model_ranks
            ranked_count += 1
    return np.ascontiguousarray(ranks[:, :ranked_count]), exclusion_notes
