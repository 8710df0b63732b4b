"""Settings of the `glm` analysis."""

import ast
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from lexicortex.study.analysis import Analysis
from lexicortex.study.base import Many, Name, Section
from lexicortex.study.first_level import Drift, GroupTest, Hrf, RunModel

Terms = dict[str | None, float]
"""Weights by condition. A constant term has the key None."""


def _parse_contrast(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        terms = _evaluate_terms(ast.parse(value.strip(), mode="eval").body)
    except SyntaxError, ValueError, ArithmeticError, RecursionError:
        terms = {None: 0}
    if None in terms:
        raise ValueError(
            f"{value!r} is not a linear combination of conditions, such as 'a - (b + c) / 2'. "
            "If their names are not single words, give weights instead, as in "
            "{face left: 1, face right: -1}."
        )
    return terms


def _evaluate_terms(node: ast.expr) -> Terms:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)):
            return {name: 1}
        case ast.Constant(value=int(number) | float(number)):
            return {None: number}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _scale_terms(
                _evaluate_terms(node.operand), -1 if isinstance(node.op, ast.USub) else 1
            )
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            total, sign = _evaluate_terms(node.left), -1 if isinstance(node.op, ast.Sub) else 1
            for term, weight in _evaluate_terms(node.right).items():
                total[term] = total.get(term, 0) + sign * weight
            return total
        case ast.BinOp(op=ast.Mult() | ast.Div()):
            left, right, is_division = (
                _evaluate_terms(node.left),
                _evaluate_terms(node.right),
                type(node.op) is ast.Div,
            )
            if right.keys() == {None}:
                return _scale_terms(left, 1 / right[None] if is_division else right[None])
            if left.keys() == {None} and not is_division:
                return _scale_terms(right, left[None])
    raise ValueError


def _scale_terms(terms: Terms, factor: float) -> Terms:
    return {name: weight * factor for name, weight in terms.items()}


def _drop_zero_weights(weights: dict[str, float]) -> dict[str, float]:
    if not any(weights.values()):
        raise ValueError("a contrast needs a weight that is not 0.")
    return {name: weight for name, weight in weights.items() if weight}


Contrast = Annotated[
    dict[str, float],
    BeforeValidator(_parse_contrast, json_schema_input_type=str | dict[str, float]),
    AfterValidator(_drop_zero_weights),
]


class ModelSettings(Section):
    """The settings of `Glm` that a participant's fit depends on."""

    contrasts: dict[str, dict[str, float]]
    column: str | None
    impulses: bool
    hrf: Hrf
    drift: Drift


class Glm(RunModel, Analysis):
    """Contrast conditions in BOLD runs. Its maps can serve as localizers."""

    kind: Literal["glm"]
    column: str | None = "trial_type"
    """The events' column that names the conditions; `null` makes all one condition, `event`."""
    contrasts: dict[Name, Contrast] = Field({})
    """Named contrasts, as `a - (b + c) / 2` or `{a: 1, b: -1}`. By default, each condition."""
    impulses: bool = False
    """Ignore the durations, so that all events have equal weight, as for a word rate."""
    regions: Many[Name] = Field([])
    """The sets of regions to test. By default, a table's channels, or an image's whole mask."""
    group_test: GroupTest = "crossed-t"
    """`crossed-t` generalises over participants and stimuli. `t-test` treats the stimuli as fixed,
    and finds false effects where participants share a response that the model lacks."""
    independent_contrasts: Many[Name] = Field([])
    """Contrasts that may localize regions in which the same runs are then analysed. Name one only
    if it is independent of every effect that is tested there."""

    def get_region_set_names(self) -> list[str]:
        return self.regions

    def get_model_settings(self) -> ModelSettings:
        return self.extract_section(ModelSettings)
