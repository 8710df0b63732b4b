"""Assigns a participant's channels to the regions of atlases."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lexicortex.arrays import Floats, Ints
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.recordings.geometry import (
    Geometry,
    check_space,
    infer_atlas_space,
    normalize_space_name,
)
from lexicortex.recordings.maps import SpatialMap, read_map
from lexicortex.sheets.cells import find_duplicates, normalize_id
from lexicortex.sheets.labels import read_labels
from lexicortex.study.regions import RegionSet

BACKGROUND_NAME = re.compile(
    r"background|unknown|none|unlabel|outside|clear|wall|^(bg|\W*|0)$", re.I
)


@dataclass(frozen=True)
class Atlas:
    """An atlas image with its label names, sampled at a recording's channels."""

    image: SpatialMap
    numbers: dict[str, list[int]]
    """The image values of each label name, ordered by value. 0 is the background."""
    image_values: set[int]
    """The distinct nonzero values in the image."""
    has_names: bool
    """Whether a labels sheet or the image names the values."""
    label_of_channel: Ints
    """Shape (channel_count,): each channel's index into `numbers`, or -1 for no label."""
    notes: list[str]


def read_atlas(path: Path, labels: Path | None, geometry: Geometry, space: str | None) -> Atlas:
    """Read an atlas, and label the channels of `geometry`.

    Args:
        path: The atlas image.
        labels: The sheet that names its values. None uses the image's label table, if it has one.
        geometry: The recording's channels.
        space: The atlas's anatomical space. None infers it from the image.
    """
    image = read_map(path)
    space = normalize_space_name(space) if space else infer_atlas_space(image.grid, geometry.grid)
    check_space(path, space, geometry.space)
    image_values = _find_label_values(image)
    channel_values = np.rint(
        np.nan_to_num(image.sample(geometry.grid, geometry.index), posinf=0, neginf=0)
    )
    names = read_labels(labels) if labels else {k: v for k, v in image.labels.items() if v}
    if names and not image_values & names.keys():
        raise InputError(
            f"{labels or path} names none of the values in {path}: "
            f"{format_list(sorted(image_values))}."
        )
    if 0 in names and max(image_values) == max(names) + 1 and not BACKGROUND_NAME.search(names[0]):
        raise InputError(
            f"{labels or path} counts from 0 ({names[0]!r}) to {max(names)}, but the values of "
            f"{path} go up to {max(image_values)}, so each region would get the next one's "
            "name. Add 1 to every number. If 0 is the background, remove its row."
        )
    numbers: dict[str, list[int]] = {}
    for number, name in sorted((names or {number: str(number) for number in image_values}).items()):
        if number:
            numbers.setdefault(name, []).append(number)
    label_indices = {
        number: index for index, group in enumerate(numbers.values()) for number in group
    }
    values, inverse = np.unique(channel_values, return_inverse=True)
    label_of_channel = np.array([label_indices.get(int(value), -1) for value in values])[inverse]
    notes = []
    if unnamed_values := sorted(image_values - label_indices.keys()):
        notes.append(
            f"Values of {path} that have no name were left out: {format_list(unnamed_values)}."
        )
    if geometry.affine is not None and not (space and geometry.space):
        subject = "the recordings" if space else path
        notes.append(
            f"The space of {subject} is not stated, so {path.name} was assumed to be aligned with "
            "the recordings. State 'space' to have this checked."
        )
    return Atlas(image, numbers, image_values, bool(names), label_of_channel, notes)


def _find_label_values(image: SpatialMap) -> set[int]:
    """Return the distinct nonzero values of `image`, which must be integers."""
    values = np.unique(image.values)
    values = values[np.isfinite(values)].astype(np.float64)
    # Labels that were saved as scaled integers come back slightly off.
    if (is_fractional := np.abs(values - np.rint(values)) > 0.02).any():
        raise InputError(
            f"{image.path}: an atlas holds whole numbers, but this has "
            f"{values[is_fractional][0]:.4g}. If it was resampled, repeat that with nearest "
            "neighbours; if it holds probabilities, threshold it."
        )
    if not (image_values := {int(value) for value in np.rint(values)} - {0}):
        raise InputError(f"{image.path}: the atlas is 0 everywhere.")
    return image_values


@dataclass(frozen=True)
class Regions:
    """The channels of each region, with notes for the user."""

    channels: dict[str, Ints]
    """Each region's ascending indices into `Geometry.index`, which may be empty."""
    notes: list[str]


def find_regions(sets: dict[str, RegionSet], geometry: Geometry) -> Regions:
    """Return the regions of all `sets` in `geometry`. Their paths must be one participant's."""
    channels: dict[str, Ints] = {}
    set_by_region: dict[str, str] = {}
    notes: list[str] = []
    for name, settings in sets.items():
        regions = _find_set_regions(name, settings, geometry)
        if duplicates := [region for region in regions.channels if region in set_by_region]:
            raise InputError(
                f"regions.{set_by_region[duplicates[0]]} and regions.{name} both have regions "
                f"named {format_list(duplicates)}. Rename them in a 'labels' sheet, or use "
                "separate analyses."
            )
        set_by_region |= dict.fromkeys(regions.channels, name)
        channels |= regions.channels
        notes += regions.notes
    return Regions(channels, list(dict.fromkeys(notes)))


def label_channels(
    image: Path, labels: Path | None, geometry: Geometry, space: str | None = None
) -> tuple[list[str], Ints]:
    """Return an atlas's label names, and each channel's index into them, or -1.

    The indices have shape (channel_count,). The parameters are those of `read_atlas`.
    """
    atlas = read_atlas(image, labels, geometry, space)
    return list(atlas.numbers), atlas.label_of_channel


def _find_set_regions(name: str, settings: RegionSet, geometry: Geometry) -> Regions:
    atlas = read_atlas(settings.atlas, settings.labels, geometry, settings.space)
    if settings.anatomy:  # read only to report its errors before the long jobs
        read_atlas(settings.anatomy, settings.anatomy_labels, geometry, settings.space)
    included_labels = _resolve_labels(name, "include", settings.include, atlas) or set(
        atlas.numbers
    )
    included_labels -= _resolve_labels(name, "exclude", settings.exclude, atlas)
    if not included_labels:
        raise InputError(f"regions.{name}: 'exclude' leaves no label.")
    channels: dict[str, Ints] = {
        label: np.flatnonzero(atlas.label_of_channel == index)
        for index, label in enumerate(atlas.numbers)
        if label in included_labels
    }
    notes = atlas.notes + _describe_empty_regions(channels, atlas)
    if settings.localizer and settings.top:
        contrast = _read_localizer(settings.localizer, settings.space, geometry)
        top_channels = {
            label: _select_top_channels(indices, contrast, settings.top)
            for label, indices in channels.items()
        }
        if empty_labels := [
            label
            for label, indices in channels.items()
            if len(indices) > len(top_channels[label]) == 0
        ]:
            notes.append(f"{settings.localizer} has no values in {format_list(empty_labels)}.")
        channels = top_channels
    # A binary mask has no label name, so it takes the name of its set.
    if settings.merge or (atlas.image_values == {1} and not atlas.has_names):
        channels = {name: np.sort(np.concatenate(list(channels.values())))}
    return Regions(channels, notes)


def _resolve_labels(name: str, key: str, labels: list[str], atlas: Atlas) -> set[str]:
    """Return the names of `labels`, the names or numbers in the setting `regions.NAME.KEY`."""
    name_by_key = {
        str(number): label for label, numbers in atlas.numbers.items() for number in numbers
    }
    name_by_key |= {label: label for label in atlas.numbers}
    for label in labels:
        if normalize_id(label) not in name_by_key:
            raise InputError(
                f"regions.{name}.{key}: {atlas.image.path} has no label {label!r}. "
                f"{format_suggestion(label, atlas.numbers)}"
            )
    return {name_by_key[normalize_id(label)] for label in labels}


def _describe_empty_regions(channels: dict[str, Ints], atlas: Atlas) -> list[str]:
    empty_labels = [label for label, indices in channels.items() if not len(indices)]
    absent_labels = [
        label for label in empty_labels if atlas.image_values.isdisjoint(atlas.numbers[label])
    ]
    labels_by_reason = {
        f"have a name but do not occur in {atlas.image.path}": absent_labels,
        "lie outside the mask or were lost on resampling": [
            label for label in empty_labels if label not in absent_labels
        ],
    }
    return [
        f"Labels with no voxels, since they {reason}: {format_list(labels)}."
        for reason, labels in labels_by_reason.items()
        if labels
    ]


def _read_localizer(path: Path, space: str | None, geometry: Geometry) -> Floats:
    image = read_map(path)
    if not image.grid.matches(geometry.grid):
        check_space(
            path, normalize_space_name(space) if space else image.grid.space, geometry.space
        )
    values = image.sample(geometry.grid, geometry.index).astype(np.float64)
    # Maps are 0 where they were not computed, which must not rank above negative values.
    return np.where(values == 0, np.nan, values)


def _select_top_channels(channels: Ints, contrast: Floats, top: int | float | str) -> Ints:
    """Return the `top` of `channels` by `contrast`: a count, or a fraction of the finite values."""
    channels = channels[np.isfinite(contrast[channels])]
    quota = float(top[:-1]) / 100 if isinstance(top, str) else top
    count = quota if isinstance(quota, int) else math.ceil(round(quota * len(channels), 6))
    return np.sort(channels[np.argsort(-contrast[channels], kind="stable")[:count]])


def find_regions_or_channels(
    sets: dict[str, RegionSet], geometry: Geometry, max_region_count: int | None = None
) -> tuple[dict[str, Ints], list[str]]:
    """Return each region's indices into `geometry.index`, and notes.

    Without `sets`, each channel of a table is a region, up to `max_region_count`. Otherwise all
    channels form the region `all`.
    """
    if sets:
        regions = find_regions(sets, geometry)
        return regions.channels, regions.notes
    single_region: dict[str, Ints] = {"all": np.arange(len(geometry.index))}
    if geometry.names is None:
        return single_region, []
    names = [geometry.names[index] for index in geometry.index]
    if (
        (max_region_count and len(names) > max_region_count)
        or find_duplicates(names)
        or "" in names
    ):
        reason = "lack distinct names"
        if max_region_count:
            reason = f"are over {max_region_count:,}, or {reason}"
        return single_region, [
            f"The channels {reason}, so they form one region. maps/ has each one."
        ]
    return {name: np.array([index]) for index, name in enumerate(names)}, []
