"""Maps with tests of single voxels, for each participant and for the group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from lexicortex.analyses.voxelwise.contributions import studentize_totals
from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.arrays import Floats, Ints
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.group import find_common_geometry
from lexicortex.stats.table import compute_q_values

TAIL_SIZE, MIN_NULL_SIZE_FOR_TAIL, MIN_P = 50, 1000, 1e-10


def build_tested_maps(result: FitResult) -> dict[str, Floats]:
    """Return the score maps, with `p` and `q` from the pooled null distribution if there is one."""
    maps = {name: values for name, values in result.maps.items() if name != "z"}
    if result.null.size:
        maps["p"] = _compute_rank_p(result.maps["z"], np.sort(result.null, axis=None))
        maps["q"] = compute_q_values(maps["p"])
    return maps


def _compute_rank_p(z: Floats, null: Floats) -> Floats:
    """Return the p-value of each `z` in the ascending `null`.

    Ranks alone would miss a small cluster in a large map, however strong. So above the maximum of
    `null`, p decays exponentially at the rate of its highest values. A Gaussian tail decays faster.
    """
    p = (len(null) - np.searchsorted(null, z) + 1) / (len(null) + 1)
    if len(null) >= MIN_NULL_SIZE_FOR_TAIL and (
        scale := np.mean(null[-TAIL_SIZE:] - null[-TAIL_SIZE - 1])
    ):
        p *= np.exp(-np.maximum(z - null[-1], 0) / scale, dtype=float)
    return np.maximum(p, MIN_P)


def average_results(
    results: Sequence[FitResult], voxel_indices: Sequence[Ints]
) -> tuple[Ints, FitResult]:
    """Return the voxels that all participants have, and their mean result with its null.

    The null takes the same voxel under the same permutation from every participant. The mean
    varies more in a voxel whose response participants share, so `z` is the mean divided by that
    voxel's own standard error over stimuli or time blocks. The pooled null then fits all voxels.
    """
    common_voxels = reduce(np.intersect1d, voxel_indices)
    indices = [np.searchsorted(voxels, common_voxels) for voxels in voxel_indices]
    maps = {
        name: np.mean(
            [result.maps[name][index] for result, index in zip(results, indices, strict=True)],
            axis=0,
        )
        for name in results[0].maps
        if name not in ("penalty", "z")
    }
    if not all(result.null.size for result in results):
        return common_voxels, FitResult(maps, {})
    grid_size = max(voxels.max() for voxels in voxel_indices) + 1
    keys = [
        (
            voxels[result.null_channel_indices]
            + grid_size * np.arange(len(result.null_channel_indices))[:, None]
        ).ravel()
        for result, voxels in zip(results, voxel_indices, strict=True)
    ]
    shared_keys = reduce(np.intersect1d, keys)
    totals = np.zeros((len(common_voxels) + len(shared_keys), results[0].channel_totals.shape[1]))
    for result, voxels, index, key in zip(results, voxel_indices, indices, keys, strict=True):
        null_index = len(voxels) + np.searchsorted(key, shared_keys)
        totals += result.channel_totals[np.append(index, null_index)]
    maps["z"], null = np.split(studentize_totals(totals), [len(common_voxels)])
    return common_voxels, FitResult(maps, {}, null=null)


@dataclass(frozen=True)
class Maps:
    """One model's maps, each of shape (channel_count,), for a participant or the group."""

    participant: str | None
    """None for the group."""
    geometry: Geometry
    values: dict[str, Floats]


def iterate_maps(
    geometries: Mapping[str, Geometry], results: Mapping[str, FitResult]
) -> Iterator[Maps]:
    """Yield the group's maps if the participants share a space, then each participant's.

    Both arguments are keyed by participant id. `geometries` determines the order.
    """
    all_geometries = list(geometries.values())
    if find_common_geometry(all_geometries):
        voxel_indices = [geometry.index for geometry in all_geometries]
        common_voxels, mean = average_results([results[name] for name in geometries], voxel_indices)
        yield Maps(None, replace(all_geometries[0], index=common_voxels), build_tested_maps(mean))
    for name, geometry in geometries.items():
        yield Maps(name, geometry, build_tested_maps(results[name]))
