"""The sizes of a job's arrays: read from its inputs or, until those exist, estimated from settings.

A running job's resource requests always come from its inputs. `lexicortex check` uses estimates.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from lexicortex.constants import get_model_name
from lexicortex.errors import InputError
from lexicortex.io.files import read_json
from lexicortex.sheets.labels import read_labels
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.study.context import StudyContext
from lexicortex.study.network_models import ElmoModel, TransformerModel
from lexicortex.study.regions import RegionSet
from lexicortex.study.simulation import Simulation
from lexicortex.study.split import Split
from lexicortex.study.word_models import LayersModel

DEFAULT_STIMULUS_COUNT = 240
DEFAULT_FEATURE_COUNT = 500
DEFAULT_LAYER_COUNT = 13
DEFAULT_REGION_COUNT = 16
DEFAULT_REPEAT_COUNT = 6
DEFAULT_VOXEL_COUNT = 30_000
REGION_FRACTION = 0.015
"""The fraction of a recording's voxels that one region is assumed to have."""
BRAIN_VOLUME_MM3 = 1.5e6
"""An upper bound for the simulated mask."""


def count_stimuli(context: StudyContext) -> int:
    """Return the number of stimuli, even if their sheet has yet to be generated."""
    if context.stimuli.is_file():
        return _count_rows(context.stimuli, context.stimuli.stat().st_mtime_ns)
    return context.study.simulate.sentences if context.study.simulate else DEFAULT_STIMULUS_COUNT


@cache
def _count_rows(path: Path, modification_time: int) -> int:
    return len(read_stimuli(path).ids)


def count_folds(context: StudyContext, split: Split) -> int:
    """Return the number of folds of `split`: an upper bound, unless it is `kfold`."""
    return split.folds if split.split == "kfold" else count_stimuli(context)


def get_feature_counts(
    context: StudyContext, features_path: Path, references: Sequence[str]
) -> list[int]:
    """Return the number of features of each layer that `references` to one model stand for."""
    if (metadata_path := Path(features_path).with_suffix(".json")).is_file():
        layer_sizes: dict[str, int] = read_json(metadata_path)["dimensions"]
    else:
        layer_sizes = _estimate_feature_counts(context, get_model_name(references[0]))
        layer_sizes |= {name: DEFAULT_FEATURE_COUNT for name in references if ".L" in name}
    feature_counts = [
        feature_count
        for layer, feature_count in layer_sizes.items()
        if layer in references or get_model_name(layer) in references
    ]
    if any(reference.endswith(".all") for reference in references):
        feature_counts.append(sum(layer_sizes.values()))
    return feature_counts


def _estimate_feature_counts(context: StudyContext, name: str) -> dict[str, int]:
    match model := context.study.models[name]:
        case LayersModel():
            layer_count = len(model.files)
        case TransformerModel():
            layer_count = len(model.layers or range(DEFAULT_LAYER_COUNT))
        case ElmoModel():
            layer_count = 3
        case _:
            return {name: getattr(model, "dimensions", DEFAULT_FEATURE_COUNT)}
    return {f"{name}.L{index + 1}": DEFAULT_FEATURE_COUNT for index in range(layer_count)}


def count_simulated_voxels(simulation: Simulation) -> float:
    """Return an upper bound on the number of voxels of a simulated participant."""
    return simulation.voxels or BRAIN_VOLUME_MM3 / simulation.voxel_size**3


def get_store_shape(context: StudyContext, participant_key: str) -> tuple[float, float]:
    """Return (repeat_count, voxel_count) of a participant's responses."""
    if (path := context.layout.get_store_path(participant_key)).is_file():
        from lexicortex.io import hdf5

        with hdf5.open_file(path) as file:
            return file["responses"].shape[1:]
    if simulation := context.study.simulate:
        participant_index = list(context.participants).index(participant_key)
        return simulation.get_repeat_count(participant_index), count_simulated_voxels(simulation)
    # Small files, such as tables of regions, cannot hold the default number of voxels.
    files = {row.file for row in context.recordings[context.participants[participant_key]]}
    byte_count = sum(file.stat().st_size for file in files if file.is_file())
    max_voxel_count = byte_count / (4 * DEFAULT_REPEAT_COUNT * count_stimuli(context))
    return DEFAULT_REPEAT_COUNT, min(max_voxel_count or DEFAULT_VOXEL_COUNT, DEFAULT_VOXEL_COUNT)


def get_selection_sizes(
    context: StudyContext, analysis: str, paths: Iterable[Path]
) -> tuple[int, list[float]]:
    """Return the total number of regions in the selection files `paths`, and each one's bytes."""
    sizes = [_get_selection_size(context, analysis, Path(path)) for path in paths]
    return sum(region_count for region_count, _ in sizes), [byte_count for _, byte_count in sizes]


def _get_selection_size(context: StudyContext, analysis: str, path: Path) -> tuple[int, float]:
    if path.is_file():
        from lexicortex.io import hdf5

        with hdf5.open_file(path) as file:
            return sum(name.isdigit() for name in file), path.stat().st_size
    return _estimate_selection_size(context, analysis, path.stem)


@cache
def _estimate_selection_size(
    context: StudyContext, analysis: str, participant_key: str
) -> tuple[int, float]:
    region_sets = context.get_regions(analysis, context.participants[participant_key]).values()
    region_count = sum(map(_count_regions, region_sets)) or 1
    voxel_fraction = min(region_count * REGION_FRACTION, 1) if region_sets else 1
    voxel_count = get_store_shape(context, participant_key)[1] * voxel_fraction
    if voxel_limit := context.study.analyses[analysis].get_voxel_limit():
        voxel_count = min(voxel_count, 2 * voxel_limit * region_count)  # folds' selections differ
    return region_count, 8 * count_stimuli(context) * voxel_count


def _count_regions(region_set: RegionSet) -> int:
    if region_set.merge or region_set.include:
        return 1 if region_set.merge else len(region_set.include)
    with suppress(InputError):  # the rule `check` reports it
        if region_set.labels:
            return max(len(read_labels(region_set.labels)) - len(region_set.exclude), 1)
    return DEFAULT_REGION_COUNT
