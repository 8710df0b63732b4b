"""Score `MODEL.best`, and tabulate the layers that the folds selected."""

from pathlib import Path

from lexicortex.execution.script import run_job

import pandas as pd

from lexicortex.analyses.encoding.steps import LAYER_COLUMNS, run_best_layer
from lexicortex.analyses.encoding.storage import (
    group_cohorts,
    load_participants,
    save_participant_scores,
)
from lexicortex.compute import select_device
from lexicortex.features.storage import load_layers
from lexicortex.sheets.stimuli import load_stimuli
from lexicortex.study.split import Split
from lexicortex.tables import write_table


def main(
    stimuli: Path,
    features: Path,
    selections: list[Path],
    scores: list[Path],
    layer_table: Path,
    model: str,
    split: Split,
    seed: int,
    penalties: list[float],
    device: str,
) -> None:
    participants = load_participants(selections)
    results, layer_rows = run_best_layer(
        group_cohorts(participants, load_stimuli(stimuli), split, seed),
        model,
        dict(load_layers(features, [model])),
        penalties=penalties,
        device=select_device(device),
    )
    save_participant_scores(scores, participants, results)
    write_table(layer_table, pd.DataFrame(layer_rows, columns=list(LAYER_COLUMNS)))


run_job(main)
