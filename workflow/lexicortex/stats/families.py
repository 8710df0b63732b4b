"""Families of tests: the sets within which the false discovery rate is controlled."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

from lexicortex.constants import BEST, RANK

if TYPE_CHECKING:  # numerical modules import this one, and must load without pydantic
    from lexicortex.study.prediction import Comparison


def list_model_pairs(comparison: Comparison, layer_names: list[str]) -> list[tuple[str, str]]:
    """Return each pair of `comparison` once, with its references expanded among `layer_names`."""
    from lexicortex.features.storage import expand_references

    sides = (
        expand_references(comparison.models, layer_names),
        expand_references(comparison.versus or comparison.models, layer_names),
    )
    pairs: dict[frozenset[str], tuple[str, str]] = {}
    for model, versus in product(*sides):
        if model != versus:
            pairs.setdefault(frozenset((model, versus)), (model, versus))
    return list(pairs.values())


def add_metric_suffix(name: str, metric: str) -> str:
    """Return the key of a model's null scores, or of a family of tests, for `metric`."""
    return name if metric == RANK else f"{name}:{metric}"


def get_chance_family(model: str) -> str:
    """Return the family of a model's tests against chance: one for its layers, one for `.best`."""
    return f"chance:{model if model.endswith(BEST) else model.partition('.')[0]}"
