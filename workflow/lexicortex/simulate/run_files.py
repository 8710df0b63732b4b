"""Write simulated runs as images and events files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np

from lexicortex.arrays import Floats
from lexicortex.errors import InputError
from lexicortex.execution.progress import log_progress
from lexicortex.features.storage import load_layer
from lexicortex.sheets.events import Events
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.bold import Response, SimulatedParticipant
from lexicortex.simulate.images import INT16_MAX, write_volumes
from lexicortex.simulate.sampling import SmoothNoise
from lexicortex.study.simulated_runs import RunSignal, SimulatedRuns

BASELINE_INTENSITY = 100


class RunFiles(NamedTuple):
    """A run's session, and the names of its files."""

    session: str
    image: str
    events: str


def load_responses(
    signal: Sequence[RunSignal], effect_masks: Path, feature_paths: Sequence[Path]
) -> list[Response]:
    """Combine each item of `signal` with its mask in `effect_masks` and its model's features."""
    responses = []
    for item, voxel_mask in zip(signal, np.load(effect_masks), strict=True):
        features = load_layer(feature_paths, item.model) if item.model else None
        responses.append(
            Response(item.response, item.strength, voxel_mask, features, item.model or "")
        )
    return responses


def write_runs(
    output_directory: Path,
    runs: Sequence[RunFiles],
    session_noise: Mapping[str, float],
    *,
    participant: str,
    stimuli: Stimuli,
    design: SimulatedRuns,
    responses: Sequence[Response],
    mask: Path,
    fwhm: float,
    seed: int,
) -> None:
    """Write one participant's runs.

    Args:
        output_directory: The directory of the participant's files.
        runs: The runs, ordered by session.
        session_noise: The noise's standard deviation in each session.
        participant: The participant's id, which selects the random streams.
        stimuli: The sentences.
        design: The timing and noise settings.
        responses: The responses, each with a `where` of shape (x, y, z) or None.
        mask: The image that defines the grid and the voxels with data.
        fwhm: The smoothness of signal and noise, in mm.
        seed: The study's seed.
    """
    image = nib.Nifti1Image.from_filename(mask)
    brain_mask = image.get_fdata().T > 0
    voxel_indices = np.flatnonzero(brain_mask)
    smooth_noise = SmoothNoise(brain_mask.shape, fwhm / float(image.header.get_zooms()[0]))

    def sample_fields(volume_count: int, rng: np.random.Generator) -> Floats:
        values = np.empty((volume_count, len(voxel_indices)), np.float32)
        for span, volumes in smooth_noise.iter_blocks(volume_count, rng):
            values[span] = volumes.reshape(len(volumes), -1).take(voxel_indices, axis=1)
        return values

    def unmask_volume(values: Floats) -> Floats:
        grid = np.zeros(brain_mask.size, np.float32)
        grid[voxel_indices] = values + BASELINE_INTENSITY
        return grid

    masked_responses = [
        response
        if response.where is None
        else replace(response, where=response.where.T[brain_mask])
        for response in responses
    ]
    simulator = SimulatedParticipant(
        stimuli.ids, stimuli.texts, design, masked_responses, sample_fields, participant, seed
    )
    for session, session_runs in groupby(
        log_progress(runs, len(runs), "runs"), lambda run: run.session
    ):
        for run, (timeline, values) in zip(
            session_runs, simulator.session(session, session_noise[session]), strict=True
        ):
            if len(values) > INT16_MAX:
                raise InputError(
                    f"simulate.runs: a run of {len(values)} volumes exceeds the {INT16_MAX} "
                    "that a NIfTI file holds. Ask for more 'runs'."
                )
            max_amplitude = BASELINE_INTENSITY + float(max(values.max(), -values.min()))
            shape = (*image.shape, len(values))
            path = output_directory / run.image
            write_volumes(
                path, map(unmask_volume, values), shape, image.affine, max_amplitude, design.tr
            )
            _write_events(output_directory / run.events, timeline.events)


def _write_events(path: Path, events: Events) -> None:
    cells = ([cell or "n/a" for cell in column] for column in events.columns.values())
    rows = zip(events.onsets.tolist(), events.durations.tolist(), *cells, strict=True)
    write_sheet(path, ["onset", "duration", *events.columns], rows)
