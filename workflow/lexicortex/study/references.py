"""Resolve the models and layers that an analysis mentions."""

from lexicortex.constants import BEST, CROSS_PARTICIPANT, get_model_name
from lexicortex.study.analysis import ModelAnalysis
from lexicortex.study.context import StudyContext
from lexicortex.study.prediction import Prediction


def get_fitted_references(context: StudyContext, analysis: str) -> dict[str, list[str]]:
    """Return the references with fixed features that `analysis` fits, by model name.

    `MODEL.L12` is omitted if `MODEL` is listed too, so that naming that layer re-runs no job.
    """
    model_references: dict[str, list[str]] = {}
    for reference in context.study.list_references(context.get_analysis(analysis, ModelAnalysis)):
        if reference != CROSS_PARTICIPANT and not reference.endswith(BEST):
            model_references.setdefault(get_model_name(reference), []).append(reference)
    return {model: drop_implied_layers(names) for model, names in model_references.items()}


def drop_implied_layers(references: list[str]) -> list[str]:
    """Return `references` without repeats, and without the layers of models that it lists."""
    return [
        reference
        for reference in dict.fromkeys(references)
        if not (".L" in reference and get_model_name(reference) in references)
    ]


def list_single_layers(context: StudyContext, analysis: str) -> list[str]:
    """Return the tested models that have one layer, and the layers that are listed by name."""
    settings = context.get_analysis(analysis, Prediction)
    references = dict.fromkeys(
        [*(settings.models or context.study.models), *settings.list_tested_references()]
    )
    return [reference for reference in references if not context.study.layered(reference)]


def list_best_layer_models(context: StudyContext, analysis: str) -> list[str]:
    """Return each `MODEL` for which `analysis` mentions `MODEL.best`."""
    references = context.get_analysis(analysis, ModelAnalysis).list_references()
    return [reference.removesuffix(BEST) for reference in references if reference.endswith(BEST)]
