"""The feature-weighted receptive field (St-Yves and Naselaris 2018, doi:10.1016/j.neuroimage.2017.06.035)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vimenc_core.features.backbone import PLAIN
from vimenc_core.features.scaling import standardise
from vimenc_core.features.windows import window_table, window_weights
from vimenc_core.models.base import to_host
from vimenc_core.models.module import place
from vimenc_core.models.windowed import Grids, WindowedModel, early_and_deep
from vimenc_core.progress import progress
from vimenc_core.solvers.ridge import solve_ridge


@dataclass(kw_only=True, eq=False)
class FWRF(WindowedModel):
    """fwRF: ridge on every feature map pooled under one window, the one that cross-validates best for the voxel.

    Parameters
    ----------
    backbone : str or torch.nn.Module, default "alexnet"
        The pretrained network, whose maps join those of a Gabor pyramid.
    layers : sequence of str, optional
        The layers to use, by name. By default, all that have positions.

    Attributes
    ----------
    fields_ : array, (n_usable_voxels, 3)
        Each window's x and y, from the top left, and its radius (one SD), in image widths.
    weights_ : array, (n_channels, n_usable_voxels)
        The weights of the pooled maps.
    """

    name = "fwrf"

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        table, side = window_table(self.sizes.window_grids), self.sizes.window_side
        pooled = _pool(self._fit_grids(images, [PLAIN], early_and_deep(side)), window_weights(table, side))
        best = responses.new_full(responses.shape[1:], -torch.inf)
        windows, offsets = torch.zeros_like(best, dtype=torch.int64), torch.zeros_like(best)
        chosen = responses.new_zeros(pooled.shape[2], len(best))
        for window, features in enumerate(progress(pooled, "fwRF windows")):
            scaled, scaling = standardise(self._send(features))
            ridge = solve_ridge(scaled, responses, centred=True)
            better = ridge.explained > best
            weights = ridge.basis @ ridge.weights[:, better]
            weights = (weights if ridge.samples is None else ridge.samples.T @ weights) * scaling["gain"][:, None]
            chosen[:, better], offsets[better] = weights, -scaling["mean"] @ weights
            best[better], windows[better] = ridge.explained[better], window
        self.windows_, self.weights_, self.offsets_ = map(to_host, (windows, chosen, offsets))
        self.fields_ = table[self.windows_]

    def _readout(self, voxels: np.ndarray | None = None) -> dict[str, Any]:
        own: Any = slice(None) if voxels is None else voxels
        used, choice = np.unique(np.asarray(self.windows_[own]), return_inverse=True)
        windows = window_weights(window_table(self.sizes.window_grids)[used.tolist()], self.sizes.window_side)
        return {"windows": windows, "choice": choice, "weights": self.weights_[:, own], "offsets": self.offsets_[own]}

    @staticmethod
    def _respond(grids: Grids, readout: dict[str, Any], device: torch.device) -> Tensor:
        pooled, readout = _pool(grids, readout["windows"]), place(readout, device)
        predicted = readout["offsets"].repeat(pooled.shape[1], 1)
        for window, features in enumerate(pooled):
            own = readout["choice"] == window
            predicted[:, own] += features.to(device) @ readout["weights"][:, own]
        return predicted


def _pool(grids: Grids, windows: Tensor) -> Tensor:
    """(n_windows, n_images, n_channels)."""
    return torch.cat([torch.tensordot(windows, grid, dims=1) for grid in grids.values()], dim=2)
