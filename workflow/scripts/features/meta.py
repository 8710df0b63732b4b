"""Fit a meta-embedding on several files of word vectors."""

from pathlib import Path

from lexicortex.execution.script import run_job

from lexicortex.features.vectors.meta import fit_meta
from lexicortex.features.vectors.storage import save_vectors
from lexicortex.study.tables import Table


def main(vectors: Path, sources: list[Table], dimensions: int) -> None:
    save_vectors(vectors, fit_meta(sources, dimensions))


run_job(main)
