"""The rows of `ceilings.tsv`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from lexicortex.analyses.encoding.ceilings.moments import (
    MIN_REPEATED_COUNT,
    compute_noise_samples,
    estimate_moments,
)
from lexicortex.analyses.encoding.ceilings.simulation import simulate_noiseless_scores
from lexicortex.arrays import Bools, Ints
from lexicortex.constants import NO_PARTICIPANT_CEILING, RSA
from lexicortex.cross_validation.splits import Fold
from lexicortex.cross_validation.voxel_selection import Region, Responses

CeilingRecord = tuple[str, str, str, Mapping[str, float], str]
"""Participant, region, source, the ceiling of each metric, and the reason if any is missing."""
NO_RSA_CEILING = (
    "'rsa' is scored on the stimuli that selected the voxels, so the held-out signal would "
    "underestimate its ceiling; use 'voxels: all'"
)


def estimate_repeat_ceilings(
    participant: str,
    responses: Responses,
    is_present: Bools,
    regions: Mapping[str, Region],
    folds: Sequence[Fold],
    group_labels: Ints,
) -> Iterator[CeilingRecord]:
    """Yield the ceilings from repeats for one participant's regions.

    Args:
        participant: The participant's ID.
        responses: Shape (stimulus_count, repeat_count, channel_count).
        is_present: Shape (stimulus_count, repeat_count). Which repeats were recorded.
        regions: The scorable regions by name.
        folds: The cross-validation folds.
        group_labels: Shape (stimulus_count,).
    """
    channel_indices = np.unique(
        np.concatenate([np.empty(0, int), *(r.used for r in regions.values())])
    )
    samples = compute_noise_samples(responses, is_present, channel_indices)
    for name, region in regions.items():
        region_samples = samples[..., np.searchsorted(channel_indices, region.used)]
        moments = estimate_moments(
            region.patterns, region_samples, is_present.sum(1), region.chosen, folds, group_labels
        )
        reason = f"under {MIN_REPEATED_COUNT} stimuli have repeats, or all are in one group"
        ceilings, note = (simulate_noiseless_scores(moments), "") if moments else ({}, reason)
        if ceilings and not region.chosen.all():
            del ceilings[RSA]
            note = NO_RSA_CEILING
        yield participant, name, "repeats", ceilings, note


def list_participant_ceilings(regions: Mapping[str, Iterable[str]]) -> Iterator[CeilingRecord]:
    """Yield an empty ceiling and its reason for each of the participants' `regions`."""
    for participant, region_names in regions.items():
        for region_name in region_names:
            yield participant, region_name, "participants", {}, NO_PARTICIPANT_CEILING


def build_ceilings_table(records: Iterable[CeilingRecord], metrics: Sequence[str]) -> pd.DataFrame:
    """Build `ceilings.tsv`, with a row for each of `records` and each of `metrics`."""
    rows = [
        (
            participant,
            region,
            metric,
            source,
            ceilings.get(metric, np.nan),
            "" if metric in ceilings else note,
        )
        for participant, region, source, ceilings, note in records
        for metric in metrics
    ]
    return pd.DataFrame(
        rows, columns=["participant", "region", "metric", "source", "ceiling", "note"]
    )
