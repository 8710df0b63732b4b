"""`python -m benchmarks.metrics [small|large]`: `2v2` against a scikit-learn loop.

`large` is Mitchell's size: 9 participants, 60 nouns and 100 permutations. The loop is timed on 40
fits, and scaled. Both sides have one thread, except that Snakemake has every core, and the
loop's time is then divided by their number.
"""

import sys
import tempfile
import time
from pathlib import Path

from lexicortex.execution.script import get_peak_memory_mb

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.peers import CORES
from benchmarks.studies import run_study
from lexicortex import encode
from lexicortex.analyses.encoding.pair_folds import make_pair_folds
from tests.analyses.encoding.cases import make_split_folds, simulate_responses
from tests.reference.encoding import predict_patterns, standardize_patterns
from tests.reference.metrics import is_pair_correct
from tests.workflow.studies import write_rows

SIZES = {"small": (2, 24, 200, 20), "large": (9, 60, 1000, 100)}
TIMED_FOLD_COUNT = 40


def time_snakemake(directory, features, responses, permutation_count):
    ids = [f"w{index}" for index in range(len(features))]
    (directory / "stimuli.tsv").write_text("stimulus\ttext\n" + "".join(f"{i}\t{i}\n" for i in ids))
    for name, values in {"features": features, **responses}.items():
        write_rows(directory / f"{name}.tsv", ids, values.reshape(len(ids), -1))
    rows = "".join(f"{name}\t{name}.tsv\n" for name in responses)
    (directory / "recordings.tsv").write_text("participant\tfile\n" + rows)
    study = {"name": "m", "stimuli": "stimuli.tsv", "recordings": "recordings.tsv"}
    study["models"] = {"model": {"kind": "table", "file": "features.tsv"}}
    study["analyses"] = {
        "all": {"kind": "encoding", "metrics": "2v2", "permutations": permutation_count}
    }
    return run_study(directory, study)


def main(size="small"):
    participant_count, stimulus_count, voxel_count, permutation_count = SIZES[size]
    rng = np.random.default_rng(0)
    features = rng.normal(size=(stimulus_count, 300))
    responses = {
        str(n): simulate_responses(features, rng, voxel_count) for n in range(participant_count)
    }
    folds = make_pair_folds(
        make_split_folds("words", stimulus_count, rng), np.arange(stimulus_count), None, 0
    )
    scaled = [
        standardize_patterns(responses["0"], fold.train, None) for fold in folds[:TIMED_FOLD_COUNT]
    ]
    start = time.perf_counter()
    for fold, y in zip(folds, scaled, strict=False):
        is_pair_correct(predict_patterns(features, y, fold), y, *fold.test)
    peer_seconds = (
        (time.perf_counter() - start)
        / TIMED_FOLD_COUNT
        * len(folds)
        * participant_count
        * (permutation_count + 1)
    )
    start = time.perf_counter()
    encode(features, responses, metrics=["2v2"], permutations=permutation_count, device="cpu")
    seconds = time.perf_counter() - start
    print(f"scikit-learn {peer_seconds:,.0f} s (scaled)")
    print(f"lexicortex {seconds:.1f} s: {peer_seconds / seconds:,.0f}×")
    print(f"At most {get_peak_memory_mb():.0f} MB")
    with tempfile.TemporaryDirectory() as directory:
        run = time_snakemake(Path(directory), features, responses, permutation_count)
    ratio = peer_seconds / CORES / run.seconds
    print(f"Snakemake: {run.seconds:.1f} s, {run.memory:.0f} MB, {ratio:,.1f}×")


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main(*sys.argv[1:])
