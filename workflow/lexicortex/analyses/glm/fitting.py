"""Fit one participant's contrasts from their run files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lexicortex.analyses.glm.model import LinearModel, Timing
from lexicortex.analyses.glm.settings import ModelSettings
from lexicortex.analyses.glm.storage import ParticipantFit
from lexicortex.arrays import Floats
from lexicortex.execution.layout import encode_file_key
from lexicortex.execution.progress import log_progress
from lexicortex.plotting.map_files import write_maps
from lexicortex.recordings.runs import (
    RunDataset,
    check_usable_channels,
    describe_unusable_channels,
    open_runs,
)
from lexicortex.sheets.runs import Run


def build_model(runs: RunDataset, settings: ModelSettings) -> LinearModel:
    """Return the design of a participant's `runs`, without reading their volumes."""
    timings = [Timing(scan.events, scan.times, scan.confounds) for scan in runs.scans]
    return LinearModel(timings, **dict(settings))


def fit_participant(rows: list[Run], settings: ModelSettings) -> ParticipantFit:
    """Fit a participant's `rows` of the runs sheet. Channels unusable in any run are NaN."""
    runs = open_runs(rows)
    is_usable = np.ones(len(runs.geometry.index), bool)

    def read_series() -> Iterator[Floats]:
        for scan in log_progress(runs.scans, len(runs.scans), "runs"):
            values, is_usable_in_run = scan.read()
            is_usable[~is_usable_in_run] = False
            yield values

    contrasts = build_model(runs, settings).fit(read_series())
    is_usable &= np.isfinite(contrasts.t).all(axis=0)
    check_usable_channels(is_usable, rows)
    for statistic in contrasts.effects, contrasts.t, contrasts.p:
        statistic[:, ~is_usable] = np.nan
    notes = [*runs.notes, *describe_unusable_channels(is_usable)]
    if len({row.condition for row in rows}) > 1:
        notes.append("The runs of all the sheet's conditions were fitted together.")
    column = settings.column
    if column and not all(all(scan.events.column(column)) for scan in runs.scans):
        notes.append(f"Events with no {column!r} were not modelled.")
    return ParticipantFit(contrasts, runs.geometry, runs.simulated, notes)


def write_participant_maps(directory: Path, fit: ParticipantFit, template_path: Path) -> None:
    """Write each contrast's effect, t and p to `directory`, in the format of `template_path`."""
    contrasts = fit.contrasts
    for index, name in enumerate(contrasts.names):
        maps = {
            "effect": contrasts.effects[index],
            "t": contrasts.t[index],
            "p": contrasts.p[index],
        }
        write_maps(directory / encode_file_key(name), fit.geometry, maps, template_path)
