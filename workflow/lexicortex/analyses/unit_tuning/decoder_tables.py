"""The result tables of the decoder."""

from collections.abc import Mapping
from itertools import product

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.cycles import (
    MIN_CYCLE_LENGTH,
    align_cycle,
    compute_neighbor_fraction,
    find_best_cycle,
    find_links,
)
from lexicortex.analyses.unit_tuning.decoding import DecodingResult, average_by_fold
from lexicortex.analyses.unit_tuning.significance import (
    MODEL_NAME,
    run_accuracy_tests,
    run_order_tests,
)
from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION
from lexicortex.arrays import Floats
from lexicortex.constants import SCORE_COLUMNS as SCORES
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.cross_validation.permutations import has_too_few_permutations
from lexicortex.errors import format_list
from lexicortex.stats.table import tabulate_tests

TABLE_COLUMNS = {
    "scores": [*SCORES, "n_units", "n_trials"],
    "stimulus_scores": [*SCORES[:4], "stimulus", "score", "chance"],
    "folds": ["region", "fold", "score", "sigma"],
    "classes": ["region", "classes", "subsets", "score", "sem", "chance"],
    "confusion": ["region", "condition", "decoded", "share", "strongest_wrong", "link"],
    "order": ["region", "position", "condition", "neighbour_share", "q", "stands_out"],
}


def build_decoder_tables(
    results: Mapping[str, DecodingResult | None],
    null_statistics: Mapping[str, Floats],
    conditions: list[str],
    display_order: list[str],
    accuracy_test: str,
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return the tables of `TABLE_COLUMNS` and `tests` by name, and notes.

    Args:
        results: Each region's result, or None if it was not decoded.
        null_statistics: Each permuted region's array of shape (permutation_count, 2).
        conditions: The conditions, in the order of the decoder's arrays.
        display_order: The same conditions, in the order of the tables' rows.
        accuracy_test: "permutation" or "t".
    """
    tests = tabulate_tests(
        [
            *run_accuracy_tests(results, null_statistics, accuracy_test),
            *run_order_tests(results, null_statistics),
        ]
    )
    indexed_tests = tests.set_index(["family", "region"])
    get_index, chance = conditions.index, 1 / len(conditions)
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in TABLE_COLUMNS}
    for region, result in results.items():
        key = ALL_UNITS_REGION, region, MODEL_NAME, "accuracy"
        if not result:
            rows["scores"].append((*key, np.nan, np.nan, np.nan, 0, 0, 0))
            continue
        sizes = len(conditions), len(result.units), result.trial_scores.size
        rows["scores"].append(
            (*key, result.trial_scores.mean(), chance, indexed_tests.p["accuracy", region], *sizes)
        )
        rows["stimulus_scores"] += [
            (*key, item, result.trial_scores[get_index(item)].mean(), chance)
            for item in display_order
        ]
        folds = zip(
            average_by_fold(result.trial_scores, len(result.penalty_indices)),
            result.sigma,
            strict=True,
        )
        rows["folds"] += [(region, fold_number, *fold) for fold_number, fold in enumerate(folds, 1)]
        for subset_size, subset_count, score, sem in result.subset_summaries:
            rows["classes"].append(
                (region, int(subset_size), int(subset_count), score, sem, 1 / subset_size)
            )
        matrices = (
            result.confusion,
            result.wrong_class_confusion,
            find_links(result.wrong_class_confusion),
        )
        for condition, predicted in product(display_order, repeat=2):
            rows["confusion"].append(
                (
                    region,
                    condition,
                    predicted,
                    *(item[get_index(condition), get_index(predicted)] for item in matrices),
                )
            )
        if len(conditions) >= MIN_CYCLE_LENGTH:
            cycle, q = (
                find_best_cycle(result.wrong_class_confusion),
                indexed_tests.q["order", region],
            )
            statistics = (
                float(compute_neighbor_fraction(result.wrong_class_confusion, cycle)),
                q,
                q <= SIGNIFICANCE_LEVEL,
            )
            names = align_cycle([conditions[index] for index in cycle], display_order)
            rows["order"] += [(region, *entry, *statistics) for entry in enumerate(names, 1)]
    tables = {name: pd.DataFrame(rows[name], columns=TABLE_COLUMNS[name]) for name in TABLE_COLUMNS}
    permutation_count = min((len(null) for null in null_statistics.values()), default=0)
    return {**tables, "tests": tests}, _describe_orders(tables["order"], permutation_count)


def _describe_orders(order: pd.DataFrame, permutation_count: int) -> list[str]:
    notes = [
        f"In region {region!r}, the order {', '.join(rows['condition'])} stands out "
        f"(q = {rows['q'].iloc[0]:.2g})."
        for region, rows in order[order["stands_out"].astype(bool)].groupby("region", sort=False)
    ]
    if len(nonsignificant_regions := order["region"][order["q"] > SIGNIFICANCE_LEVEL].unique()):
        notes.append(
            "No order of the conditions stands out in the region(s) "
            f"{format_list(nonsignificant_regions)}."
        )
    if permutation_count and has_too_few_permutations(permutation_count):
        notes.append(
            f"{permutation_count} permutation(s) are too few for a test at {SIGNIFICANCE_LEVEL}. "
            "Use 100 or more."
        )
    return notes
