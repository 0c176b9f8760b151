"""The feature-weighted receptive field (St-Yves and Naselaris 2018, doi:10.1016/j.neuroimage.2017.06.035)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.windowed import WindowedModel
from vimenc_core.progress import progress
from vimenc_core.solvers.ridge import solve_ridge


@dataclass(kw_only=True, eq=False)
class FWRF(WindowedModel):
    """Ridge on every feature map pooled under one window: the one that cross-validates best for the voxel."""

    name = "fwrf"

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        pooled = self._pool(self._fit_grids(images, n_channels=None))
        best = responses.new_full(responses.shape[1:], -torch.inf)
        self.windows_ = torch.zeros_like(best, dtype=torch.int64)
        self.weights_, self.offsets_ = responses.new_zeros(pooled.shape[2], len(best)), torch.zeros_like(best)
        for window, features in enumerate(progress(pooled, "fwRF windows")):
            scaling = fit_scaling(features := self._send(features))
            ridge = solve_ridge(apply_scaling(features, scaling), responses)
            better = ridge.explained > best
            weights = ridge.basis @ ridge.weights[:, better]
            weights = (weights if ridge.samples is None else ridge.samples.T @ weights) * scaling["gain"][:, None]
            self.weights_[:, better], self.offsets_[better] = weights, -scaling["mean"] @ weights
            best[better], self.windows_[better] = ridge.explained[better], window
        self.fields_ = self._table[self.windows_.cpu()]

    def _pool(self, grids: dict[str, Tensor]) -> Tensor:
        """(n_windows, n_images, n_channels)."""
        return torch.cat([torch.tensordot(self._windows.cpu(), grid, dims=1) for grid in grids.values()], dim=2)

    def _predict(self, images: np.ndarray) -> Tensor:
        windows, weights, offsets = map(self._send, (self.windows_, self.weights_, self.offsets_))
        predicted = offsets.repeat(len(images), 1)
        for window, features in enumerate(self._pool(self._grids(images))):
            predicted[:, windows == window] += self._send(features) @ weights[:, windows == window]
        return predicted
