"""Estimate a beta for each presentation of a stimulus, by one least-squares fit to its run."""

from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.design.least_squares import GramDecomposition
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError
from lexicortex.recordings.presentations import find_presentations
from lexicortex.sheets.events import Events
from lexicortex.study.first_level import Drift, Hrf


@dataclass(frozen=True)
class TrialModel:
    """The linear map from a run's volumes to its betas."""

    stimuli: list[str]
    """The stimulus of each beta."""
    readout: Floats
    """Shape (beta_count, volume_count)."""
    inflation: Floats
    """The factor by which overlap with the other presentations raises each beta's variance."""
    excluded_count: int
    """The number of presentations that are too close to the run's start or end for a beta."""

    def betas(self, values: Floats) -> Floats:
        """Return shape (beta_count, channel_count), from `values` (volume_count, channel_count)."""
        return self.readout.astype(np.result_type(values, np.float32)) @ values


def trial_model(
    events: Events,
    times: Floats,
    confounds: Floats | None = None,
    hrf: Hrf = "spm",
    drift: Drift = "cosine",
    equalise: bool = True,
) -> TrialModel:
    """Build a run's model, with one regressor for each presentation of a stimulus.

    Args:
        events: The run's events. Those without a stimulus get one nuisance regressor for each
            `trial_type`.
        times: Shape (volume_count,), in seconds.
        confounds: Shape (volume_count, confound_count).
        hrf: The haemodynamic response function.
        drift: The drift model.
        equalise: Whether to rescale the betas to a common standard error.
    """
    presentations = find_presentations(events, times)
    stimulus_events, other_events = presentations.events, presentations.others
    presentation_count = len(stimulus_events.onsets)
    trial_types, type_indices = np.unique(
        other_events.columns.get("trial_type", [""] * len(other_events.onsets)), return_inverse=True
    )
    basis = build_nuisance_basis(
        build_drift_terms(times, drift),
        build_regressors(
            other_events.onsets,
            other_events.durations,
            type_indices,
            len(trial_types),
            times,
            hrf,
            other_events.get_amplitudes(),
        ),
        *([] if confounds is None else [confounds]),
    )
    if presentation_count >= len(times) - basis.shape[1]:
        raise InputError(
            f"{events.path}: {presentation_count} presentations and {basis.shape[1]} drift and "
            f"confound terms are too many for {len(times)} volumes. Join a presentation's rows by "
            "a 'trial' column, or model the time series with a 'voxelwise' analysis."
        )
    design = build_regressors(
        stimulus_events.onsets,
        stimulus_events.durations,
        np.arange(presentation_count),
        presentation_count,
        times,
        hrf,
    )
    gram = project_out(basis, design).T @ design
    decomposition = GramDecomposition(gram)
    if (
        is_inestimable := presentations.kept
        & ~decomposition.find_estimable(np.eye(presentation_count))
    ).any():
        onset = stimulus_events.onsets[is_inestimable][0]
        raise InputError(
            f"{events.path}: the response to the presentation at {onset:g} s "
            "cannot be told from those to other events, or from the confounds. Look for rows "
            "that are repeated, or that have the same timing."
        )
    inverse = decomposition.compute_inverse()
    inflation = (inverse.diagonal() * gram.diagonal())[presentations.kept]
    excluded_count = int((~presentations.kept).sum())
    readout: Floats = inverse[presentations.kept] @ design.T
    if equalise and len(readout):
        readout = _equalise_readout(readout)
    return TrialModel(presentations.stimuli, readout, inflation, excluded_count)


def _equalise_readout(readout: Floats) -> Floats:
    """Scale each beta's deviation from the run's mean to the median standard error.

    A short presentation's beta is noisier, and a model of length can score on that alone.
    """
    standard_errors = np.linalg.norm(readout, axis=1)
    mean = np.average(readout, axis=0, weights=standard_errors**-2)
    return mean + (np.median(standard_errors) / standard_errors)[:, None] * (readout - mean)
