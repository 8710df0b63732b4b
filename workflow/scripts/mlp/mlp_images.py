"""Export the observed and predicted images."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.mlp.images import export_images
from lexicortex.analyses.mlp.storage import index_prediction_files, load_images
from lexicortex.analyses.mlp.words import select_stimuli
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import load_stimuli


def main(
    stimuli: Path,
    selections: list[Path],
    predictions: list[Path],
    images: Path,
    participant_keys: list[str],
    words: list[str] | None,
) -> None:
    stimulus_ids = list(select_stimuli(words, load_stimuli(stimuli)))
    prediction_paths = index_prediction_files(predictions)
    for key, path in zip(participant_keys, selections, strict=True):
        layer_images = load_images(prediction_paths[key], key)
        export_images(images / key, Selection.load(path), layer_images, stimulus_ids)


run_job(main)
