"""The candidate weightings of a set of models, among which banded ridge selects."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import gcd

from lexicortex.errors import InputError

Weighting = tuple[tuple[str, int], ...]
"""The names of the included models, each with its integer weight, in lowest terms."""

FAVORED_WEIGHT = 8
"""The weight of a favored model. The other models have weight 1."""
MAX_MODEL_COUNT = 40
"""The limit on a set's size, since the number of weightings grows with its square."""


def check_set_size(name: str, model_count: int) -> None:
    """Raise `InputError` unless the joint set `name` has a valid `model_count`."""
    if model_count < 2:
        raise InputError(f"The joint set {name!r} needs two different models.")
    if model_count > MAX_MODEL_COUNT:
        raise InputError(
            f"The joint set {name!r} has {model_count} models and layers, and the limit is "
            f"{MAX_MODEL_COUNT}. List single layers (NAME.L12), or all as one model (NAME.all)."
        )


def list_candidate_weightings(most_similar: Mapping[str, str]) -> list[list[Weighting]]:
    """List the candidates of the full set, then those of the set without each model.

    `most_similar` maps each model to the most similar other model. A reduced set has every
    candidate of the full set with the omitted model removed, or replaced by its most similar one.
    Otherwise a copy would gain from allowing finer steps in the weight of its original. Within a
    list, earlier candidates win ties.
    """
    full_candidates = list(_iterate_candidates(sorted(most_similar)))
    candidates = [full_candidates]
    for model, substitute in most_similar.items():
        substituted = [
            [(substitute if m == model else m, w) for m, w in weighting]
            for weighting in full_candidates
        ]
        candidates.append(
            [
                *map(_reduce_weights, substituted),
                *_iterate_candidates(sorted(most_similar.keys() - {model})),
            ]
        )
    return [deduplicate_weightings([fit]) for fit in candidates]


def deduplicate_weightings(candidates: Iterable[Iterable[Weighting]]) -> list[Weighting]:
    """Return the distinct weightings in the lists of `candidates`, in order of first occurrence."""
    return list(dict.fromkeys(weighting for fit in candidates for weighting in fit))


def get_max_weighting_count(model_count: int) -> int:
    """Return an upper bound on the number of distinct weightings for `model_count` models."""
    pair_count = model_count * (model_count - 1) // 2
    return (model_count + 1) + 3 * pair_count + model_count + 2 * model_count**2


def _iterate_candidates(models: Sequence[str]) -> Iterator[Weighting]:
    """Yield all models, each pair and each single model: equally weighted, and favoring each."""
    for members in (models, *combinations(models, 2), *combinations(models, 1)):
        for favored in (None, *members):
            yield _reduce_weights((m, FAVORED_WEIGHT if m == favored else 1) for m in members)


def _reduce_weights(weights: Iterable[tuple[str, int]]) -> Weighting:
    summed: Counter[str] = Counter()
    for model, weight in weights:
        summed[model] += weight
    divisor = gcd(*summed.values())
    return tuple((model, summed[model] // divisor) for model in sorted(summed))
