"""The labels, colour order and stamp of a figure's models, from the study."""

from collections.abc import Iterable

from lexicortex.constants import get_model_name
from lexicortex.plotting.stamp import format_stamp
from lexicortex.study.context import StudyContext


def get_model_labels(context: StudyContext, references: Iterable[str]) -> dict[str, str]:
    """Return the label, such as `untrained`, of each model in `references` that has one."""
    model_names = set(map(get_model_name, references))
    return {
        name: model.label
        for name, model in context.study.models.items()
        if name in model_names and model.label
    }


def get_figure_stamp(context: StudyContext, references: Iterable[str]) -> str:
    """Return the stamp for a `FigureWriter`, for figures of the models in `references`."""
    return format_stamp(context.study.simulate is not None, get_model_labels(context, references))


def get_model_order(
    context: StudyContext, references: Iterable[str], sets: Iterable[str] = ()
) -> dict[str, int]:
    """Return the index in the study of each model in `references`, followed by the `sets`."""
    sets = list(sets)
    model_names = {*map(get_model_name, references), *sets}
    return {
        name: index
        for index, name in enumerate([*context.study.models, *sets])
        if name in model_names
    }
