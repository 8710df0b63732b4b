"""The anatomical composition of each region's selected voxels (Anderson et al. 2021, Table 1)."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from lexicortex.arrays import Ints
from lexicortex.recordings.regions import find_regions, label_channels
from lexicortex.recordings.selection import RegionVoxels, Selection
from lexicortex.study.regions import RegionSet

NUMERIC_COLUMNS = ("share", "share_sd", "voxels", "voxels_sd", "n")
"""The numeric columns of `anatomy.tsv`."""
UNLABELLED = "(unlabelled)"


def build_anatomy_table(
    selections: Iterable[Selection], region_sets: Iterable[Mapping[str, RegionSet]]
) -> pd.DataFrame:
    """Return `anatomy.tsv`: each anatomical label's fraction of a region, over participants.

    Args:
        selections: Each participant's selected voxels.
        region_sets: For the same participants, the sets of regions that have an `anatomy`.
    """
    compositions: dict[str, list[tuple[int, dict[str, float]]]] = {}
    for selection, participant_sets in zip(selections, region_sets, strict=True):
        geometry = selection.geometry
        for set_name, region_set in participant_sets.items():
            assert region_set.anatomy
            label_names, label_indices = label_channels(
                region_set.anatomy, region_set.anatomy_labels, geometry, region_set.space
            )
            for name in find_regions({set_name: region_set}, geometry).channels:
                region_compositions = compositions.setdefault(name, [])
                if region := selection.scorable.get(name):
                    fractions = compute_label_fractions(region, label_names, label_indices)
                    region_compositions.append((len(region.used), fractions))
    rows = [
        (name, *row)
        for name, region_compositions in compositions.items()
        if region_compositions
        for row in _average_compositions(region_compositions)
    ]
    return pd.DataFrame(rows, columns=["region", "anatomy", *NUMERIC_COLUMNS])


def compute_label_fractions(
    region: RegionVoxels, label_names: Sequence[str], label_indices: Ints
) -> dict[str, float]:
    """Return each label's fraction of the voxels that the folds select in `region`.

    `label_indices` has each channel's index in `label_names`, or -1.
    """
    selection_counts = pd.Series(region.chosen.sum(axis=0))
    voxel_labels = np.array([*label_names, UNLABELLED])[label_indices[region.used]]
    label_counts = selection_counts.groupby(voxel_labels).sum()
    return dict(label_counts / label_counts.sum())


def _average_compositions(
    compositions: Sequence[tuple[int, dict[str, float]]],
) -> list[tuple[object, ...]]:
    """Return a row for each label, given each participant's voxel count and label fractions."""
    voxel_counts = pd.Series([voxel_count for voxel_count, _ in compositions])
    fractions = pd.DataFrame([fractions for _, fractions in compositions]).fillna(0)
    means = fractions.mean().sort_values(ascending=False, kind="stable")
    standard_deviations = fractions.std()
    voxel_statistics = voxel_counts.mean(), voxel_counts.std(), len(voxel_counts)
    return [
        (label, mean, standard_deviations[label], *voxel_statistics)
        for label, mean in means.items()
    ]
