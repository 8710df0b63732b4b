"""Events convolved with the haemodynamic response."""

from functools import cache

import numpy as np
from nilearn.glm.first_level import glover_hrf, spm_hrf

from lexicortex.arrays import Floats, Ints
from lexicortex.sheets.events import MIN_ONSET_SECONDS
from lexicortex.study.first_level import Hrf

OVERSAMPLING = 50


def build_regressors(
    onsets: Floats,
    durations: Floats,
    column_indices: Ints,
    column_count: int,
    times: Floats,
    hrf: Hrf = "spm",
    amplitudes: Floats | float = 1.0,
) -> Floats:
    """Return shape (volume_count, column_count): the events' boxcars convolved with the `hrf`.

    This equals nilearn's `compute_regressor` for each column. A boxcar's response is the
    difference of two step responses, so only the volumes that an event affects are computed.

    Args:
        onsets: Shape (event_count,), in seconds. An event that ends before `times[0] + EARLIEST`
            contributes nothing.
        durations: Shape (event_count,), in seconds.
        column_indices: Shape (event_count,): the column to which each response is added.
        column_count: The number of regressors.
        times: Shape (volume_count,), in seconds.
        hrf: The haemodynamic response function.
        amplitudes: The boxcars' heights, as a scalar or with shape (event_count,).
    """
    volume_count = len(times)
    step_response = _compute_step_response(float(np.diff(times).min()), hrf)
    start, end = times[0] + MIN_ONSET_SECONDS, times[-1] * (1 + 1 / (volume_count - 1))
    interval_count = (volume_count - 1) / (times[-1] - times[0]) * ((end - start) * OVERSAMPLING)
    oversampled_times = np.linspace(start, end, round(interval_count + 1))
    onset_indices = np.searchsorted(oversampled_times, onsets)
    offset_indices = np.maximum(
        np.searchsorted(oversampled_times, onsets + durations), onset_indices + 1
    )
    volume_positions = np.interp(times, oversampled_times, np.arange(len(oversampled_times)))

    first_volumes = np.searchsorted(volume_positions, onset_indices - 1)
    response_lengths = (
        np.searchsorted(volume_positions, offset_indices + len(step_response)) - first_volumes
    )
    event_indices = np.repeat(np.arange(len(onset_indices)), response_lengths)
    volume_indices = np.arange(len(event_indices)) - np.repeat(
        np.cumsum(response_lengths) - response_lengths - first_volumes, response_lengths
    )
    lags = np.arange(-1, len(step_response) - 1)
    rise, fall = (
        np.interp(
            volume_positions[volume_indices] - edge_indices[event_indices], lags, step_response
        )
        for edge_indices in (onset_indices, offset_indices)
    )
    flat_indices = volume_indices * column_count + np.asarray(column_indices, int)[event_indices]
    responses = (rise - fall) * np.where(onsets + durations < start, 0, amplitudes)[event_indices]
    return (
        np.bincount(flat_indices, responses, volume_count * column_count)
        .reshape(volume_count, column_count)
        .astype(float)
    )


@cache
def _compute_step_response(tr: float, hrf: Hrf) -> Floats:
    """Return the oversampled step response, starting one sample before the step."""
    kernel = {"spm": spm_hrf, "glover": glover_hrf}[hrf](tr, OVERSAMPLING)
    return np.cumsum([0, *kernel])
