"""Feature maps on one grid, and Gaussian windows over it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from vimenc_core.solvers.ridge import gram_matrix, spectrum


def window_table(grids: Sequence[int], overlap: int = 1) -> Tensor:
    """Rows of (x, y, radius) as fractions of the image: for each n, windows of which n x n would tile it.

    `overlap` sets that many times as many centres along each side.
    """
    axes = {n: (torch.arange(n * overlap) + 0.5) / (n * overlap) for n in grids}
    return torch.cat([torch.cartesian_prod(axis, axis, torch.tensor([0.55 / n])) for n, axis in axes.items()])


def window_weights(table: Tensor, side: int) -> Tensor:
    """Each window's weight at each position, (n_windows, side * side), summing to 1."""
    axis = (torch.arange(side) + 0.5) / side
    x, y, radius = table.T[..., None, None]
    return (-((axis - x) ** 2 + (axis[:, None] - y) ** 2) / (2 * radius**2)).flatten(1).softmax(1)


def compress(maps: Tensor, side: int) -> Tensor:
    """The signed square root, which tames rare large activations, on at most `side` x `side` positions."""
    roots = maps.abs().sqrt_().copysign_(maps)
    return adaptive_avg_pool2d(roots, side) if maps.shape[-1] > side else roots


def fit_projection(maps: Tensor, n_channels: int | None) -> dict[str, Tensor]:
    """Standardise channels and keep at most `n_channels` principal ones, so that a layer has unit power."""
    mean = maps.mean(0)
    rows = (maps - mean).permute(1, 0, 2, 3).flatten(1)
    spread = rows.square().mean(1).sqrt()
    gain = 1 / (spread + 0.1 * spread.mean() + 1e-12) / len(rows) ** 0.5
    matrix = torch.diag(gain)
    if n_channels and len(rows) > n_channels:
        matrix = matrix @ spectrum(gram_matrix(rows * gain[:, None]))[1][:, -n_channels:]
    return {"mean": mean, "matrix": matrix}


def project(maps: Tensor, projection: dict[str, Tensor], side: int) -> Tensor:
    """(side * side, n_images, n_channels)."""
    mixed = (maps - torch.as_tensor(projection["mean"])).permute(0, 2, 3, 1) @ torch.as_tensor(projection["matrix"])
    if mixed.shape[1] != side and mixed.numel():
        mixed = interpolate(mixed.permute(0, 3, 1, 2), side, mode="bilinear").permute(0, 2, 3, 1)
    return mixed.flatten(1, 2).transpose(0, 1).reshape(side * side, len(maps), -1)
