"""Gradient descent on Zhang's Eq. 1 for a stack of two-layer networks, without the first layer's weights.

Each gradient of the first layer is a sum of training inputs, and the penalty only shrinks it. So after
any number of steps it equals `shrink * (W0 + X.T @ A)`, and the hidden units' input is
`shrink * (X @ W0 + K @ A)` with `K = X @ X.T`. Training `A` is the same descent at a cost that does not
depend on the number of features.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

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

    def descend(
        self,
        start: Tensor,
        inputs: Tensor,
        responses: Tensor,
        voxel_weights: Tensor,
        batches: Iterable[Tensor],
        in_samples: bool,
        rate: float,
        penalty: float,
    ) -> None:
        """Take one step for each batch of rows. `in_samples` says that `inputs` is `K` and not `X`.

        `responses` is (n_images, n_voxels), and `voxel_weights`, Eq. 1's mu, is (n_networks, n_voxels).
        """
        # A voxel of weight 0 has no gradient, and Eq. 2 gives that weight to nearly half of them.
        weights, voxels = voxel_weights.topk(int((voxel_weights > 0).sum(1).max()), dim=1)
        places = voxels[:, None].expand(-1, self.second.shape[1], -1)
        part = replace(self, second=self.second.gather(2, places))
        for rows in batches:
            batch = inputs.index_select(1, rows)
            targets = responses[rows][None].take_along_dim(voxels[:, None], dim=2)
            ascent = part._step(start.index_select(1, rows), batch, targets, weights[:, None], rate, penalty)
            if in_samples:
                self.first.index_add_(1, rows, ascent, alpha=rate)
            else:
                self.first.baddbmm_(batch.mT, ascent, alpha=rate)
        self.second.scatter_(2, places, part.second)

    def _step(
        self, start: Tensor, inputs: Tensor, responses: Tensor, voxel_weights: Tensor, rate: float, penalty: float
    ) -> Tensor:
        """Update all but `first`, and return the direction in which its output should move."""
        hidden = self.hidden(start, inputs)
        centred = hidden - hidden.mean(1, keepdim=True)
        predicted = (centred * self.shrink) @ self.second
        targets = responses - responses.mean(1, keepdim=True)
        targets *= targets.square().sum(1, keepdim=True).add_(EPSILON).rsqrt_()
        gain = predicted.square().sum(1, keepdim=True).add_(EPSILON).rsqrt_()
        predicted *= gain
        r = (predicted * targets).sum(1, keepdim=True)
        # The direction in which each prediction raises mu times its voxel's correlation.
        ascent = torch.addcmul(targets, predicted, r, value=-1).mul_(gain * voxel_weights)
        hidden_ascent = (ascent @ self.second.mT).mul_(self.shrink).mul_(hidden.sign_())

        self.shrink *= 1 - 2 * rate * penalty
        self.first_bias.add_(hidden_ascent.sum(1, keepdim=True), alpha=rate)
        self.second.baddbmm_((centred / self.shrink).mT, ascent, alpha=rate)
        return hidden_ascent.div_(self.shrink)


EPSILON = 1e-12  # Keeps the correlation of a constant batch at 0.


def dynamic_weights(validation_r: Tensor, threshold: float) -> Tensor:
    """Zhang's Eq. 2."""
    return (validation_r / threshold).clamp(0, 1)
