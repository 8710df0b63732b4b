"""A batch of networks with one tanh layer, trained by full-batch Adam.

The gradients are computed explicitly, so that the output layer can be processed in blocks of
voxels. A block's weights are then read from memory once per epoch, for three matrix products and
Adam's update.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from lexicortex.arrays import make_batches
from lexicortex.compute import is_gpu, multiply_transposed

CPU_BLOCK_SIZE = 2**17
"""The number of output weights in a block on the CPU."""


@dataclass(frozen=True)
class TrainingBatch:
    """The data of several networks, padded to one shape with zeros.

    The first `train_count` rows are for training. The remaining rows are only evaluated.
    """

    inputs: Tensor
    """Shape (network_count, row_count, feature_count)."""
    targets: Tensor
    """Shape (network_count, row_count, voxel_count)."""
    loss_weights: Tensor
    """Shape (network_count, train_count): each row's weight in the summed squared error."""


class NetworkBatch:
    """Independent networks whose biases and output weights are initialized to 0.

    Args:
        batch: The inputs and targets.
        initial_weights: Shape (network_count, hidden_count, feature_count).
        learning_rate: Adam's step size.
    """

    def __init__(self, batch: TrainingBatch, initial_weights: Tensor, learning_rate: float) -> None:
        network_count, hidden_count, _ = initial_weights.shape
        voxel_count, device = batch.targets.shape[-1], initial_weights.device
        block_count = 1 if is_gpu(device) else -(-voxel_count * hidden_count // CPU_BLOCK_SIZE)
        blocks = make_batches(voxel_count, -(-voxel_count // block_count))
        self._train_count = batch.loss_weights.shape[1]
        self._gradient_weights = 2 * batch.loss_weights[..., None]
        # Each layer's last input is 1, so its last weight is the bias.
        self._inputs = pad(batch.inputs, (0, 1), value=1)
        self._hidden = initial_weights.new_ones(*self._inputs.shape[:2], hidden_count + 1)
        self._targets = [batch.targets[..., block].contiguous() for block in blocks]
        self._epoch = torch.zeros((), device=device)
        self._hidden_layer = _AdamLayer(pad(initial_weights, (0, 1)), learning_rate, self._epoch)
        shapes = ((network_count, hidden_count + 1, block.stop - block.start) for block in blocks)
        self._output_blocks = [
            _AdamLayer(initial_weights.new_zeros(shape), learning_rate, self._epoch)
            for shape in shapes
        ]

    def train_epoch(self) -> Tensor:
        """Update the weights once, and return the evaluation rows' squared errors before that.

        The result has shape (network_count, row_count - train_count).
        """
        self._epoch += 1
        hidden, train_count = self._compute_activations(), self._train_count
        train_hidden = hidden[:, :train_count]
        weighted_hidden = (train_hidden * self._gradient_weights).mT.contiguous()
        gradient = torch.zeros_like(train_hidden)
        squared_errors = torch.zeros_like(hidden[:, train_count:, 0])
        for layer, targets in zip(self._output_blocks, self._targets, strict=True):
            errors = _multiply_batches(hidden, layer.weights.mT).sub_(targets)
            squared_errors += torch.linalg.vecdot(errors[:, train_count:], errors[:, train_count:])
            errors = errors[:, :train_count]
            gradient += _multiply_batches(errors, layer.weights)
            layer.update_weights(_multiply_batches(weighted_hidden, errors.mT))
        gradient = torch.ops.aten.tanh_backward(gradient.mul_(self._gradient_weights), train_hidden)
        self._hidden_layer.update_weights(
            _multiply_batches(gradient[..., :-1].mT.contiguous(), self._inputs[:, :train_count].mT)
        )
        return squared_errors

    def predict(self) -> Tensor:
        """Return outputs of shape (network_count, row_count - train_count, voxel_count)."""
        hidden = self._compute_activations()[:, self._train_count :]
        return torch.cat([hidden @ layer.weights for layer in self._output_blocks], dim=-1)

    def _compute_activations(self) -> Tensor:
        self._hidden[..., :-1] = _multiply_batches(self._inputs, self._hidden_layer.weights).tanh_()
        return self._hidden


class _AdamLayer:
    def __init__(self, weights: Tensor, learning_rate: float, epoch: Tensor) -> None:
        self.weights, self._learning_rate, self._epoch = weights, learning_rate, epoch
        self._first_moment = torch.zeros_like(weights)
        self._second_moment = torch.zeros_like(weights)

    def update_weights(self, gradient: Tensor) -> None:
        # The kernel of `torch.optim.Adam(fused=True)`, whose call overhead exceeds its run time.
        torch._fused_adam_(
            [self.weights],
            [gradient],
            [self._first_moment],
            [self._second_moment],
            [],
            [self._epoch],
            lr=self._learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )


def _multiply_batches(left: Tensor, right: Tensor) -> Tensor:
    """Return `left @ right.mT`, with the faster two-dimensional kernel for a single network."""
    return multiply_transposed(left, right[0] if len(right) == 1 else right)
