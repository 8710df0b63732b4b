"""Train one model's networks for a batch of participants."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.analyses.mlp.fitting import fit_participant
from lexicortex.analyses.mlp.settings import Training
from lexicortex.analyses.mlp.storage import create_prediction_file
from lexicortex.compute import select_device
from lexicortex.features.storage import load_layers
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split


def main(
    stimuli: Path,
    features: Path,
    selections: list[Path],
    predictions: Path,
    participant_keys: list[str],
    references: list[str],
    split: Split,
    training: Training,
    permutation_count: int,
    seed: int,
    device: str,
) -> None:
    sheet, layers = load_stimuli(stimuli), dict(load_layers(features, references))
    settings = split, training, permutation_count, seed, select_device(device)
    with create_prediction_file(predictions, list(layers), participant_keys) as groups:
        for group, path in zip(groups, selections, strict=True):
            fit_participant(group, Selection.load(path), layers, sheet, *settings)


run_job(main)
