"""The voxelwise analysis of a story beside himalaya, as Markdown tables.

python -m benchmarks.voxelwise [small|large]

himalaya's `KernelRidgeCV` gets the same regressors, penalties and number of inner folds, in float32
on its NumPy backend, and fits and predicts only: no null, maps or files. It is timed on one thread,
on one fold and two samples of the voxels, and scaled as if it used every core perfectly.
"""

import sys
import tempfile
import time
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import yaml
from himalaya.kernel_ridge import KernelRidgeCV
from threadpoolctl import threadpool_limits

from benchmarks.encoding import print_row, print_table_header
from benchmarks.peers import CORES, run_in_subprocess
from benchmarks.studies import SUCCESS_PATTERN, run_snakemake
from lexicortex.analyses.voxelwise.arrays import fit_story
from lexicortex.analyses.voxelwise.settings import FitSettings
from lexicortex.analyses.voxelwise.story import StoryRun, build_regressors, make_story_folds
from tests.workflow.running import CHECKOUT

SIZES = {"small": (600, (20, 20, 10), 200), "large": (3000, (50, 40, 25), 768)}
"""Volumes, the grid, and features."""
TR, VOCABULARY = 2, 2000


def simulate_story(volume_count, feature_count):
    """Return the word onsets, each word's index in the vocabulary, and the word vectors."""
    rng = np.random.default_rng(0)
    onsets = np.sort(rng.uniform(0, TR * volume_count - 1, 5 * volume_count)).round(3)
    vectors = rng.normal(size=(VOCABULARY, feature_count)).round(3).astype(np.float32)
    return onsets, rng.integers(VOCABULARY, size=len(onsets)), vectors


def build_design(volume_count, feature_count):
    onsets, words, vectors = simulate_story(volume_count, feature_count)
    run = StoryRun(tuple(map(str, words)), tuple(onsets), TR, volume_count)
    return build_regressors(run, vectors[words], None), make_story_folds([run], FitSettings())[0]


def simulate_bold(x, voxel_count):
    """Noise, with a signal of varying strength in a tenth of the voxels."""
    rng = np.random.default_rng(1)
    y = rng.standard_normal((len(x), voxel_count), np.float32)
    signal = x @ rng.standard_normal((x.shape[1], voxel_count // 10), np.float32)
    y[:, : voxel_count // 10] += signal / signal.std() * rng.uniform(0, 2, voxel_count // 10)
    return y


def time_himalaya(volume_count, feature_count, voxel_count):
    x, (fold, *_) = build_design(volume_count, feature_count)
    x, y = (x - x.mean(axis=0)) / x.std(axis=0), simulate_bold(x, voxel_count)
    alphas = x.shape[1] * np.array(FitSettings().penalties)
    batches = {"n_targets_batch": 2000, "n_targets_batch_refit": 2000}
    with threadpool_limits(1):
        start = time.process_time()
        model = KernelRidgeCV(alphas, cv=4, solver_params=batches, warn=False)
        model.fit(x[fold.train], y[fold.train]).predict(x[fold.test])
        return time.process_time() - start


def time_array_api(volume_count, feature_count, voxel_count, permutations):
    onsets, words, vectors = simulate_story(volume_count, feature_count)
    y = simulate_bold(build_design(volume_count, feature_count)[0], voxel_count)
    start = time.perf_counter()
    fit_story({"m": vectors[words]}, {"p": y}, onsets=onsets, tr=TR, permutations=permutations)
    return time.perf_counter() - start


def write_study(directory, volume_count, grid, feature_count):
    onsets, words, vectors = simulate_story(volume_count, feature_count)
    events = pd.DataFrame({"onset": onsets, "duration": 0, "word": [f"w{n}" for n in words]})
    events.to_csv(directory / "events.tsv", sep="\t", index=False)
    names = [f"w{n}" for n in range(VOCABULARY)]
    pd.DataFrame(vectors, names).to_csv(directory / "vectors.txt", sep=" ", header=False)
    y = simulate_bold(build_design(volume_count, feature_count)[0], np.prod(grid))
    image = nibabel.Nifti1Image(y.T.reshape(*grid, -1, order="F"), np.diag([3.0, 3, 3, 1]))
    image.to_filename(directory / "bold.nii")
    sheet = f"participant\tsession\tfile\tevents\ttr\n1\t1\tbold.nii\tevents.tsv\t{TR}\n"
    (directory / "runs.tsv").write_text(sheet)
    models = {"m": {"kind": "bow", "vectors": "vectors.txt"}}
    analyses = {"story": {"kind": "voxelwise", "runs": "runs.tsv"}}
    (directory / "study.yaml").write_text(
        yaml.safe_dump({"name": "b", "models": models, "analyses": analyses})
    )


def compare_with_himalaya(directory, volume_count, grid, feature_count, through_python):
    voxel_count = int(np.prod(grid))
    run_in_subprocess(write_study, directory, volume_count, grid, feature_count)
    start = time.perf_counter()
    run_snakemake(directory)
    seconds, jobs = time.perf_counter() - start, {}
    for log in (directory / "results/b/logs").glob("voxelwise_*/**/*.log"):
        rule = log.relative_to(directory / "results/b/logs").parts[0]
        jobs[rule] = [float(number) for number in SUCCESS_PATTERN.search(log.read_text()).groups()]
    measurements = {
        "Snakemake, files to report, 100 shifts": (seconds, max(j[2] for j in jobs.values()))
    }
    measurements["Its fitting job alone"] = jobs["voxelwise_fit"][::2]
    for shifts in (100, 0) if through_python else ():
        measurements[f"Python, {shifts} shifts"] = run_in_subprocess(
            time_array_api, volume_count, feature_count, voxel_count, shifts
        )

    few, many = 200, min(voxel_count, 6000)
    (base, _), (more, memory) = (
        run_in_subprocess(time_himalaya, volume_count, feature_count, n) for n in (few, many)
    )
    start = time.perf_counter()
    nibabel.load(directory / "bold.nii", mmap=False).get_fdata(dtype=np.float32)
    reading = time.perf_counter() - start
    peer = 5 * (base + (more - base) * (voxel_count - few) / (many - few)) / CORES + reading
    title = f"{volume_count:,} volumes × {voxel_count:,} voxels × {feature_count} features"
    title += f" × 4 delays, {CORES} cores"
    print_table_header(title, "Tool", "Wall time, s", "Peak memory, MB", "Ratio")
    print_row(
        "himalaya, no shifts, and reading", f"{peer:.1f}", f"{memory:.0f} for {many:,} voxels", ""
    )
    for name, (seconds, memory) in measurements.items():
        print_row(name, f"{seconds:.1f}", f"{memory:.0f}", f"{peer / seconds:.1f}×")
    print_table_header("The jobs", "Rule", "Wall time, s", "CPU time, s", "Peak memory, MB")
    for rule, numbers in jobs.items():
        print_row(rule, *numbers)


def measure_cohort_speedup():
    """On the public Alice data, with 300 random features for each word."""
    directory = CHECKOUT.parent / "shared" / "data" / "alice"
    if not directory.is_dir():
        return
    onsets = pd.read_csv(directory / "events.tsv", sep="\t").onset.sort_values()
    participants = {
        f.stem: pd.read_csv(f, sep="\t").to_numpy() for f in sorted(directory.glob("s*.tsv"))
    }
    models = {"m": np.random.default_rng(0).normal(size=(len(onsets), 300))}

    def time_fit(responses):
        start = time.process_time()
        fit_story(models, responses, onsets=onsets, tr=TR)
        return time.process_time() - start

    with threadpool_limits(1):
        joint_seconds = time_fit(participants)
        separate_seconds = sum(time_fit({name: values}) for name, values in participants.items())
    print_table_header(
        f"{len(participants)} participants of one story", "Together, CPU s", "Apart, CPU s", "Share"
    )
    print_row(
        f"{joint_seconds:.2f}", f"{separate_seconds:.2f}", f"{joint_seconds / separate_seconds:.0%}"
    )


if __name__ == "__main__":
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            compare_with_himalaya(Path(scratch), *SIZES[size], through_python=size == "small")
        if size == "small":
            measure_cohort_speedup()
