"""The files that jobs make for a model, and the parameters of the jobs that run it."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

from lexicortex.execution.layout import Layout
from lexicortex.study.context import StudyContext
from lexicortex.study.infersent import InferSentModel
from lexicortex.study.model import ModelParams
from lexicortex.study.network_models import ElmoModel, TransformerModel
from lexicortex.study.word_models import MetaModel, VectorModel


def get_meta_path(layout: Layout, model_name: str) -> Path:
    """Return the output of the rule `meta`: the vectors of a `meta` model's whole vocabulary."""
    return layout.work / "meta" / f"{model_name}.npz"


def get_alias_targets(model: VectorModel) -> list[str]:
    """Return the spellings that `model.aliases` maps words to."""
    return sorted(set(model.aliases.values()))


def get_vectors_key(layout: Layout, model: VectorModel) -> str:
    """Return the wildcard of the rule `vectors`, shared by models that read the same words.

    With one job for all the aliases of a file, a new alias would invalidate every model on that
    file, with all their analyses. That costs far more than reading the file again.
    """
    source = model.vectors.model_dump(mode="json")
    source["file"] = source["file"].removeprefix(f"{layout.root}/")  # the study may be renamed
    content = json.dumps([source, get_alias_targets(model)])
    return hashlib.sha256(content.encode()).hexdigest()[:12]


def find_vector_model(context: StudyContext, key: str) -> VectorModel:
    """Return a model of the study whose `get_vectors_key` is `key`."""
    models = (model for model in context.study.models.values() if isinstance(model, VectorModel))
    return next(model for model in models if get_vectors_key(context.layout, model) == key)


def get_network_files(context: StudyContext, model_name: str) -> dict[str, Path]:
    """Return the files of a pretrained network that its settings do not hold as paths."""
    model = context.study.models[model_name]
    if isinstance(model, ElmoModel):
        return {"states": context.layout.work / "elmo" / f"{model_name}.npy"}
    if isinstance(model, TransformerModel):
        directory = Path(model.model).expanduser()
        if directory.is_dir():
            return {"directory": directory}  # so that a changed file invalidates the features
    return {}


def build_model_params(context: StudyContext, model_name: str, unused_setting: str) -> ModelParams:
    """Return what a job needs to run a model on any text.

    Args:
        context: The study.
        model_name: A key of the study's `models`.
        unused_setting: The setting that the job ignores: `window` for stimuli and `context` for
            stories. It is reset to its default, so that changing it does not re-run the job.
    """
    study, model = context.study, context.study.models[model_name]
    if field := type(model).model_fields.get(unused_setting):
        model = model.model_copy(update={unused_setting: field.default})
    inputs = get_network_files(context, model_name)
    if isinstance(model, MetaModel):
        inputs["vectors"] = get_meta_path(context.layout, model_name)
    seed = study.seed if model.is_seeded else 0
    return ModelParams(model_name, model, seed, study.device if model.network else "cpu", inputs)


def build_stimulus_model_params(context: StudyContext, model_name: str) -> ModelParams:
    """Return what the rule `embed` needs to run a model on the stimuli sheet."""
    params = build_model_params(context, model_name, unused_setting="window")
    model, inputs, layout = params.settings, dict(params.inputs), context.layout
    if isinstance(model, VectorModel):
        inputs["vectors"] = layout.work / "vectors" / f"{get_vectors_key(layout, model)}.npz"
    if isinstance(model, InferSentModel) and model.train:
        weights = layout.get_features_path(model_name).parent / "trained" / f"{model_name}.pt"
        inputs |= {"weights": weights, "training": weights.with_suffix(".json")}
    return replace(params, inputs=inputs)
