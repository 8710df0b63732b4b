"""Train an InferSent encoder on entailment pairs."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.features.infersent.encoder import save_encoder
from lexicortex.features.infersent.training import train_encoder
from lexicortex.io.files import write_json
from lexicortex.study.infersent import Training
from lexicortex.study.tables import Table


def main(
    weights: Path,
    history: Path,
    training: Training,
    source: Table,
    version: int,
    hidden_size: int,
    seed: int,
    device: str,
) -> None:
    encoder, summary = train_encoder(training, source, version, hidden_size, seed, device)
    write_json(history, summary)
    save_encoder(weights, encoder)


run_job(main)
