"""Which participants, models and files each job of a voxelwise analysis is given."""

from pathlib import Path

from lexicortex.analyses.voxelwise.settings import Voxelwise
from lexicortex.constants import BEST, get_model_name
from lexicortex.recordings.formats.images import IMAGE_SUFFIX
from lexicortex.sheets.runs import Run
from lexicortex.study.context import StudyContext, map_participant_keys
from lexicortex.study.references import get_fitted_references, list_best_layer_models

SHARED_BATCH = "shared"
"""The wildcard `batch` of the participants whose responses one job prepares together."""


def get_runs(context: StudyContext, analysis: str) -> dict[str, list[Run]]:
    """Return each participant's runs, or nothing if `analysis` fits betas."""
    sheet = context.get_analysis(analysis, Voxelwise).runs
    return context.get_runs(sheet) if sheet else {}


def get_references_by_model(context: StudyContext, analysis: str) -> dict[str, list[str]]:
    """Return the references that each model's job fits, including `MODEL.best`."""
    references = get_fitted_references(context, analysis)
    for model in list_best_layer_models(context, analysis):
        references.setdefault(model, []).append(model + BEST)
    return references


def list_story_models(context: StudyContext, analysis: str) -> list[str]:
    """Return the models that are run on the words of stories: none if `analysis` fits betas."""
    has_runs = context.get_analysis(analysis, Voxelwise).runs is not None
    return list(get_references_by_model(context, analysis)) if has_runs else []


def list_fit_names(context: StudyContext, analysis: str) -> list[str]:
    """Return the models and joint sets of `analysis`, each of which has one fitting job."""
    joint = context.get_analysis(analysis, Voxelwise).joint
    return list(dict.fromkeys([*get_references_by_model(context, analysis), *joint]))


def get_fit_references(context: StudyContext, analysis: str, fit_name: str) -> list[str]:
    """Return the references that the job of the model or joint set `fit_name` fits."""
    members = context.get_analysis(analysis, Voxelwise).joint.get(fit_name)
    return list(dict.fromkeys(members or get_references_by_model(context, analysis)[fit_name]))


def get_fit_feature_paths(context: StudyContext, analysis: str, fit_name: str) -> dict[str, Path]:
    """Return the features of the words or stimuli that the job `fit_name` reads, by model."""
    models = map(get_model_name, get_fit_references(context, analysis, fit_name))
    layout = context.layout
    if context.get_analysis(analysis, Voxelwise).runs:
        return {name: layout.get_work_path(analysis, f"words/{name}.npz") for name in models}
    return {name: layout.get_features_path(name) for name in models}


def batch_participants(context: StudyContext, analysis: str) -> dict[str, dict[str, str]]:
    """Return participant ids by batch and file key. Runs of images get a job per participant."""
    runs = get_runs(context, analysis)
    batches: dict[str, dict[str, str]] = {}
    for key, participant_id in map_participant_keys(runs or context.recordings).items():
        has_images = runs and IMAGE_SUFFIX.search(runs[participant_id][0].file.name)
        batches.setdefault(f"sub-{key}" if has_images else SHARED_BATCH, {})[key] = participant_id
    return batches


def get_response_sources(
    context: StudyContext, analysis: str, batch: str
) -> list[dict[str, object]]:
    """Return the fields of a `ResponseSource` for each participant of `batch`."""
    runs, layout = get_runs(context, analysis), context.layout
    return [
        {
            "name": participant_id,
            "regions": context.get_regions(analysis, participant_id),
            **({"runs": runs[participant_id]} if runs else {"store": layout.get_store_path(key)}),
        }
        for key, participant_id in batch_participants(context, analysis)[batch].items()
    ]


def get_map_templates(context: StudyContext, analysis: str) -> dict[str, Path]:
    """Return each participant's first recording, whose file format their maps take."""
    recordings = get_runs(context, analysis) or context.recordings
    return {participant_id: rows[0].file for participant_id, rows in recordings.items()}
