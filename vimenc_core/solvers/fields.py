"""Finding each voxel's receptive field among many Gaussian windows."""

import torch
from torch import Tensor

from vimenc_core.devices import block_size, for_linalg


def locate_fields(pooled: Tensor, responses: Tensor, table: Tensor) -> Tensor:
    """The mean of the rows of `table`, weighted per voxel by the likelihood of a least-squares fit.

    `pooled` is (n_windows, n_images, n_channels), with far fewer channels than images. Returns
    (n_voxels, n_columns).
    """
    n_images = len(responses)
    bases = torch.linalg.qr(for_linalg(pooled - pooled.mean(1, keepdim=True))).Q.to(responses)
    rows = bases.mT.flatten(0, 1)
    fields = []
    for targets in responses.split(block_size(4 * len(rows), responses.device), dim=1):
        targets = torch.nn.functional.normalize(targets - targets.mean(0), dim=0)
        explained = (rows @ targets).square_().unflatten(0, (len(bases), -1)).sum(1)
        fields.append((-n_images / 2 * (1 - explained).clamp_min(1e-6).log()).softmax(0).T @ table)
    return torch.cat(fields)
