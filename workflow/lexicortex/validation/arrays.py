"""Validate the array arguments of the Python API, and convert them to the engines' types."""

from collections.abc import Collection, Hashable, Mapping, Sequence, Sized

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.cross_validation.splits import Fold, encode_labels, make_folds, merge_groups_by_text
from lexicortex.cross_validation.voxel_selection import MIN_VOXEL_COUNT, Region, select_voxels
from lexicortex.errors import InputError, format_suggestion


def convert_named_arrays(
    arrays: ArrayLike | Mapping[str, ArrayLike], default_name: str
) -> dict[str, Floats]:
    """Return floating-point arrays by name. A bare array gets `default_name`."""
    named_arrays = {}
    for name, array in arrays.items() if isinstance(arrays, Mapping) else [(default_name, arrays)]:
        values = np.asarray(array)
        named_arrays[name] = values if values.dtype.kind == "f" else values.astype(np.float64)
    if not named_arrays:
        raise InputError(f"At least one {default_name} is required.")
    return named_arrays


def convert_matrices(
    arrays: Mapping[str, ArrayLike], argument: str, row_count: int | None = None
) -> dict[str, Floats]:
    """Return the named matrices in `argument` as floats. By default, the first sets `row_count`."""
    if not (isinstance(arrays, Mapping) and arrays):
        raise InputError(f"{argument!r} must be a non-empty dict of arrays, by name.")
    matrices = {}
    for name, values in arrays.items():
        array = np.asarray(values)
        row_count = row_count or (len(array) if array.ndim == 2 else None)
        if array.ndim != 2 or len(array) != row_count or not array.size:
            expected = f"{row_count} rows" if row_count else "rows"
            raise InputError(
                f"{argument}[{name!r}] has the shape {array.shape}, not {expected} × columns."
            )
        matrices[name] = array.astype(np.result_type(array, np.float32), copy=False)
    return matrices


def validate_features(argument: str, features: Floats) -> None:
    """Require that `features`, which messages call `argument`, is a finite, non-empty matrix."""
    if features.ndim != 2 or not features.size or not np.isfinite(features).all():
        raise InputError(f"{argument} must be a finite stimulus × feature array.")


def count_rows(arguments: Mapping[str, Sized | None]) -> int:
    """Return the length that all `arguments` must share. Those that are None are ignored."""
    lengths = {name: len(values) for name, values in arguments.items() if values is not None}
    if len(set(lengths.values())) > 1:
        description = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"The numbers of stimuli differ: {description}.")
    return next(iter(lengths.values()))


def validate_stimulus_arrays(
    features: Mapping[str, Floats],
    responses: Mapping[str, Floats],
    texts: Sequence[str] | None,
    groups: Sequence[Hashable] | None,
) -> int:
    """Validate the shapes of arguments that have a row for each stimulus, and return their count.

    Args:
        features: By model, an array of shape (stimulus_count, feature_count).
        responses: By participant, (stimulus_count, [repeat_count,] voxel_count).
        texts: Each stimulus's text, or None.
        groups: Each stimulus's group, or None.
    """
    features = {f"features[{name!r}]": values for name, values in features.items()}
    responses = {f"responses[{name!r}]": values for name, values in responses.items()}
    for argument, values in features.items():
        validate_features(argument, values)
    for argument, values in responses.items():
        if values.ndim not in (2, 3) or not values.size:
            raise InputError(f"{argument} must be stimulus × (repeat ×) voxel.")
    return count_rows({**features, **responses, "texts": texts, "groups": groups})


def validate_model_sets(
    argument: str, model_sets: Mapping[str, Sequence[str]] | None, model_names: Collection[str]
) -> dict[str, list[str]]:
    """Return the named sets in `argument` without repeats. Each needs two of `model_names`."""
    unique_sets = {
        name: list(dict.fromkeys(members)) for name, members in (model_sets or {}).items()
    }
    for name, members in unique_sets.items():
        if len(members) < 2:
            raise InputError(f"{argument}[{name!r}] needs at least two models.")
        for member in members:
            if member not in model_names:
                suggestion = format_suggestion(member, model_names)
                raise InputError(f"{argument}: no model is named {member!r}. {suggestion}")
    return unique_sets


def check_requirements(requirements: Mapping[str, object]) -> None:
    """Raise one error that lists each message in `requirements` whose value is false."""
    if messages := [message for message, is_met in requirements.items() if not is_met]:
        raise InputError("; ".join(messages) + ".")


def make_array_folds(
    stimulus_count: int,
    texts: Sequence[str] | None,
    groups: Sequence[Hashable] | None,
    split: str,
    fold_count: int,
    shared_words: Sequence[str],
    seed: int,
) -> tuple[list[Fold], Ints]:
    """Return the folds, and the labels (stimulus_count,) of the groups that permutations move.

    Without `texts`, no stimuli share a word. A stimulus with no group is a group of one.
    """
    indices = range(stimulus_count)
    labels = indices if groups is None else (None if pd.isna(group) else group for group in groups)
    group_labels = encode_labels(labels)
    texts = list(map(str, indices) if texts is None else texts)
    shared_words = [shared_words] if isinstance(shared_words, str) else shared_words
    folds = make_folds(texts, group_labels, split, fold_count, shared_words, seed)
    return folds, merge_groups_by_text(texts, group_labels)


def convert_trials(responses: Floats) -> tuple[Floats, Bools]:
    """Return `responses` as (stimulus_count, repeat_count, voxel_count), and the trials present.

    The mask has shape (stimulus_count, repeat_count). A trial that is all NaN is absent.
    """
    trials = responses[:, None] if responses.ndim == 2 else responses
    return trials, np.count_nonzero(~np.isnan(trials), axis=2) > 0


def select_array_voxels(
    argument: str, responses: Floats, folds: Sequence[Fold], voxel_limit: int | None
) -> Region:
    """Select each fold's voxels among those that are finite and vary.

    Args:
        argument: The name of `responses` in messages.
        responses: An array of shape (stimulus_count, [repeat_count,] voxel_count).
        folds: The folds of its stimuli.
        voxel_limit: How many of the most stable voxels each fold selects, or None for all.
    """
    trials, is_present = convert_trials(responses)
    if len(empty_rows := np.flatnonzero(~is_present.any(axis=1))):
        raise InputError(f"{argument} is all NaN for the stimuli in rows {empty_rows}.")
    finite_voxels = np.flatnonzero((np.isfinite(trials) | ~is_present[..., None]).all(axis=(0, 1)))
    regions, _ = select_voxels(trials, is_present, {argument: finite_voxels}, folds, voxel_limit)
    if not len(regions[argument].used):
        raise InputError(f"{argument} has under {MIN_VOXEL_COUNT} finite, varying voxels.")
    return regions[argument]
