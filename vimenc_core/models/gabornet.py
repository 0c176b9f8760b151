"""GaborNet-VE: a small convolutional network trained on the responses (Xiao et al. 2022, 2.3.1, 2.4.1)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vimenc_core.errors import check_choice
from vimenc_core.features.resize import to_grey
from vimenc_core.models.layers import Core, readout
from vimenc_core.models.training import NetworkModel


@dataclass(kw_only=True, eq=False)
class GaborNet(NetworkModel):
    """`head` is `dense` for the source model and `two-layer` for the control. `joint` trains all areas as one."""

    name = "gabornet"
    head: str = "dense"
    joint: bool = False

    @torch.no_grad()
    def core_features(self, images: np.ndarray) -> Tensor:
        """The last convolution's output, (n_images, n_features), for every area's network side by side."""
        inputs = self._inputs(images)
        modules: list[Any] = [self._restore(network, inputs) for network in self.networks_]
        return torch.cat([module[0](inputs) for module in modules], dim=1)

    @torch.no_grad()
    def details(self) -> dict[str, Any]:
        """Adds the Gabor kernels before and after training, and the shape of each convolution's output."""
        maps = self._inputs(np.zeros((1, 8, 8), np.uint8))[:, None]
        network: Any = self._restore(self.networks_[-1], maps)
        core, shapes = network[0], [list(maps.shape[1:])]
        for layer in core.children():
            maps = layer(maps)
            shapes.append(list(maps.shape[1:]))
        kernels = {"initial": self.initial_kernels_, "trained": core.gabor.kernels().cpu().numpy()}
        return super().details() | {"kernels": kernels, "maps": shapes}

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        check_choice("head", self.head, ("dense", "two-layer"))
        labels = np.full(len(areas), "all areas") if self.joint else areas
        groups = {area: np.flatnonzero(labels == area) for area in dict.fromkeys(labels.tolist())}
        self._learn(images, responses, groups, self.sizes.source_epochs)

    def _inputs(self, images: np.ndarray) -> Tensor:
        return to_grey(images, self.sizes.net_pixels, self._device)

    def _build(self, inputs: Tensor, n_voxels: int) -> nn.Module:
        core = Core(self.sizes.net_channels, float(inputs.std()))
        if not core.contrast.is_meta:
            self.initial_kernels_ = core.gabor.kernels().detach().numpy()
        hidden = self._hidden_width(n_voxels) if self.head == "two-layer" else None
        return nn.Sequential(core, readout(core.n_features(self.sizes.net_pixels), n_voxels, hidden))
