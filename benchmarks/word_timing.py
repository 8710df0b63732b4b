"""One session's t maps against nilearn's `FirstLevelModel` with OLS noise, from files to maps.

python -m benchmarks.word_timing [small|large]

Everything runs on one thread. `large` is the paper's session: 10 runs × 580 volumes × 60,000
voxels, with 261 words. nilearn fits all the runs, each with only the words that it has. Its
contrasts are timed for every ninth word, and scaled.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from benchmarks.peers import run_in_subprocess
from benchmarks.studies import SUCCESS_PATTERN, run_snakemake
from lexicortex.analyses.word_timing.fitting import build_run_design, fit_session
from lexicortex.analyses.word_timing.inputs import build_vocabulary, extract_word_events
from lexicortex.recordings.runs import open_runs
from lexicortex.sheets.runs import read_runs

RUN_COUNT, VOLUME_COUNT, WORD_COUNT, SENTENCE_COUNT, TR, CONTRAST_STRIDE = 10, 580, 261, 48, 0.5, 9
SHAPES = {"small": (15, 20, 10), "large": (40, 50, 30)}


def write_session(directory, shape):
    """Noise, with words about as unevenly frequent as the paper's."""
    rng = np.random.default_rng(0)
    weights = 1 / np.arange(1, WORD_COUNT + 1) ** 0.7
    token_count = RUN_COUNT * SENTENCE_COUNT * 6
    tokens = np.r_[
        np.arange(WORD_COUNT),
        rng.choice(WORD_COUNT, token_count - WORD_COUNT, p=weights / weights.sum()),
    ]
    nibabel.save(nibabel.Nifti1Image(np.ones(shape, np.uint8), np.eye(4)), directory / "mask.nii")
    rows = []
    for run, words in enumerate(rng.permutation(tokens).reshape(RUN_COUNT, -1)):
        trial, position = np.divmod(np.arange(len(words)), 6)
        events = {"onset": 10 + 5.5 * trial + 0.3 * position, "duration": 0.3, "trial": trial}
        events = pd.DataFrame(events).assign(word=[f"w{word}" for word in words])
        events.to_csv(directory / f"{run}.tsv", sep="\t", index=False)
        values = 1000 + rng.standard_normal((VOLUME_COUNT, *shape[::-1]), np.float32).T
        image = nibabel.Nifti1Image(values, np.eye(4))
        image.header.set_zooms((1, 1, 1, TR))
        nibabel.save(image, directory / f"{run}.nii")
        rows.append(("P", "1", f"{run}.nii", f"{run}.tsv", TR, "mask.nii"))
    sheet = pd.DataFrame(rows, columns=["participant", "session", "file", "events", "tr", "mask"])
    sheet.to_csv(directory / "runs.tsv", sep="\t", index=False)


def time_nilearn(directory):
    from nilearn.glm.first_level import FirstLevelModel

    warnings.simplefilter("ignore")
    sheets = [pd.read_csv(directory / f"{run}.tsv", sep="\t") for run in range(RUN_COUNT)]
    events = [
        table.rename(columns={"word": "trial_type"}).drop(columns="trial") for table in sheets
    ]
    settings = {"hrf_model": "spm", "drift_model": "polynomial", "drift_order": 3}
    settings |= {"noise_model": "ols", "signal_scaling": False, "mask_img": directory / "mask.nii"}
    with threadpool_limits(1):
        start = time.perf_counter()
        model = FirstLevelModel(TR, **settings)
        model.fit([directory / f"{run}.nii" for run in range(RUN_COUNT)], events)
        fit_end_time = time.perf_counter()
        words = range(0, WORD_COUNT, CONTRAST_STRIDE)
        for word in words:
            weights = [
                np.asarray(table.columns == f"w{word}", float) for table in model.design_matrices_
            ]
            model.compute_contrast(weights, output_type="stat")
    return fit_end_time - start + (time.perf_counter() - fit_end_time) * WORD_COUNT / len(words)


def time_library(directory, downsample, penalty, common_response):
    """Both models, and their t maps at the acquired TR."""
    start = time.perf_counter()
    with threadpool_limits(1):
        scans = open_runs(read_runs(directory / "runs.tsv")["P"]).scans
        events = [extract_word_events(scan.events) for scan in scans]
        words = build_vocabulary(events)
        designs = [
            build_run_design(run_events, words, scan.times, common_response)
            for run_events, scan in zip(events, scans, strict=True)
        ]
        fits = fit_session(designs, (scan.read()[0] for scan in scans), downsample, penalty)
        assert all(len(fit.compute_t()) == WORD_COUNT for fit in fits[1])
    return time.perf_counter() - start


def time_workflow(directory):
    """Half the time of a `word_fit` job of two such sessions, the fewest that a study may have."""
    sheet = pd.read_csv(directory / "runs.tsv", sep="\t")
    for file in sheet.file:
        (directory / f"again{file}").hardlink_to(directory / file)
    both = pd.concat([sheet, sheet.assign(session=2, file="again" + sheet.file)])
    both.to_csv(directory / "both.tsv", sep="\t", index=False)
    analysis = {"kind": "word-timing", "runs": "both.tsv", "train_sessions": 1}
    study = {"name": "b", "analyses": {"t": analysis}}
    (directory / "study.yaml").write_text(yaml.safe_dump(study))
    start = time.perf_counter()
    run_snakemake(directory, "results/b/t/maps/sessions/P")
    memory = SUCCESS_PATTERN.search((directory / "results/b/logs/word_fit/t/P.log").read_text())[3]
    return (time.perf_counter() - start) / 2, float(memory)


def main(size="small"):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run_in_subprocess(write_session, directory, SHAPES[size])
        nilearn_seconds, memory = run_in_subprocess(time_nilearn, directory)
        print(f"{np.prod(SHAPES[size]):,} voxels")
        print(f"nilearn, one model: {nilearn_seconds:.1f} s, {memory:.0f} MB")
        for title, (seconds, memory) in {
            "both models, no penalty": run_in_subprocess(time_library, directory, [1], 0, "keep"),
            "both models, tuned": run_in_subprocess(time_library, directory, [1], None, "remove"),
            "both models, tuned, three TRs": run_in_subprocess(
                time_library, directory, [1, 2, 4], None, "remove"
            ),
            "the same through Snakemake, with its maps on disk": time_workflow(directory),
        }.items():
            speedup = nilearn_seconds / seconds
            print(f"{title}: {seconds:.1f} s, {memory:.0f} MB; nilearn ÷ this {speedup:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
