"""Fits one participant's betas from their runs, and writes them as a store."""

from pathlib import Path

import numpy as np

from lexicortex.design.betas import TrialModel, trial_model
from lexicortex.execution.progress import log_progress
from lexicortex.io import hdf5
from lexicortex.recordings.metadata import build_presence_mask
from lexicortex.recordings.presentations import EDGE_MARGIN_SECONDS, assign_beta_slots
from lexicortex.recordings.runs import check_usable_channels, open_runs
from lexicortex.recordings.store import Store, finish_store
from lexicortex.sheets.runs import Run
from lexicortex.study.first_level import Drift, Hrf

MAX_VARIANCE_INFLATION = 10
"""A larger median variance inflation factor is reported in a note."""


def write_beta_store(path: Path, runs: list[Run], hrf: Hrf, drift: Drift, equalise: bool) -> None:
    """Fit a beta to each presentation in `runs`, one run at a time, and write them to `path`.

    `hrf`, `drift` and `equalise` are the settings of `FirstLevel`.
    """
    dataset = open_runs(runs)
    models = [
        trial_model(scan.events, scan.times, scan.confounds, hrf, drift, equalise)
        for scan in dataset.scans
    ]
    slots_by_run = assign_beta_slots(dataset.scans)
    stimuli, present = build_presence_mask({slot for slots in slots_by_run for slot in slots})
    stimulus_indices = {stimulus_id: index for index, stimulus_id in enumerate(stimuli)}
    finite = np.ones(len(dataset.geometry.index), bool)
    notes = [*dataset.notes, *_describe_models(models)]
    with hdf5.create_file(path) as file:
        responses = file.create_dataset("responses", (*present.shape, len(finite)), np.float32)
        fits = zip(dataset.scans, models, slots_by_run, strict=True)
        for scan, model, slots in log_progress(fits, len(models), "runs"):
            values, usable_mask = scan.read()
            betas = model.betas(values)
            del values
            betas[:, ~usable_mask] = np.nan
            finite &= usable_mask
            for (stimulus_id, repeat_index), beta in zip(slots, betas, strict=True):
                responses[stimulus_indices[stimulus_id], repeat_index] = beta
        check_usable_channels(finite, runs)
        metadata = dataset.geometry, dataset.simulated, notes
        finish_store(file, Store(stimuli, present, responses, finite, *metadata))


def _describe_models(models: list[TrialModel]) -> list[str]:
    notes = []
    if excluded_count := sum(model.excluded_count for model in models):
        notes.append(
            f"{excluded_count:,} presentation(s) have no beta, since they start within "
            f"{EDGE_MARGIN_SECONDS} s of a run's last volume, or too long before its first."
        )
    inflation = np.median(np.concatenate([model.inflation for model in models]))
    if inflation > MAX_VARIANCE_INFLATION:
        notes.append(
            f"The responses overlap so much that a beta's variance is {inflation:.0f} times that "
            "of an isolated presentation. A 'voxelwise' analysis of the runs may suit them better."
        )
    return notes
