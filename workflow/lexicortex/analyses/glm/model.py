"""One participant's general linear model: common effects, and nuisance terms for each run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from lexicortex.analyses.glm.autocorrelation import RunSpectrum, compute_p_values
from lexicortex.analyses.glm.results import Contrasts
from lexicortex.analyses.glm.surrogates import (
    StimulusWeights,
    build_time_weights,
    hash_timeline,
)
from lexicortex.arrays import Bools, Floats
from lexicortex.design.least_squares import (
    GramDecomposition,
    LeastSquaresFit,
    compute_run_statistics,
)
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.sheets.cells import get_natural_sort_key, normalize_id
from lexicortex.sheets.events import Events
from lexicortex.study.first_level import Drift, Hrf

DEFAULT_CONDITION = "event"
"""The name of the only condition if `column` is None."""
MAX_CONDITION_COUNT, MAX_CONTRAST_COUNT = 5000, 50


class Timing(NamedTuple):
    """A run's events, volume times in seconds, and confounds (volume_count, confound_count)."""

    events: Events
    times: Floats
    confounds: Floats | None = None


class LinearModel:
    """The design of a participant's runs, with one regressor for each condition."""

    def __init__(
        self,
        runs: Sequence[Timing],
        contrasts: Mapping[str, Mapping[str, float]] | None = None,
        column: str | None = "trial_type",
        impulses: bool = False,
        hrf: Hrf = "spm",
        drift: Drift = "cosine",
    ) -> None:
        """Build the design, and raise InputError if a contrast is not estimable.

        Args:
            runs: The timing of each run.
            contrasts: Weights by condition, for each contrast. By default, each condition.
            column: The events' column with the conditions, or None for a single condition.
            impulses: Whether to ignore the events' durations.
            hrf: The haemodynamic response function.
            drift: The drift model.
        """
        self._source_label = f"{runs[0].events.path}{', …' * (len(runs) > 1)}"
        events = [run.events.filter_nonempty(column) if column else run.events for run in runs]
        labels = [
            run_events.column(column) if column else [DEFAULT_CONDITION] * len(run_events.onsets)
            for run_events in events
        ]
        self.conditions = sorted(
            {label for run_labels in labels for label in run_labels}, key=get_natural_sort_key
        )
        self._check_condition_count(column, bool(contrasts))
        condition_indices = {name: index for index, name in enumerate(self.conditions)}
        self.designs, self.bases = [], []
        has_duration, max_sum_of_squares = np.zeros(len(condition_indices), bool), 0.0
        for run, run_events, run_labels in zip(runs, events, labels, strict=True):
            column_indices, durations = (
                np.array([condition_indices[label] for label in run_labels]),
                run_events.durations * (not impulses),
            )
            has_duration[column_indices[durations > 0]] = True
            confounds = [] if run.confounds is None else [run.confounds]
            self.bases.append(build_nuisance_basis(build_drift_terms(run.times, drift), *confounds))
            amplitudes = run_events.get_amplitudes()
            design = build_regressors(
                run_events.onsets,
                durations,
                column_indices,
                len(condition_indices),
                run.times,
                hrf,
                amplitudes,
            )
            max_sum_of_squares = max(max_sum_of_squares, float((design**2).sum(axis=0).max()))
            self.designs.append(project_out(self.bases[-1], design))
        contrasts = contrasts or {name: {name: 1} for name in self.conditions}
        self.names = list(contrasts)
        self.weights = np.array(
            [self._build_weight_vector(name, weights) for name, weights in contrasts.items()]
        )
        self._check_estimable(has_duration, max_sum_of_squares)
        self.hrf = hrf
        self.runs = [
            (replace(run_events, durations=run_events.durations * (not impulses)), run.times)
            for run_events, run in zip(events, runs, strict=True)
        ]

    def fit(self, series: Iterable[Floats]) -> Contrasts:
        """Fit `series`: one array (volume_count, channel_count) per run, which is overwritten."""
        decomposition = GramDecomposition(reduce(add, (x.T @ x for x in self.designs)))
        whitening = decomposition.vectors / np.sqrt(decomposition.values)
        coefficients = decomposition.compute_inverse() @ self.weights.T
        whitened, readouts = (
            [x @ matrix for x in self.designs] for matrix in (whitening, coefficients)
        )
        by_stimulus = StimulusWeights(self.runs, self.bases, whitened, readouts, self.hrf)
        covariance = np.stack([np.zeros_like(by_stimulus.covariance), by_stimulus.covariance], 1)
        surrogate_design = np.zeros((*covariance.shape[:3], len(self.conditions)))
        spectra, sums, surrogates = [], None, np.empty(0)
        for index, (design, values) in enumerate(zip(self.designs, series, strict=True)):
            basis = self.bases[index]
            run_total = compute_run_statistics(design, project_out(basis, values), basis)
            if sums is None:
                surrogates = np.zeros((*covariance.shape[:3], values.shape[1]), values.dtype)
            sums = run_total if sums is None else sums + run_total
            spectrum = RunSpectrum(design, basis, whitening, readouts[index])
            spectra.append((spectrum, *spectrum.summarize_residuals(values)))
            fitted_basis = np.hstack([whitened[index], basis])
            by_time, time_covariance = build_time_weights(
                *self.runs[index], readouts[index], fitted_basis
            )
            covariance[:, 0] += time_covariance
            weights = np.moveaxis(
                np.stack([by_time, by_stimulus.build_run_weights(index)], axis=2), 0, -1
            )
            surrogate_design += weights @ design
            for cell in zip(*np.nonzero(weights.any(axis=(2, 3))), strict=True):
                surrogates[cell] += np.ascontiguousarray(weights[cell], values.dtype) @ values
        assert sums is not None
        fit = LeastSquaresFit(sums)
        betas, effects = fit.compute_effects(), fit.compute_effects(self.weights)
        estimates = (spectrum.estimate_variance(x, power, betas) for spectrum, x, power in spectra)
        for contrast_surrogates, design in zip(surrogates, surrogate_design, strict=True):
            contrast_surrogates -= design @ betas
        # The spectrum takes a run's noise as stationary, which a response that varies between
        # trials is not. The surrogates by time allow for that, with fewer degrees of freedom.
        robust_variance = np.einsum("ksc,ksc->kc", surrogates[:, 0], surrogates[:, 0], dtype=float)
        p = compute_p_values(effects, estimates, robust_variance)
        unit_variances = np.einsum("ck,kc->c", self.weights, coefficients)
        errors = np.sqrt(np.outer(unit_variances, fit.residual_squares / fit.degrees_of_freedom))
        with np.errstate(invalid="ignore", divide="ignore"):
            surrogates /= errors[:, None, None]
        covariance /= np.trace(covariance, axis1=2, axis2=3).clip(1e-300)[..., None, None]
        timelines = [hash_timeline(events) for events, _ in self.runs]
        return Contrasts(
            self.names, effects, fit.compute_t(self.weights), p, surrogates, covariance, timelines
        )

    def _check_condition_count(self, column: str | None, has_contrasts: bool) -> None:
        if len(self.conditions) > (
            max_count := MAX_CONDITION_COUNT if has_contrasts else MAX_CONTRAST_COUNT
        ):
            remedy = "" if has_contrasts else ", or give 'contrasts'"
            raise InputError(
                f"{self._source_label}: {column!r} names {len(self.conditions):,} conditions, "
                f"and the limit is {max_count:,}. Choose another 'column'{remedy}."
            )

    def _build_weight_vector(self, name: str, weights: Mapping[str, float]) -> Floats:
        row = np.zeros(len(self.conditions))
        for condition, weight in weights.items():
            if normalize_id(condition) not in self.conditions:
                is_hyphenated = any(condition in label for label in self.conditions if "-" in label)
                hint = " Put a name that has a hyphen in quotes." if is_hyphenated else ""
                raise InputError(
                    f"the contrast {name!r} needs the condition {condition!r}, which is not in "
                    f"{self._source_label}. {format_suggestion(condition, self.conditions)}{hint}"
                )
            row[self.conditions.index(normalize_id(condition))] = weight
        return row

    def _check_estimable(self, has_duration: Bools, max_sum_of_squares: float) -> None:
        """`max_sum_of_squares` is that of any regressor before nuisance terms are removed."""
        design = GramDecomposition(reduce(add, (x.T @ x for x in self.designs)))
        if sum(len(basis) - basis.shape[1] for basis in self.bases) <= design.rank:
            raise InputError(
                f"{self._source_label}: {len(self.conditions)} conditions, with the drift and "
                "confounds, leave no volumes from which to estimate the noise."
            )
        is_estimable = design.find_estimable(self.weights) & (
            design.values.max(initial=0) > 1e-10 * max_sum_of_squares
        )
        if inestimable_names := [
            name for name, is_valid in zip(self.names, is_estimable, strict=True) if not is_valid
        ]:
            raise InputError(
                f"{self._source_label}: the contrast(s) {format_list(inestimable_names)} "
                "cannot be estimated: a condition has the same timing as others or as a confound, "
                "or only follows the last volume."
            )
        for name, weights in zip(self.names, self.weights, strict=True):
            if len(set(has_duration[weights != 0])) > 1:
                raise InputError(
                    f"{self._source_label}: the contrast {name!r} compares impulses (duration 0) "
                    "with longer events, whose effects are on another scale. Give every event a "
                    "duration, or set 'impulses: true'."
                )
