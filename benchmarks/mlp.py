"""The `mlp` analysis against scikit-learn's `MLPRegressor`, at equal epochs.

    env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE python -m benchmarks.mlp [small|large]

Both train one network of 100 tanh units per fold by full-batch Adam, on 59 words × 300 features.
Through Python, each has one thread and is timed by CPU time on a sample of the folds. Ours includes
scaling and scoring, and the peer's only fitting and predicting. Through Snakemake, ours is the wall
time of a whole study, from files to the report, and the peer's is its time per fold × the folds ÷
the cores.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.peers import CORES, run_in_subprocess
from benchmarks.studies import run_study
from tests.workflow.studies import write_rows

WORD_COUNT, FEATURE_COUNT, EPOCH_COUNT = 60, 300, 200
SIZES = {"small": (1000, 6, 4), "large": (20_000, 2, 2)}
"""Voxels, folds in the sample, and participants."""


def simulate_arrays(voxel_count, seed=0):
    x = np.random.default_rng(0).normal(size=(WORD_COUNT, FEATURE_COUNT))
    rng = np.random.default_rng([1, seed])
    return x, x[:, :10] @ rng.normal(size=(10, voxel_count)) / 4 + rng.normal(
        size=(WORD_COUNT, voxel_count)
    )


def time_sklearn(voxel_count, fold_count, dtype):
    from sklearn.neural_network import MLPRegressor

    x, y = (values.astype(dtype) for values in simulate_arrays(voxel_count))
    model = MLPRegressor(
        activation="tanh", alpha=0, max_iter=EPOCH_COUNT, n_iter_no_change=EPOCH_COUNT
    )
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = time.process_time()
        for test in range(fold_count):
            model.fit(np.delete(x, test, 0), np.delete(y, test, 0)).predict(x[[test]])
            assert model.n_iter_ == EPOCH_COUNT
        return (time.process_time() - start) / fold_count


def time_lexicortex(voxel_count, fold_count):
    import torch

    from lexicortex.analyses.mlp.prediction import RegionProblem, cross_validate
    from lexicortex.analyses.mlp.settings import Training
    from lexicortex.cross_validation.splits import make_folds

    torch.set_num_threads(1)
    (x, y), words = simulate_arrays(voxel_count), np.arange(WORD_COUNT)
    sample = make_folds(list(map(str, words)), words, "word-disjoint", 0, [], 0)[:fold_count]
    problem = RegionProblem(y, np.ones((fold_count, voxel_count), bool), sample, words)
    start = time.process_time()
    cross_validate(x, problem, Training(epochs=EPOCH_COUNT), 0, torch.device("cpu"))
    return (time.process_time() - start) / fold_count


def time_workflow(directory, voxel_count, participant_count):
    ids, participant_indices = [f"w{i}" for i in range(WORD_COUNT)], range(participant_count)
    (directory / "stimuli.tsv").write_text("stimulus\ttext\n" + "".join(f"{i}\t{i}\n" for i in ids))
    write_rows(directory / "features.tsv", ids, simulate_arrays(1)[0])
    for index in participant_indices:
        write_rows(directory / f"{index}.tsv", ids, simulate_arrays(voxel_count, index)[1].round(4))
    rows = "".join(f"P{index}\t{index}.tsv\n" for index in participant_indices)
    (directory / "recordings.tsv").write_text("participant\tfile\n" + rows)
    study = {
        "name": "mlp",
        "device": "cpu",
        "stimuli": "stimuli.tsv",
        "recordings": "recordings.tsv",
        "models": {"model": {"kind": "table", "file": "features.tsv"}},
        "analyses": {"net": {"kind": "mlp", "epochs": EPOCH_COUNT}},
    }
    return run_study(directory, study)


def compare_libraries(voxel_count, fold_count):
    """Print a table, and return scikit-learn's seconds per fold by dtype."""
    seconds_per_fold, memory = run_in_subprocess(time_lexicortex, voxel_count, fold_count)
    print(
        f"{voxel_count:,} voxels, {EPOCH_COUNT} epochs. "
        f"lexicortex: {seconds_per_fold:.3f} s a fold, {memory:.0f} MB"
    )
    sklearn_seconds = {}
    for dtype in "float64", "float32":
        sklearn_seconds[dtype], memory = run_in_subprocess(
            time_sklearn, voxel_count, fold_count, dtype
        )
        ratio = sklearn_seconds[dtype] / seconds_per_fold
        print(
            f"MLPRegressor, {dtype}: {sklearn_seconds[dtype]:.3f} s a fold, "
            f"{memory:.0f} MB; {ratio:.1f}×"
        )
    return sklearn_seconds


if __name__ == "__main__":
    for voxel_count, fold_count, participant_count in (
        SIZES[name] for name in sys.argv[1:] or SIZES
    ):
        sklearn_seconds = compare_libraries(voxel_count, fold_count)
        with tempfile.TemporaryDirectory() as scratch:
            run = time_workflow(Path(scratch), voxel_count, participant_count)
        fits = WORD_COUNT * participant_count / CORES
        ratios = ", ".join(
            f"{s * fits / run.seconds:.1f}× {dtype}" for dtype, s in sklearn_seconds.items()
        )
        cpu_seconds = sum(job[1] for jobs in run.stages.values() for job in jobs)
        print(
            f"Snakemake, {participant_count} participants on {CORES} cores: {run.seconds:.0f} s "
            f"({cpu_seconds:.0f} s of CPU in its jobs), "
            f"{run.memory:.0f} MB; {ratios}"
        )
