"""Operators of permuted features in leave-two-out cross-validation, without refitting."""

from collections.abc import Sequence

import numpy as np
import torch

from lexicortex.analyses.encoding.pattern_ridge.operators import Operator, flatten_lower_triangle
from lexicortex.analyses.encoding.pattern_ridge.solver import PatternRidge
from lexicortex.arrays import Ints
from lexicortex.compute import map_folds
from lexicortex.cross_validation.splits import Fold


class PairOperatorCache:
    """Derives the operators of permuted features from cached leave-two-out operators.

    If every pair of stimuli has a fold, a permutation gives each fold the training rows of another
    fold. Its operator is that fold's operator with the stimuli reordered.

    Args:
        ridge: The solver for the unpermuted features.
        folds: One fold for each pair of stimuli, which trains on all the other stimuli.
    """

    def __init__(self, ridge: PatternRidge, folds: Sequence[Fold]) -> None:
        self.device, train_count = ridge.device, len(folds[0].train)
        all_indices = np.arange(train_count + 2)[None]
        _, test_shape, error_shape = Operator.get_shapes(folds[0], len(ridge.penalties))
        self.test = ridge.values.new_empty(len(folds), *test_shape)
        self.errors = ridge.values.new_empty(len(folds), *error_shape)
        self.fold_by_pair = np.zeros((train_count + 2, train_count + 2), int)
        operators = map_folds(
            lambda index: ridge.compute_operator(folds[index], all_indices), len(folds), self.device
        )
        for fold_index, (fold, operator) in enumerate(zip(folds, operators, strict=True)):
            self.test[fold_index] = operator.test[0]
            self.errors[fold_index] = operator.leave_one_out[0]
            self.fold_by_pair[fold.test, fold.test[::-1]] = fold_index
        entries = flatten_lower_triangle(
            torch.arange(train_count**2, device=self.device).view(train_count, train_count)
        )
        self.entry_rows, self.entry_columns = entries // train_count, entries % train_count
        self.triangle_index = entries.new_empty(train_count, train_count)
        entry_indices = torch.arange(len(entries), device=self.device)
        self.triangle_index[self.entry_rows, self.entry_columns] = self.triangle_index[
            self.entry_columns, self.entry_rows
        ] = entry_indices

    def compute_operator(self, fold: Fold, permutations: Ints) -> Operator:
        """Return the same operators as `PatternRidge.compute_operator`."""
        (first, second) = permutations[:, fold.test].T[..., None]
        train_rows = permutations[:, fold.train]
        source_folds, train_indices, test_order = (
            torch.as_tensor(index, device=self.device)
            for index in (
                self.fold_by_pair[first, second][:, 0],
                train_rows - (train_rows > first) - (train_rows > second),
                np.hstack([first > second, first < second]).astype(int),
            )
        )
        test = self.test[source_folds].take_along_dim(test_order[:, None, :, None], 2)
        test = test.take_along_dim(train_indices[:, None, None], 3)
        rows, columns = (
            train_indices.index_select(1, index) for index in (self.entry_rows, self.entry_columns)
        )
        entries = self.triangle_index.take(rows.mul_(len(self.triangle_index)).add_(columns))
        errors = self.errors.index_select(0, source_folds)
        return Operator(test[:, :, :0], test, errors.gather(2, entries[:, None].expand_as(errors)))
