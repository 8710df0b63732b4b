"""Rank scores through files: operators are computed per cohort and applied per participant."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import torch

from lexicortex.analyses.encoding.cross_participant import (
    compute_cross_participant_weights,
    get_weight_shapes,
)
from lexicortex.analyses.encoding.pattern_ridge.operators import Operator
from lexicortex.analyses.encoding.pattern_ridge.responses import Target, build_targets
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.analyses.encoding.rank_scores import cross_validate
from lexicortex.analyses.encoding.results import Scores
from lexicortex.analyses.encoding.storage import open_fold_arrays, write_fold_arrays
from lexicortex.arrays import Floats, make_batches
from lexicortex.compute import MEMORY_BYTES, get_batch_size, map_folds
from lexicortex.constants import CROSS_PARTICIPANT
from lexicortex.cross_validation.design import Design
from lexicortex.cross_validation.splits import Fold
from lexicortex.errors import InputError
from lexicortex.features.storage import expand_references
from lexicortex.recordings.selection import Selection


def write_operators(
    path: Path,
    layers: Iterable[tuple[str, Floats]],
    design: Design,
    penalties: Sequence[float],
    device: torch.device,
) -> None:
    """Write each fold's ridge operator for `layers`: (name, (stimulus_count, feature_count))."""

    def compute_operators(features: Floats) -> Iterator[list[Floats]]:
        ridge = PatternRidge(features, penalties, device)

        def compute_operator(fold_index: int) -> list[Floats]:
            operator = ridge.compute_operator(design.folds[fold_index], design.seen[None])
            return [tensor.cpu().numpy() for tensor in operator.expand_basis()]

        return map_folds(compute_operator, len(design.folds), device)

    shapes = [Operator.get_shapes(fold, len(penalties)) for fold in design.folds]
    write_fold_arrays(path, shapes, ((name, compute_operators(values)) for name, values in layers))


def write_cross_participant_weights(
    path: Path, selections: Iterable[Selection], folds: Sequence[Fold], device: torch.device
) -> None:
    """Write the weights that predict each of a cohort's `selections` from the others, by region."""
    region_targets: dict[str, dict[str, Target]] = {}
    for selection in selections:
        for name, region in selection.scorable.items():
            target = Target(region.patterns, region.chosen)
            region_targets.setdefault(name, {})[selection.participant] = target

    def compute_series() -> Iterator[tuple[list[str], list[list[Floats]]]]:
        for region_name, targets in region_targets.items():
            if len(targets) > 1:
                fold_weights = compute_cross_participant_weights(
                    folds, list(targets.values()), device
                )
                for index, participant in enumerate(targets):
                    yield [participant, region_name], [[weights[index]] for weights in fold_weights]

    write_fold_arrays(path, get_weight_shapes(folds), compute_series())


def apply_operators(
    selection: Selection,
    folds: Sequence[Fold],
    operator_paths: Sequence[Path],
    weights_path: Path | None,
    *,
    penalty_count: int,
    semipartial_sets: Mapping[str, Sequence[str]],
    device: torch.device,
) -> tuple[Scores, list[str]]:
    """Score every stored layer on one participant, and return the scores with their notes.

    Args:
        selection: The participant's selected voxels.
        folds: The folds of their stimuli.
        operator_paths: Files of `write_operators`, for these folds.
        weights_path: The file of `write_cross_participant_weights`, if that model is scored.
        penalty_count: The number of penalties that the operators have.
        semipartial_sets: Named sets of references.
        device: The device to compute on.
    """
    shapes = [Operator.get_shapes(fold, penalty_count) for fold in folds]
    weights = _read_weights(weights_path, selection.participant, folds) if weights_path else None
    with open_fold_arrays(operator_paths, shapes) as reader:

        def read_operators(fold_index: int) -> Iterator[Operator]:
            operator_bytes = 8 * Operator.count_values(folds[fold_index], penalty_count)
            batch_size = get_batch_size(device, operator_bytes, MEMORY_BYTES // 8)
            for batch in make_batches(len(reader.names), batch_size):
                arrays = reader.read_fold(range(batch.start, batch.stop), fold_index)
                yield Operator(*(torch.as_tensor(array, device=device) for array in arrays))

        scores = cross_validate(
            reader.names,
            read_operators,
            folds,
            build_targets(selection.regions),
            stimuli=selection.stimuli,
            sets=_expand_sets(semipartial_sets, [*reader.names, CROSS_PARTICIPANT]),
            device=device,
            cross_participant_weights=weights,
        )
    notes = list(selection.notes)
    if weights is not None and selection.scorable.keys() - weights.keys():
        notes.append(
            f"{CROSS_PARTICIPANT} is not scored where no other participant has the same "
            "stimuli and region."
        )
    return scores, notes


def _expand_sets(
    semipartial_sets: Mapping[str, Sequence[str]], layer_names: Sequence[str]
) -> dict[str, list[str]]:
    expanded_sets = {}
    for name, references in semipartial_sets.items():
        expanded_sets[name] = expand_references(references, layer_names)
        if len(expanded_sets[name]) < 2:
            raise InputError(f"The semipartial set {name!r} needs two different models.")
    return expanded_sets


def _read_weights(
    path: Path, participant_id: str, folds: Sequence[Fold]
) -> dict[str, list[Floats]]:
    """Return one participant's cross-participant weights, by region and fold."""
    with open_fold_arrays([path], get_weight_shapes(folds)) as reader:
        return {
            region: [
                reader.read_fold([index], fold_index)[0][0] for fold_index in range(len(folds))
            ]
            for index, (participant, region) in enumerate(reader.names)
            if participant == participant_id
        }
