"""Models that look at Gabor and network features through Gaussian windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vimenc_core.features.gabor import gabor_maps
from vimenc_core.features.windows import compress, fit_projection, project, window_table, window_weights
from vimenc_core.models.pretrained import PretrainedModel


@dataclass(kw_only=True, eq=False)
class WindowedModel(PretrainedModel):
    """`fields_` has each usable voxel's receptive field: x, y (from the top left) and radius, in image widths."""

    def details(self) -> dict[str, Any]:
        return dict(zip(("x", "y", "radius"), self._in_place(self.fields_.T), strict=True))

    @property
    def _table(self) -> Tensor:
        return window_table(self.sizes.window_grids)

    @property
    def _windows(self) -> Tensor:
        return self._send(window_weights(self._table, self.sizes.window_side))

    def _fit_grids(self, images: np.ndarray, n_channels: int | None) -> dict[str, Tensor]:
        groups = self._compressed(images)
        self.fields_: Any = None
        self.projections_ = {name: [fit_projection(m, n_channels) for m in maps] for name, maps in groups.items()}
        return self._project(groups)

    def _grids(self, images: np.ndarray) -> dict[str, Tensor]:
        """The `early` and the `deep` features, each (n_positions, n_images, n_channels), in main memory."""
        return self._project(self._compressed(images))

    def _project(self, groups: dict[str, list[Tensor]]) -> dict[str, Tensor]:
        side = self.sizes.window_side
        return {
            name: torch.cat([project(*pair, side) for pair in zip(maps, self.projections_[name], strict=True)], dim=2)
            for name, maps in groups.items()
        }

    def _compressed(self, images: np.ndarray) -> dict[str, list[Tensor]]:
        # Wavelets of one and two cycles span the image, so a window could not place them.
        early = [maps.cpu() for maps in gabor_maps(images, self.sizes.pyramid_levels, self._device)[2:]]
        deep = []
        for layers in self._maps_by_network(images):
            spatial = [maps for maps in layers.values() if maps.shape[-1] > 1] or list(layers.values())
            early += spatial[:2]
            deep += spatial[2:] or spatial
        groups = {"early": early, "deep": deep}
        return {name: [compress(maps, self.sizes.window_side) for maps in group] for name, group in groups.items()}
