"""Kernels of features that consist of slots: column sets with few distinct rows.

In `seq` and `gramm` models, many stimuli have the same word, or none, in a slot. The kernel is a
sum over slots, and each term requires only the products of the slot's distinct rows.
"""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from lexicortex.arrays import Ints, make_batches
from lexicortex.compute import multiply_transposed

BLOCK_WIDTH = 10
"""The number of columns compared at a time. Blocks with the same duplicate rows form a slot."""
SLOT_OVERHEAD = 50
"""The cost of adding one slot's term to the kernel, in columns of a dense product."""


class SlotKernel:
    """Computes kernels slot by slot.

    Args:
        values: Shape (stimulus_count, feature_count).
        slots: For each slot, its column indices and, for each stimulus, the index of the first
            stimulus with the same values in those columns.
    """

    def __init__(self, values: Tensor, slots: list[tuple[Ints, Ints]]) -> None:
        self.columns, self.unique_rows, unique_row_indices = [], [], []
        for columns, first_occurrences in slots:
            rows, inverse = np.unique(first_occurrences, return_inverse=True)
            self.columns.append(torch.as_tensor(columns, device=values.device))
            self.unique_rows.append(values[torch.from_numpy(rows)][:, columns].contiguous())
            unique_row_indices.append(inverse)
        self.unique_row_indices = torch.as_tensor(
            np.stack(unique_row_indices, 1), device=values.device
        )
        self.offsets = self.unique_row_indices.new_tensor([0, *map(len, self.unique_rows)]).cumsum(
            0
        )

    @classmethod
    def detect_slots(cls, values: Tensor) -> Self | None:
        """Detect slots in `values` (stimulus_count, feature_count), if they halve the cost."""
        array, (stimulus_count, feature_count) = values.cpu().numpy(), values.shape
        columns_by_key: dict[bytes, list[int]] = {}
        for block in make_batches(feature_count, BLOCK_WIDTH):
            index_by_row: dict[bytes, int] = {}
            first_occurrences = [
                index_by_row.setdefault(row.tobytes(), i) for i, row in enumerate(array[:, block])
            ]
            if len(index_by_row) == stimulus_count and not columns_by_key:
                return None
            columns_by_key.setdefault(np.array(first_occurrences).tobytes(), []).extend(
                range(feature_count)[block]
            )
        slots: list[tuple[Ints, Ints]] = [
            (np.array(columns), np.frombuffer(key, int))
            for key, columns in columns_by_key.items()
            if len(columns) > BLOCK_WIDTH
        ]
        if dense_columns := [
            column
            for columns in columns_by_key.values()
            if len(columns) <= BLOCK_WIDTH
            for column in columns
        ]:
            slots.append((np.array(dense_columns), np.arange(stimulus_count)))
        cost = sum(
            SLOT_OVERHEAD + len(columns) * (len(set(first_occurrences)) / stimulus_count) ** 2
            for columns, first_occurrences in slots
        )
        return cls(values, slots) if cost < feature_count / 2 else None

    def compute_kernel(
        self, rows: Tensor, train_count: int, scale: Tensor, shift: Tensor
    ) -> Tensor:
        """Compute K[T + U, T], of shape (batch_size, train_count + held_out_count, train_count).

        Args:
            rows: Shape (batch_size, train_count + held_out_count). Feature rows, with T first.
            train_count: The number of training stimuli.
            scale: Shape (batch_size, feature_count). `values * scale + shift` is the z-score.
            shift: Shape (batch_size, feature_count).
        """
        unique_row_indices = self.unique_row_indices[rows]
        terms = []
        for slot, (columns, unique_rows) in enumerate(
            zip(self.columns, self.unique_rows, strict=True)
        ):
            slot_scale, slot_shift = scale[:, None, columns], shift[:, None, columns]
            scaled = torch.addcmul(slot_shift, unique_rows, slot_scale)
            offset = scaled @ slot_shift.mT
            products = multiply_transposed(scaled.mul_(slot_scale), unique_rows).add_(offset)
            terms.append(
                products.gather(
                    2,
                    unique_row_indices[:, None, :train_count, slot].expand(
                        -1, len(unique_rows), -1
                    ),
                )
            )
        starts = (
            self.offsets[:-1]
            + self.offsets[-1] * torch.arange(len(rows), device=rows.device)[:, None]
        )
        bags = (unique_row_indices + starts[:, None]).flatten(0, 1)
        summed = torch.nn.functional.embedding_bag(
            bags, torch.cat(terms, 1).flatten(0, 1), mode="sum"
        )
        return summed.unflatten(0, rows.shape)
