"""Gradient descent on Zhang's Eq. 1 for a stack of two-layer networks, without the first layer's weights.

Each gradient of the first layer is a sum of training inputs, and the penalty only shrinks it. So after
any number of steps it equals `shrink * (W0 + X.T @ A)`, and the hidden units' input is
`shrink * (X @ W0 + K @ A)` with `K = X @ X.T`. Training `A` is the same descent at a cost that does not
depend on the number of features.
"""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass
class Heads:
    """The trained layers of several networks, stacked along the first axis."""

    first: Tensor  # (n_networks, n_basis, n_hidden): A, or the change of W itself in feature space
    first_bias: Tensor  # (n_networks, 1, n_hidden)
    second: Tensor  # (n_networks, n_hidden, n_voxels), still to be multiplied by `shrink`
    shrink: Tensor  # (n_networks, 1, 1), what the penalty has left of both layers' weights

    def hidden(self, start: Tensor, inputs: Tensor) -> Tensor:
        """Activations from `start`, which is `X @ W0`, and `inputs`, which is `K` (or `X`)."""
        return torch.baddbmm(start, inputs, self.first).mul_(self.shrink).add_(self.first_bias).relu_()

    def predict(self, start: Tensor, inputs: Tensor) -> Tensor:
        """(n_networks, n_images, n_voxels). A correlation ignores the output's bias, so there is none."""
        return (self.hidden(start, inputs) * self.shrink) @ self.second

    def step(
        self,
        start: Tensor,
        inputs: Tensor,
        rows: Tensor | None,
        responses: Tensor,
        voxel_weights: Tensor,
        rate: float,
        penalty: float,
    ) -> None:
        """Descend once on a batch. `rows` are its places in `A`; None means that `inputs` are features.

        `responses` is (batch, n_voxels), and `voxel_weights`, Eq. 1's mu, is (n_networks, 1, n_voxels).
        """
        hidden = self.hidden(start, inputs)
        centred = hidden - hidden.mean(1, keepdim=True)
        predicted = (centred * self.shrink) @ self.second
        targets = responses - responses.mean(0)
        targets *= targets.square().sum(0).add_(EPSILON).rsqrt_()
        gain = predicted.square().sum(1, keepdim=True).add_(EPSILON).rsqrt_()
        predicted *= gain
        r = (predicted * targets).sum(1, keepdim=True)
        # The direction in which each prediction raises mu times its voxel's correlation.
        ascent = torch.addcmul(targets, predicted, r, value=-1).mul_(gain * voxel_weights)
        hidden_ascent = (ascent @ self.second.mT).mul_(self.shrink).mul_(hidden.sign_())

        self.shrink *= 1 - 2 * rate * penalty
        self.first_bias.add_(hidden_ascent.sum(1, keepdim=True), alpha=rate)
        self.second.baddbmm_((centred / self.shrink).mT, ascent, alpha=rate)
        hidden_ascent /= self.shrink
        if rows is None:
            self.first.baddbmm_(inputs.mT, hidden_ascent, alpha=rate)
        else:
            self.first[:, rows] += rate * hidden_ascent


EPSILON = 1e-12  # Keeps the correlation of a constant batch at 0.


def dynamic_weights(validation_r: Tensor, threshold: float) -> Tensor:
    """Zhang's Eq. 2."""
    return (validation_r / threshold).clamp(0, 1)
