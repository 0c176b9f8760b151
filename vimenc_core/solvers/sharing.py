"""Letting each voxel borrow from the voxels that are tuned like it."""

import torch
from torch import Tensor

from vimenc_core.devices import block_size, for_linalg
from vimenc_core.solvers.romp import SparseFit

_PENALTY = 30  # In units of one z-scored response.


def solve_sharing(left_out: Tensor, responses: Tensor, n_neighbours: int) -> SparseFit:
    """Regress each voxel on the leave-one-out predictions, (n_images, n_voxels), of its likest voxels.

    Only a few are used. Each leave-one-out prediction holds a trace of the response that it left out,
    and a regression on thousands of voxels with shared noise would find it.
    """
    rows = (left_out - left_out.mean(0)).T.contiguous()
    # Between a correlation and a covariance, so that well-predicted voxels are preferred as neighbours.
    keys = rows / rows.norm(dim=1, keepdim=True).clamp_min(1e-12).sqrt()
    k = min(n_neighbours, len(rows))
    block = block_size(4 * (len(rows) + k * len(left_out)), rows.device)
    supports, weights = [], []
    for queries, targets in zip(rows.split(block), responses.T.split(block), strict=True):
        supports.append((queries @ keys.T).topk(k, dim=1).indices)
        chosen = rows[supports[-1]]
        gram = chosen @ chosen.mT + _PENALTY * torch.eye(k, device=rows.device)
        weights.append(torch.linalg.solve(for_linalg(gram), for_linalg(chosen @ targets[..., None]))[..., 0].to(rows))
    return SparseFit(torch.cat(supports), torch.cat(weights), responses.mean(0))
