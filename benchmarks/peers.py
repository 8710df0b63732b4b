"""Timings of other libraries on the same fits, and the machine's peak arithmetic rate.

A peer library is timed on one thread and a sample of the folds, for fitting and predicting only: no
voxel selection, scaling, scoring or I/O. Its total is that time multiplied by the number of fits
and divided by the number of cores, which assumes perfect parallel scaling.
"""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context

from lexicortex.execution.script import get_peak_memory_mb

import numpy as np
from threadpoolctl import threadpool_limits

CORES = os.cpu_count()


def run_in_subprocess(function, *arguments):
    """Run `function` in a new process, and return its result and peak memory in MB."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_call_with_peak_memory, function, *arguments).result()


def _call_with_peak_memory(function, *arguments):
    return function(*arguments), get_peak_memory_mb()


def fit_himalaya(x, y, fold, penalties, participant_count, **options):
    """Float32 on the NumPy backend, with participants stacked."""
    from himalaya.kernel_ridge import KernelRidgeCV

    rows, train_count = np.concatenate([fold.train, fold.tune]), len(fold.train)
    # himalaya has no leave-one-out error, so without validation stimuli it holds out a tenth.
    train_count -= 0 if len(fold.tune) else train_count // 10
    split = [(np.arange(train_count), np.arange(train_count, len(rows)))]
    model = KernelRidgeCV(alphas=penalties, cv=split, solver_params=options, warn=False)
    model.fit(x[rows], y[rows]).predict(x[fold.test])


def fit_himalaya_one_penalty(*arguments):
    """Fit one penalty for all participants and regions: faster, but a different analysis."""
    fit_himalaya(*arguments, local_alpha=False)


def fit_scikit_learn(x, y, fold, penalties, participant_count):
    from sklearn.linear_model import Ridge

    for responses in np.array_split(y, participant_count, axis=1):
        for penalty in penalties:
            Ridge(alpha=penalty).fit(x[fold.train], responses[fold.train]).predict(x[fold.held])


def measure_fit_seconds(
    peer, folds, feature_count, participant_count, voxel_count, penalties, sample_size=12
):
    """Seconds for one model in one fold. The sample spans the sizes of the folds."""
    rng = np.random.default_rng(0)
    stimulus_count = sum(len(fold.test) for fold in folds)
    x = rng.standard_normal((stimulus_count, feature_count), np.float32)
    y = rng.standard_normal((stimulus_count, participant_count * voxel_count), np.float32)
    by_size = sorted(folds, key=lambda fold: len(fold.train))
    step = max(len(folds) // sample_size, 1)
    sampled_folds = by_size[step // 2 :: step]
    with threadpool_limits(1):
        peer(x, y, sampled_folds[0], penalties, participant_count)
        start = time.perf_counter()
        for fold in sampled_folds:
            peer(x, y, fold, penalties, participant_count)
    return (time.perf_counter() - start) / len(sampled_folds)


@cache
def measure_peak_flops():
    """The best float32 rate of one core on a large product."""
    square = np.ones((2048, 2048), np.float32)
    times = []
    with threadpool_limits(1):
        for _ in range(8):
            start = time.perf_counter()
            square @ square.copy()
            times.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(times)


def count_engine_flops(folds, feature_count, participant_count, voxel_count, penalties):
    """Count the floating-point operations of the engine's method, for one model in all folds."""
    total, stimulus_count = 0, sum(len(fold.test) for fold in folds)
    for fold in folds:
        train_count = len(fold.train)
        held_out_count = len(fold.held)
        system_size = min(feature_count, len(fold.train))
        system_size = system_size if len(fold.tune) else train_count
        row_count = len(penalties) * len(fold.tune) + len(fold.test)
        total += (
            train_count * feature_count * system_size
            + 2 * held_out_count * train_count * feature_count
        )
        total += len(penalties) * (system_size**3 / 3 + 2 * held_out_count * system_size**2)
        total += (
            0
            if len(fold.tune)
            else len(penalties) * (8 * system_size**3 / 3 + participant_count * system_size**2)
        )
        product = min(train_count * stimulus_count, voxel_count * (train_count + stimulus_count))
        total += (
            2
            * participant_count
            * min(row_count * product, system_size * (product + row_count * stimulus_count))
        )
    return total
