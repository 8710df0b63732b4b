"""Contrast maps and betas beside nilearn's `FirstLevelModel` with OLS noise, from files to files.

python -m benchmarks.glm [small|large]

Each tool runs as one process on one thread, for one participant, and its time includes its
imports. Snakemake's time is for the same files: the participants' maps, or their stores.
"""

import gc
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import chdir
from pathlib import Path

from lexicortex.execution.script import get_peak_memory_mb

import numpy as np
import yaml

from lexicortex.config import build_context
from tests.workflow.running import CHECKOUT

gc.enable()  # importing `execution.script` disables it

SIZES = {
    "small": {"sentences": 60, "voxel_size": 4, "runs": {"sessions": 2, "runs": 2, "tr": 1}},
    "large": {
        "sentences": 240,
        "voxel_size": 3,
        "voxels": 50_000,
        "runs": {"sessions": 1, "runs": 10, "repeats": 2, "tr": 0.5},
    },
}
STUDY = {
    "name": "bench",
    "stimuli": "results/simulation/simulated/stimuli.tsv",
    "recordings": {"runs": "results/simulation/simulated/runs.tsv"},
    "models": {"random": {"kind": "random"}},
    "analyses": {
        "glm": {
            "kind": "glm",
            "runs": "results/simulation/simulated/runs.tsv",
            "contrasts": {"language": "sentence - probe"},
        }
    },
}
TARGETS = {"glm": "results/bench/glm/maps/P01", "betas": "results/bench/_work/store/P01.h5"}


def run_lexicortex(task, context):
    first_level = context.study.first_level
    runs = context.get_runs(first_level.runs)["P01"]
    if task == "glm":
        from lexicortex.analyses.glm.fitting import fit_participant, write_participant_maps

        fit = fit_participant(runs, context.study.analyses["glm"].get_model_settings())
        write_participant_maps(Path("maps"), fit, runs[0].file)
        fit.save(Path("fit.h5"))
    else:
        from lexicortex.design.beta_store import write_beta_store

        settings = first_level.hrf, first_level.drift, first_level.equalise
        write_beta_store(Path("store.h5"), runs, *settings)


def run_nilearn(task, context):
    import pandas as pd
    from nilearn.glm.first_level import FirstLevelModel

    warnings.simplefilter("ignore")
    runs = context.get_runs(context.study.first_level.runs)["P01"]
    settings = {"hrf_model": "spm", "noise_model": "ols", "signal_scaling": False}
    model = FirstLevelModel(runs[0].tr, mask_img=runs[0].mask, **settings)
    events = [pd.read_csv(run.events, sep="\t") for run in runs]
    if task == "glm":
        model.fit([run.file for run in runs], events)
        maps = model.compute_contrast("sentence - probe", output_type="all")
        for name in "effect_size", "stat", "p_value":
            maps[name].to_filename(f"{name}.nii.gz")
        return
    # Betas are taken straight from the fit, which is far quicker than a contrast for each.
    for index, (run, run_events) in enumerate(zip(runs, events, strict=True)):
        run_events["trial_type"] = run_events.stimulus.fillna("probe")
        trials = run_events.groupby("trial").agg(
            {"onset": "first", "duration": "sum", "trial_type": "first"}
        )
        [fit] = model.fit(run.file, trials).results_[0].values()
        is_stimulus = model.design_matrices_[0].columns.isin(run_events.stimulus)
        np.save(f"betas{index}.npy", fit.theta[is_stimulus].astype(np.float32))


def time_command(*command):
    """Return the wall seconds, CPU seconds and output of a Python `command`."""
    env = os.environ | {"PYTHONPATH": str(CHECKOUT)}
    env |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    before = os.times()
    start = time.perf_counter()
    process = subprocess.run([sys.executable, *command], env=env, capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stdout + process.stderr)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    return time.perf_counter() - start, cpu, process.stdout + process.stderr


def time_snakemake(study, target):
    Path("study.yaml").write_text(yaml.safe_dump(study))
    options = ["--cores", "1", "--snakefile", CHECKOUT / "Snakefile", "--configfile", "study.yaml"]
    return time_command("-m", "snakemake", target, *options)


def main(size):
    simulation = {"name": "simulation", "simulate": {"participants": 1, **SIZES[size]}}
    time_snakemake(
        simulation | {"models": STUDY["models"]}, "results/simulation/simulated/runs.tsv"
    )
    print("| Task | Tool | Wall time, s | CPU, s | Peak memory, MB | Ratio of wall times |")
    print("|---" * 6 + "|")
    for task, target in TARGETS.items():
        measurements = {}
        for label, tool in ("nilearn", "nilearn"), ("lexicortex, Python", "lexicortex"):
            wall, cpu, output = time_command("-m", "benchmarks.glm", tool, task)
            measurements[label] = wall, cpu, output.split()[-1]
        wall, cpu, _ = time_snakemake(STUDY, target)
        [log] = Path("results/bench/logs").rglob("P01.log")
        measurements["lexicortex, Snakemake"] = wall, cpu, log.read_text().split()[-2]
        shutil.rmtree("results/bench")
        for label, (wall, cpu, memory) in measurements.items():
            ratio = measurements["nilearn"][0] / wall
            print(f"| {task} | {label} | {wall:.1f} | {cpu:.1f} | {memory} | {ratio:.1f}× |")


if __name__ == "__main__":
    if len(sys.argv) == 3:
        tools = {"lexicortex": run_lexicortex, "nilearn": run_nilearn}
        tools[sys.argv[1]](sys.argv[2], build_context(STUDY))
        print(f"{get_peak_memory_mb():.0f}")
    else:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            main(sys.argv[1] if sys.argv[1:] else "small")
