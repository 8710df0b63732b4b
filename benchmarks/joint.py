"""A joint set with all its gains beside himalaya's banded ridge, as a Markdown table.

python -m benchmarks.joint [small|large]

Both start from features and selected voxels. himalaya gets the same candidate weights and
penalties for each fit, the same validation stimuli, float32, all participants stacked, and each
fold's kernels once for all fits. It is timed on one thread, on a sample of the folds and fits, and
extrapolated assuming perfect parallel scaling. `large` has the paper's size and its seven
primary models; there the run through Python is timed on 12 of the folds and scaled.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.encoding import PENALTIES, print_row, print_table_header
from benchmarks.peers import CORES, run_in_subprocess
from benchmarks.studies import SUCCESS_PATTERN, make_study_folds, run_snakemake
from lexicortex.analyses.encoding.model_selection import fit_joint_set
from lexicortex.analyses.encoding.pattern_ridge.banded import BandedRidge
from lexicortex.analyses.encoding.pattern_ridge.responses import build_targets
from lexicortex.config import build_context
from lexicortex.cross_validation.design import Design
from lexicortex.features.storage import load_layers
from lexicortex.recordings.selection import Selection
from tests.analyses.encoding.cases import CPU
from tests.reference.encoding import standardize_on_train
from tests.workflow.running import CHECKOUT

SIZES = {"small": (3, 60, 4, 100, 1), "large": (7, 240, 14, 500, 20)}
"""Models, sentences, participants and voxels; and the step between the folds timed in Python."""


def make_study(models, sentences, participant_count, voxel_count):
    paper = yaml.safe_load((CHECKOUT / "config/studies/paper-size.yaml").read_text())
    primary = paper["analyses"]["cortex"]["semipartial"]["primary"][:models]
    simulate = {"sentences": sentences, "participants": participant_count, "repeats": 2}
    simulate |= {"dimensions": 300, "voxel_size": 3, "voxels": 4000, "tables": {"infersent": 4096}}
    return {
        "name": "joint",
        "device": "cpu",
        "simulate": simulate,
        "models": {name: paper["models"][name] for name in primary},
        "analyses": {
            "all": {"kind": "encoding", "voxels": voxel_count, "joint": {"primary": primary}}
        },
    }


def load_inputs(directory, study):
    context, features = build_context(study), {}
    for model in study["models"]:
        features |= load_layers(directory / context.layout.get_features_path(model), [model])
    selections = (
        directory / context.layout.get_selection_path("all", key) for key in context.participants
    )
    targets = [build_targets(Selection.load(path).regions)["all"] for path in selections]
    return features, targets, make_study_folds(directory, study, "all")


def sample_folds(folds, step):
    """Return the index of every `step`-th fold, in order of training set size."""
    return np.argsort([len(fold.train) for fold in folds], kind="stable")[step // 2 :: step]


def time_python(directory, study, step):
    features, targets, folds = load_inputs(directory, study)
    sample = sample_folds(folds, step)
    design = Design(np.arange(len(folds)), [folds[fold_index] for fold_index in sample])
    targets = [replace(target, voxel_mask=target.voxel_mask[sample]) for target in targets]
    torch.set_num_threads(CORES)
    start = time.perf_counter()
    fit_joint_set(features, design, targets, PENALTIES, CPU)
    return (time.perf_counter() - start) * len(folds) / len(sample)


def time_snakemake(directory, study):
    context = build_context(study)
    (directory / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    feature_paths = [context.layout.get_features_path(model) for model in study["models"]]
    selection_paths = [
        context.layout.get_selection_path("all", key) for key in context.participants
    ]
    run_snakemake(directory, *feature_paths, *selection_paths)
    start = time.perf_counter()
    run_snakemake(directory, "--until", "joint")
    seconds = time.perf_counter() - start
    log = (directory / context.layout.get_log_path("all/joint/primary")).read_text()
    return seconds, float(SUCCESS_PATTERN.search(log)[3])


def time_himalaya(directory, study, predicts):
    """Time four folds that span the training set sizes, each with a quarter of the fits."""
    from himalaya import kernel_ridge

    features, targets, folds = load_inputs(directory, study)
    banded = BandedRidge(features, np.arange(len(folds)), PENALTIES, CPU)
    fits = [banded.kernel_weights[indices].numpy() for indices in banded.candidate_indices]
    sample, kernel_seconds, fit_seconds = sample_folds(folds, len(folds) // 4), 0, 0
    for sample_index, fold_index in enumerate(sample):
        fold = folds[fold_index]
        rows = np.concatenate([fold.train, fold.held])
        fitted_count = len(fold.train) + len(fold.tune)
        y = np.hstack([target.patterns[:, target.voxel_mask[fold_index]] for target in targets])
        y, *spaces = (
            standardize_on_train(values, fold.train)[rows].astype(np.float32)
            for values in (y, *(features[name] for name in sorted(features)))
        )
        # himalaya has no leave-one-out error, so without validation stimuli it holds out a tenth.
        train_count = len(fold.train) - (0 if len(fold.tune) else fitted_count // 10)
        with threadpool_limits(1), np.errstate(divide="ignore"):  # it takes logs of the weights
            start = time.perf_counter()
            kernels = np.stack([x @ x.T * (300 / x.shape[1]) for x in spaces])
            built = time.perf_counter()
            for weights in fits[sample_index :: len(sample)]:
                is_included = weights.any(axis=0)
                deltas, dual, _ = kernel_ridge.solve_multiple_kernel_ridge_random_search(
                    kernels[is_included, :fitted_count, :fitted_count],
                    y[:fitted_count],
                    n_iter=weights[:, is_included],
                    alphas=np.array(PENALTIES),
                    cv=[(np.arange(train_count), np.arange(train_count, fitted_count))],
                    return_weights="dual" if predicts else None,
                    progress_bar=False,
                )
                if predicts:
                    cross = kernels[is_included, fitted_count:, :fitted_count]
                    kernel_ridge.predict_weighted_kernel_ridge(cross, dual, deltas)
            kernel_seconds = kernel_seconds + built - start
            fit_seconds = fit_seconds + time.perf_counter() - built
    seconds = (kernel_seconds / len(sample) + fit_seconds) * len(folds) / CORES
    return seconds, [len(weights) for weights in fits]


def main(size="small"):
    *sizes, step = SIZES[size]
    study = make_study(*sizes)
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        timings = {"Snakemake": time_snakemake(directory, study)}
        timings["Python"] = run_in_subprocess(time_python, directory, study, step)
        title = "{} models, {} sentences, {} participants × {} voxels".format(*sizes)
        print_table_header(title, "Tool", "Wall time, s", "Peak memory, MB", "Ratio to each")
        for route, (seconds, memory) in timings.items():
            print_row(f"lexicortex, through {route}", f"{seconds:.1f}", f"{memory:.0f}", "")
        for name, predicts in ("himalaya", True), ("himalaya, search only: no prediction", False):
            (seconds, counts), memory = run_in_subprocess(time_himalaya, directory, study, predicts)
            ratios = ", ".join(
                f"{seconds / engine_seconds:.1f}×" for engine_seconds, _ in timings.values()
            )
            print_row(name, f"{seconds:.1f}", f"{memory:.0f}", ratios)
    print(f"\nCandidate weights of each fit: {counts}")


if __name__ == "__main__":
    main(*sys.argv[1:])
