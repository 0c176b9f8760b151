"""Gradient descent on Zhang's Eq. 1 for a stack of two-layer networks, without the first layer's weights.

Each gradient of the first layer is a sum of training inputs, and the penalty only shrinks it. So after
any number of steps it equals `shrink * (W0 + X.T @ A)`, and the hidden units' input is
`shrink * (X @ W0 + K @ A)` with `K = X @ X.T`. Training `A` is the same descent at a cost that does not
depend on the number of features.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

EPSILON = 1e-12  # Keeps the correlation of a constant batch at 0.
_BATCHES_AT_ONCE = 6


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
        batches: list[Tensor],
        in_samples: bool,
        rate: float,
        penalty: float,
    ) -> None:
        """Take one step for each batch of rows. `in_samples` says that `inputs` is `K` and not `X`.

        `responses` is (n_images, n_voxels), and `voxel_weights`, Eq. 1's mu, is (n_networks, n_voxels).
        """
        # On a CPU, about one network per thread goes through all the batches while its weights are in the cache.
        size = max(2, torch.get_num_threads()) if start.is_cpu else len(start)
        for group in _slices(len(start), size):
            heads = Heads(**{name: value[group] for name, value in vars(self).items()})
            # A voxel of weight 0 has no gradient, and Eq. 2 gives that weight to nearly half of them.
            mu, voxels = voxel_weights[group, None].topk(int((voxel_weights[group] > 0).sum(1).max()))
            places = voxels.expand(-1, heads.second.shape[1], -1)
            second = heads.second.gather(2, places)
            # A few batches make a small problem of the same kind, with its own A and K. So the large A is
            # read and written once for all of them.
            for span in _slices(len(batches), _BATCHES_AT_ONCE):
                rows, sizes = torch.cat(batches[span]), [len(batch) for batch in batches[span]]
                block = inputs[group].index_select(1, rows)
                reached = start[group].index_select(1, rows).baddbmm_(block, heads.first)
                gram = block.index_select(2, rows) if in_samples else block @ block.mT
                targets = responses[rows].expand(len(mu), -1, -1).gather(2, voxels.expand(-1, len(rows), -1))
                small = replace(heads, first=torch.zeros_like(reached), second=second)
                by_batch = (part.split(sizes, dim=1) for part in (small.first, reached, gram, targets))
                for change, own_start, own_gram, own_targets in zip(*by_batch, strict=True):
                    change.add_(small._step(own_start, own_gram, own_targets, mu, rate, penalty), alpha=rate)
                if in_samples:
                    heads.first.index_add_(1, rows, small.first)
                else:
                    heads.first.baddbmm_(block.mT, small.first)
            heads.second.scatter_(2, places, second)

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


def _slices(count: int, size: int) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]


def dynamic_weights(validation_r: Tensor, threshold: float) -> Tensor:
    """Zhang's Eq. 2."""
    return (validation_r / threshold).clamp(0, 1)
