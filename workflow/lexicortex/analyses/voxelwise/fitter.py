"""Fit one model, the best of its layers, or a set of models jointly."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from himalaya.kernel_ridge import generate_dirichlet_samples

from lexicortex.analyses.voxelwise.designs import Design
from lexicortex.analyses.voxelwise.engine import Fit, cross_validate
from lexicortex.analyses.voxelwise.permutations import Columns
from lexicortex.analyses.voxelwise.results import FitResult
from lexicortex.analyses.voxelwise.ridge import Bands
from lexicortex.analyses.voxelwise.targets import Responses, Targets
from lexicortex.arrays import Bools, Floats


@dataclass(frozen=True)
class Fitter:
    """Fits models to one cohort. Each method gives a result for each participant of `targets`."""

    design: Design
    targets: Targets
    penalties: Floats

    def fit_model(self, features: Floats) -> list[FitResult]:
        """Fit `features`, of shape (stimulus_count or word_count, feature_count)."""
        rows = self.design.build_rows(features)
        return self._summarize_fit(*self._cross_validate(lambda: [[(rows, 1)]]))

    def fit_best_layer(self, load_layers: Callable[[], Iterable[Floats]]) -> list[FitResult]:
        """Select a layer for each voxel and fold. `load_layers` is called twice."""
        [fit] = self._cross_validate(
            lambda: ([(self.design.build_rows(features), 1)] for features in load_layers())
        )
        return self._summarize_fit(fit)

    def fit_joint(
        self, name: str, members: Mapping[str, Floats], mixture_count: int, seed: int
    ) -> Iterator[tuple[str, list[FitResult]]]:
        """Fit banded ridge, and yield the set's scores, its shared R² and each member's gain.

        Args:
            name: The name of the set.
            members: By model, features as for `fit_model`.
            mixture_count: The number of kernel weightings for the set, and without each member.
            seed: Seeds the weightings.
        """
        kernel_weights = sample_kernel_weights(len(members), mixture_count, seed)
        rows = [self.design.build_rows(features) for features in members.values()]
        candidates = [
            [band for band in zip(rows, weights, strict=True) if band[1]]
            for weights in kernel_weights
        ]
        full, *reduced = self._cross_validate(lambda: candidates, list(kernel_weights.T == 0))
        gains = [full.compute_r2() - fit.compute_r2() for fit in reduced]
        yield name, self._summarize_fit(full)
        shared = full.compute_r2() - np.sum(gains, axis=0)
        yield name, self._summarize_partition(f"shared:{name}", shared)
        for member, gain, fit in zip(members, gains, reduced, strict=True):
            terms = full.region_terms[2] - fit.region_terms[2]
            yield member, self._summarize_partition(f"gain:{name}", gain, terms)

    def _cross_validate(
        self, load_candidates: Callable[[], Iterable[Bands]], subsets: Sequence[Bools] = ()
    ) -> list[Fit]:
        folds, labels = self.design.folds, self.design.group_labels
        return cross_validate(load_candidates, folds, self.targets, self.penalties, labels, subsets)

    def _summarize_fit(self, fit: Fit) -> list[FitResult]:
        scores = {"r": fit.r.mean(axis=0, dtype=float), "r2": fit.compute_r2()}
        z, penalties = fit.compute_z(), self.penalties[fit.selection.penalty_index]
        values = scores | {"z": z, "penalty": np.sort(penalties, axis=0)[len(penalties) // 2]}
        results = []
        for responses, columns, span, regions in self._iterate_participants():
            maps = {
                key: value[span][: len(responses.voxel_indices)] for key, value in values.items()
            }
            index_sets = list(
                zip(responses.regions.values(), columns.regions.values(), strict=True)
            )
            means = {
                metric: np.array(
                    [
                        [_average_channels(score[span][indices.ravel()]) for indices in pair]
                        for pair in index_sets
                    ]
                )
                for metric, score in scores.items()
            }
            if not len(self.design.permutations):
                means["r"][:, 1] = np.where(np.isnan(means["r"][:, 0]), np.nan, 0)
            r_terms, noise_terms, _ = fit.region_terms[..., regions]
            result = FitResult(
                maps,
                means,
                np.unique(self.design.group_labels),
                self._compute_effects(r_terms, np.subtract(*means["r"].T)),
                self._compute_effects(noise_terms, np.zeros(len(index_sets))),
            )
            if self.design.has_permutation_test:
                totals = fit.bin_totals[:, span]
                region_totals = []
                for members, sampled in index_sets:
                    rows = np.vstack(
                        [
                            _average_channels(totals[:, members]),
                            _average_channels(totals[:, sampled]).T,
                        ]
                    )
                    # The mean includes the unpermuted row, so that all rows stay exchangeable.
                    region_totals.append(rows - rows.mean(axis=0))
                channels = np.append(np.arange(len(responses.voxel_indices)), columns.pool_indices)
                result = replace(
                    result,
                    null=z[span][columns.pool_indices],
                    null_channel_indices=columns.channel_indices[columns.pool_indices],
                    region_totals=np.array(region_totals, np.float32),
                    channel_totals=totals.T[channels].astype(np.float16),
                )
            results.append(result)
        return results

    def _summarize_partition(
        self, metric: str, values: Floats, terms: Floats | None = None
    ) -> list[FitResult]:
        """A permutation removes every model's effect, so it is no null for one model's gain."""
        results = []
        for responses, _, span, regions in self._iterate_participants():
            part = values[span][: len(responses.voxel_indices)]
            means = np.array(
                [_average_channels(part[members]) for members in responses.regions.values()]
            )
            chance = np.where(np.isnan(means), np.nan, 0)
            result = FitResult({metric: part}, {metric: np.column_stack([means, chance])})
            if terms is not None:
                effects = self._compute_effects(terms[:, regions], means)
                labels = np.unique(self.design.group_labels)
                result = replace(result, group_labels=labels, effects=effects)
            results.append(result)
        return results

    def _compute_effects(self, terms: Floats, means: Floats) -> Floats:
        """Rescale `terms` (group_count, region_count) to `FitResult.effects` with `means`.

        A large group's term is large because of its size, which is not sampling variance.
        """
        sizes = np.unique(self.design.group_labels, return_counts=True)[1]
        deviations = terms.T - np.outer(terms.sum(axis=0, dtype=float), sizes / sizes.sum())
        return means[:, None] + len(sizes) * deviations

    def _iterate_participants(self) -> Iterator[tuple[Responses, Columns, slice, slice]]:
        targets = self.targets
        return zip(
            targets.participants, targets.columns, targets.spans, targets.region_spans, strict=True
        )


def sample_kernel_weights(model_count: int, mixture_count: int, seed: int) -> Floats:
    """Return kernel weights of shape (candidate_count, model_count), whose rows sum to 1.

    The rows are each model alone, then `mixture_count` mixtures of all models but one, for each
    model, then `mixture_count` mixtures of all.
    """
    all_models = np.arange(model_count)
    subsets = [*(np.delete(all_models, excluded) for excluded in all_models), all_models]
    candidates = [np.eye(model_count)]
    for members in subsets:
        if len(members) > 1:
            weights = np.zeros((mixture_count, model_count))
            weights[:, members] = generate_dirichlet_samples(
                mixture_count, len(members), [1.0], seed
            )
            weights[0, members] = 1 / len(members)
            candidates.append(weights)
    return np.vstack(candidates)


def _average_channels(values: Floats) -> Floats:
    """Average over the last axis. The result is NaN for a region with no channel."""
    return values.sum(axis=-1) / (values.shape[-1] or np.nan)
