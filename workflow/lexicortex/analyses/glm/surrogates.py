"""Surrogate contrasts, which measure the error that participants have in common.

Participants who get the same stimuli share any response that the model lacks, and so share part of
each contrast's error. A surrogate contrast is a weighted sum of the residuals with a mean of 0.
Its weights depend on the stimuli through a hash, so they agree between participants who are fitted
separately. The products of two participants' surrogates sum to the covariance of their errors.

There are two sets. The first applies to participants with the same event times, as in a story.
The second applies to the others, and uses the events' `stimulus` column.
"""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.design.nuisance import project_out
from lexicortex.design.regressors import build_regressors
from lexicortex.sheets.events import Events
from lexicortex.study.first_level import Hrf

SURROGATE_COUNT = 32
SECONDS_PER_COSINE, MIN_COSINE_COUNT = 25, 4
"""The cosines that modulate a contrast must be slower than the haemodynamic response."""


def hash_timeline(events: Events) -> int:
    """Return a hash of the onsets to 0.1 s, which identifies runs with the same timing."""
    return _hash_text(str(np.round(events.onsets * 10).astype(int).tolist()))


def build_time_weights(
    events: Events, times: Floats, readouts: Floats, fitted_basis: Floats
) -> tuple[Floats, Floats]:
    """Return the contrasts' weights, modulated by slow cosines on the events' clock.

    This is the equal-weighted cosine estimator of a long-run variance, which allows for noise
    that is autocorrelated and whose variance changes over time.

    Args:
        events: The run's events.
        times: (volume,) in seconds.
        readouts: (volume, contrast), the run's weights in the effects.
        fitted_basis: The run's rows of an orthonormal basis of the design and nuisance terms.

    Returns:
        The (volume, contrast, surrogate) weights, and their (contrast, surrogate, surrogate)
        covariance in white noise, whose trace is the variance of the contrast.
    """
    start = events.onsets.min()
    duration = (events.onsets + events.durations).max() - start + SECONDS_PER_COSINE / 2
    cosine_count = np.clip(round(duration / SECONDS_PER_COSINE), MIN_COSINE_COUNT, SURROGATE_COUNT)
    indices, phases = np.arange(1, cosine_count + 1), ((times - start) / duration).clip(0, 1)
    cosines = np.zeros((len(times), SURROGATE_COUNT))
    columns = (indices + hash_timeline(events)) % SURROGATE_COUNT
    cosines[:, columns] = np.cos(np.pi * np.outer(phases, indices))
    weights = readouts[:, :, None] * cosines[:, None]
    fitted = np.tensordot(fitted_basis.T, weights, 1)
    total, explained = (
        array.transpose(1, 2, 0) @ array.transpose(1, 0, 2) for array in (weights, fitted)
    )
    covariance = total - explained
    scale = (readouts**2).sum(axis=0) / np.trace(covariance, axis1=1, axis2=2).clip(1e-300)
    return weights * np.sqrt(scale)[:, None], covariance * scale[:, None, None]


class StimulusWeights:
    """Weights that estimate each stimulus's residual amplitude, times its effect on a contrast."""

    def __init__(
        self,
        runs: Sequence[tuple[Events, Floats]],
        nuisance_bases: Sequence[Floats],
        whitened_designs: Sequence[Floats],
        readouts: Sequence[Floats],
        hrf: Hrf,
    ) -> None:
        """Precompute the weights of all runs.

        Args:
            runs: Each run's events and volume times.
            nuisance_bases: Each run's orthonormal (volume, term) basis.
            whitened_designs: Each run's rows of an orthonormal basis of the design.
            readouts: Each run's (volume, contrast) weights in the effects.
            hrf: The haemodynamic response.
        """
        labels = [events.columns.get("stimulus", []) for events, _ in runs]
        stimuli = sorted({label for run_labels in labels for label in run_labels} - {""})
        index_of = {label: index for index, label in enumerate(stimuli)}
        influence = np.zeros((len(stimuli), readouts[0].shape[1]))
        fitted = np.zeros((len(stimuli), whitened_designs[0].shape[1]))
        squares = np.zeros(len(stimuli))
        self.responses = []
        """Each run's stimulus indices, and their cleaned (volume, stimulus) regressors."""
        for run_index, (events, times) in enumerate(runs):
            rows = np.flatnonzero([bool(label) for label in labels[run_index]])
            column_indices = np.array([index_of[labels[run_index][row]] for row in rows], int)
            indices, column_indices = np.unique(column_indices, return_inverse=True)
            timing = events.onsets[rows], events.durations[rows]
            responses = build_regressors(*timing, column_indices, len(indices), times, hrf)
            self.responses.append((indices, project_out(nuisance_bases[run_index], responses)))
            influence[indices] += responses.T @ readouts[run_index]
            fitted[indices] += responses.T @ whitened_designs[run_index]
            squares[indices] += (responses**2).sum(axis=0)
        # As in HC2 standard errors. A stimulus that is a whole condition has no residual.
        residual_squares = squares - (fitted**2).sum(axis=1)
        is_estimable = residual_squares > 1e-6 * squares.max(initial=0)
        influence[~is_estimable] = 0
        hashes = np.array([_hash_text(label) for label in stimuli], int)
        self.membership = np.eye(SURROGATE_COUNT)[hashes // 2 % SURROGATE_COUNT]
        scale = (-1.0) ** hashes / np.sqrt(np.where(is_estimable, squares * residual_squares, 1))
        self.coefficients = influence * scale[:, None]
        self.covariance = ((influence**2).T @ self.membership)[:, None] * np.eye(SURROGATE_COUNT)
        """(contrast, surrogate, surrogate), for independent amplitudes of variance 1."""

    def build_run_weights(self, run_index: int) -> Floats:
        """Return a run's (volume, contrast, surrogate) weights."""
        indices, responses = self.responses[run_index]
        membership = self.membership[indices]
        return np.stack(
            [responses * column @ membership for column in self.coefficients[indices].T], 1
        )


def _hash_text(text: str) -> int:
    return int.from_bytes(sha256(text.encode()).digest()[:7])
