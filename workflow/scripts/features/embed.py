"""Compute one model's features for the stimuli."""

from importlib import import_module
from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.execution.progress import logger
from lexicortex.features.embedding import EmbeddingContext
from lexicortex.features.storage import save_features
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.sheets.transcript import describe_changes
from lexicortex.study.model import ModelParams


def main(stimuli: Path, features: Path, model_params: ModelParams) -> None:
    sheet, model = load_stimuli(stimuli), model_params.settings
    context = EmbeddingContext.from_params(model_params)
    embedding = import_module(model.module).embed_stimuli(model, sheet, context)
    embedding.notes.extend(describe_changes(sheet.columns, "text"))
    for note in embedding.notes:
        logger.info(note)
    save_features(features, model_params.name, sheet.ids, embedding)  # and the output `metadata`


run_job(main)
