"""RSA permutations against SciPy's `spearmanr`, on one thread, timed on a sample of them.

python -m benchmarks.similarity [small|large]

Through Snakemake, SciPy's time is divided by the cores, as if it used them all perfectly.
"""

import sys
import tempfile
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from threadpoolctl import threadpool_limits

from benchmarks.peers import CORES
from benchmarks.studies import run_study
from lexicortex.analyses.similarity.correlation import correlate_ranks, rank_stimulus_pairs
from lexicortex.cross_validation.permutations import draw_permutation

SIZES = {"small": (60, 4), "large": (1000, 10)}
"""Stimuli and models."""
PERMUTATION_COUNT, SAMPLE_SIZE = 1000, 2


def time_array_api(stimulus_count, model_count):
    """Return the CPU seconds of lexicortex and of SciPy."""
    features = np.random.default_rng(0).standard_normal((model_count, stimulus_count, 300))
    start = time.process_time()
    ranks = np.column_stack([rank_stimulus_pairs(model) for model in features])
    result = correlate_ranks(ranks, np.arange(stimulus_count), PERMUTATION_COUNT, 0)
    lexicortex_seconds = time.process_time() - start

    matrices, lower_triangle = (
        [np.corrcoef(model) for model in features],
        np.tril_indices(stimulus_count, -1),
    )
    pairs, start = list(combinations(matrices, 2)), time.process_time()
    null = [
        [
            spearmanr(
                a[lower_triangle], b[np.ix_(permutation, permutation)][lower_triangle]
            ).statistic
            for a, b in pairs
        ]
        for permutation in (
            draw_permutation(0, index, stimulus_count) for index in range(SAMPLE_SIZE)
        )
    ]
    scipy_seconds = (time.process_time() - start) * PERMUTATION_COUNT / SAMPLE_SIZE
    np.testing.assert_allclose(result.null[:SAMPLE_SIZE], null, atol=1e-7)
    return lexicortex_seconds, scipy_seconds


def time_workflow(stimulus_count, model_count):
    names = [f"m{index}" for index in range(model_count)]
    simulate = {"sentences": stimulus_count, "participants": 1, "repeats": 1, "voxels": 10}
    study = {
        "name": "similarity",
        "simulate": simulate | {"tables": dict.fromkeys(names, 300)},
        "models": {m: {"kind": "table", "file": {"simulated": f"features-{m}.tsv"}} for m in names},
        "analyses": {"all": {"kind": "similarity"}},
    }
    with tempfile.TemporaryDirectory() as directory:
        return run_study(Path(directory), study)


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        with threadpool_limits(1):
            lexicortex_seconds, scipy_seconds = time_array_api(*SIZES[size])
        run = time_workflow(*SIZES[size])
        speedup = scipy_seconds / lexicortex_seconds
        print(
            f"{size}: SciPy {scipy_seconds:.1f} s; "
            f"Python {lexicortex_seconds:.2f} s, {speedup:.0f}×"
        )
        ratio = scipy_seconds / CORES / run.seconds
        print(f"Snakemake: {run.seconds:.1f} s, {run.memory:.0f} MB, {ratio:.1f}×")
