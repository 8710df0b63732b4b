"""Banded ridge: the operators of weighted sums of several models' kernels."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from lexicortex.analyses.encoding.pattern_ridge.operators import Operator
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge, solve_dual
from lexicortex.analyses.encoding.pattern_ridge.weightings import (
    deduplicate_weightings,
    list_candidate_weightings,
)
from lexicortex.arrays import Floats, Ints
from lexicortex.compute import CACHE_BYTES, MEMORY_BYTES, get_batch_size
from lexicortex.cross_validation.splits import Fold


class BandedRidge:
    """Computes the operators of a set of models under every candidate weighting.

    A weighting gives each model a fraction of the kernel's trace, whatever its number of features.
    The trace is always that of one model with the set's geometric mean feature count. If it varied,
    a copy with another feature count would gain from the finer penalty grid.

    Args:
        features: Each model's features, of shape (row_count, feature_count).
        stimulus_indices: Shape (stimulus_count,). The feature row of each stimulus of the folds.
        penalties: The ridge penalties.
        device: The device to compute on.
    """

    def __init__(
        self,
        features: Mapping[str, Floats],
        stimulus_indices: Ints,
        penalties: Sequence[float],
        device: torch.device,
    ) -> None:
        names, self.stimulus_indices = sorted(features), stimulus_indices
        self.ridges = [PatternRidge(features[name], penalties, device) for name in names]
        self.penalties = self.ridges[0].penalties
        most_similar = dict(
            zip(names, (names[other] for other in self._find_most_similar()), strict=True)
        )
        candidates = list_candidate_weightings({name: most_similar[name] for name in features})
        index_by_weighting = {
            weighting: index for index, weighting in enumerate(deduplicate_weightings(candidates))
        }
        self.candidate_indices = [
            torch.tensor([index_by_weighting[w] for w in fit], device=device) for fit in candidates
        ]
        """Row indices into `kernel_weights`: the candidates of the full set, then those of the set
        without each model."""
        weights = [
            [by_model.get(name, 0) for name in names] for by_model in map(dict, index_by_weighting)
        ]
        self.kernel_weights = normalize(self.penalties.new_tensor(weights), p=1)
        """Shape (weighting_count, model_count), with the models sorted by name."""

    def iterate_operators(self, fold: Fold) -> Iterator[Operator]:
        """Yield the operators of all weightings for `fold`, in batches."""
        kernels, feature_counts = self._compute_kernels(fold)
        feature_counts = feature_counts.clamp(min=1).double()
        mean_feature_count = feature_counts.log().mean().exp()
        factors = self.kernel_weights * (mean_feature_count / feature_counts)
        operator_bytes = 8 * Operator.count_values(fold, len(self.penalties))
        # Without validation stimuli, the inverses and their products take 8 * operator_bytes.
        batch_size = get_batch_size(
            kernels.device, 8 * kernels[0].numel() + 8 * operator_bytes, 8 * CACHE_BYTES
        )
        for batch in factors.split(
            get_batch_size(kernels.device, 2 * operator_bytes, MEMORY_BYTES // 8)
        ):
            sums = (
                torch.tensordot(batch_factors, kernels, 1)
                for batch_factors in batch.split(batch_size)
            )
            solutions = [
                solve_dual(k, self.penalties, fold, mean_feature_count.expand(len(k))) for k in sums
            ]
            yield Operator(*map(torch.cat, zip(*solutions, strict=True)))

    def _compute_kernels(self, fold: Fold) -> tuple[Tensor, Tensor]:
        kernels, feature_counts = zip(
            *(r.compute_kernel(fold, self.stimulus_indices) for r in self.ridges), strict=True
        )
        return torch.stack(kernels), torch.stack(feature_counts)

    def _find_most_similar(self) -> list[int]:
        """Return, for each model, the index of the other model with the largest kernel cosine."""
        all_indices = np.arange(len(self.stimulus_indices))
        kernels, _ = self._compute_kernels(Fold(all_indices, all_indices[:0], all_indices[:0]))
        pairs = normalize(kernels.tril_(-1).flatten(1))
        # Rounding resolves ties to the first name on any number of threads.
        return (pairs @ pairs.T).round(decimals=8).fill_diagonal_(-2).argmax(1).tolist()
