"""The two ends of a fit: taming wild responses before it, and bending its predictions after it."""

import torch
from torch import Tensor

from vimenc_core.devices import block_size

_PENALTY = 20  # In units of one z-scored response: a prior SD of about 0.2 on the weight.


def response_bounds(responses: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest and the highest value to believe of each voxel in (n_images, n_voxels).

    They lie half of the range of the central 98% beyond its ends, which is 4.7 SD for normal responses. Quartiles
    would not do, since they would cut off the few images that a selective neuron fires to.
    """
    count, blocks = 2 + len(responses) // 100, responses.split(block_size(16 * len(responses), responses.device), 1)
    low, high = (torch.cat([b.topk(count, 0, largest).values[-1] for b in blocks]) for largest in (False, True))
    margin = torch.where(high > low, (high - low) / 2, torch.inf)
    return low - margin, high + margin


def solve_bend(left_out: Tensor, responses: Tensor) -> Tensor:
    """Fit each voxel's output non-linearity to the errors of its leave-one-out predictions, (n_images, n_voxels).

    A firing rate levels off towards zero and a BOLD response saturates, so the curve may bend either way. It always
    rises. Returns what `bend` takes: the width of the knee, the curve's mean and its weight, (3, n_voxels).
    """
    step = block_size(16 * len(responses), responses.device)
    return torch.cat(list(map(_solve_bend, left_out.split(step, 1), responses.split(step, 1), strict=True)), dim=1)


def _solve_bend(left_out: Tensor, responses: Tensor) -> Tensor:
    width = left_out.std(0).clamp_min(1e-6)
    curve = torch.hypot(left_out, width)
    mean = curve.mean(0)
    curve -= mean
    errors = torch.einsum("iv,iv->v", curve, responses - left_out)
    weight = errors / (curve.square_().sum(0) + _PENALTY)
    return torch.stack([width, mean, weight.clamp(-0.9, 0.9)])


def bend(predicted: Tensor, shape: Tensor) -> Tensor:
    """Apply `solve_bend`'s curves to (n_images, n_voxels)."""
    width, mean, weight = shape
    return predicted + weight * (torch.hypot(predicted, width) - mean)
