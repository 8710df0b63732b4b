"""Error rates of the `similarity` permutation test between independent simulated models."""

import numpy as np

from lexicortex.analyses.similarity.correlation import correlate_ranks, rank_stimulus_pairs
from lexicortex.arrays import Floats, Ints
from lexicortex.cross_validation.splits import merge_groups_by_text
from lexicortex.stats.permutation import compute_permutation_p
from tools.calibration.rates import Rate, compute_rate

NULLS = ("pure noise", "uneven noise", "groups", "unequal groups and repeated texts")
MODEL_COUNT, FEATURE_COUNT = 8, 20
PERMUTATION_COUNT = 19
"""The smallest count for which p = 0.05 is attainable. More would not change the rate."""


def simulate_rates(quick: bool) -> list[Rate]:
    """Return the rejection rate for each null and number of stimuli."""
    study_counts = {40: 25} if quick else {40: 150, 150: 50, 500: 12}
    rates = []
    for null_index, null in enumerate(NULLS):
        for stimulus_count, study_count in study_counts.items():
            rng = np.random.default_rng([null_index, stimulus_count])
            p_values = [_simulate_study(rng, null, stimulus_count) for _ in range(study_count)]
            design = f"{stimulus_count} stimuli"
            rates.append(compute_rate("similarity", "correlation", null, design, p_values))
    return rates


def _simulate_study(rng: np.random.Generator, null: str, stimulus_count: int) -> Floats:
    """Return the p-value of each pair of models, which share only the structure of `null`."""
    text_labels: Ints = np.arange(stimulus_count)
    group_labels = text_labels
    if null == "groups":
        group_labels = text_labels // 4
    elif null == "unequal groups and repeated texts":
        group_labels = text_labels.repeat(rng.integers(2, 5, stimulus_count))[:stimulus_count]
        text_labels[1::10] = text_labels[::10]
    features = rng.normal(size=(MODEL_COUNT, stimulus_count, FEATURE_COUNT))
    if "groups" in null:
        features += rng.normal(size=features.shape)[:, group_labels]
    if null == "uneven noise":
        features *= rng.uniform(1, 5, (stimulus_count, 1)) * rng.uniform(1, 5, FEATURE_COUNT)
    ranks = np.column_stack([rank_stimulus_pairs(model[text_labels]) for model in features])
    linked_labels = merge_groups_by_text(list(map(str, text_labels)), group_labels)
    seed = int(rng.integers(2**31))
    correlations = correlate_ranks(ranks, linked_labels, PERMUTATION_COUNT, seed)
    return compute_permutation_p(correlations.rho, correlations.null)
