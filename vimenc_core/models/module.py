"""A fitted model as a differentiable torch module."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from vimenc_core.errors import InputError
from vimenc_core.features.backbone import Backbone

Respond = Callable[[Tensor, Backbone, Any], Tensor]


class ResponseModule(nn.Module):
    """From images (n, 1 or 3, height, width), as floats from 0 to 1, to responses (n, n_voxels).

    `respond(images, backbone, state)` gives z-scores of the `usable` voxels; the others answer NaN. The module
    holds its own copy of the backbone, and the arrays in `state` as buffers, so that `to` moves them all.
    """

    def __init__(
        self,
        respond: Respond,
        backbone: Backbone,
        state: Any,
        usable: np.ndarray,
        means: np.ndarray,
        scales: np.ndarray,
    ) -> None:
        super().__init__()
        self.respond, self.n_voxels = respond, len(usable)
        self.backbone, self.fitted = copy.deepcopy(backbone), nn.Module()
        units = {"columns": np.flatnonzero(usable), "means": means.astype("f4"), "scales": scales.astype("f4")}
        self.layout = _replace_leaves([state, units], np.ndarray | Tensor, self._register)
        self.eval()

    def forward(self, images: Tensor) -> Tensor:
        """The responses, in the units of those fitted."""
        if images.ndim != 4 or images.shape[1] not in (1, 3) or not images.is_floating_point():
            found = f"{images.dtype} of shape {tuple(images.shape)}"
            raise InputError(f"Images must be floats of shape (n, 1 or 3, height, width), not {found}.")
        state, units = _replace_leaves(self.layout, _BufferName, self.fitted.get_buffer)
        responses = self.respond(images, self.backbone, state) * units["scales"] + units["means"]
        return responses.new_full((len(images), self.n_voxels), torch.nan).index_copy(1, units["columns"], responses)

    def _register(self, array: np.ndarray | Tensor) -> _BufferName:
        name = _BufferName(len(self.fitted._buffers))
        self.fitted.register_buffer(name, torch.as_tensor(array))
        return name


class _BufferName(str):
    """Stands for a buffer, which `to` may replace, in the nested state."""


def place(tree: Any, device: torch.device | str) -> Any:
    """Arrays, however nested in dicts and lists, as tensors on a device."""
    return _replace_leaves(tree, np.ndarray | Tensor, lambda array: torch.as_tensor(array, device=device))


def _replace_leaves(tree: Any, kind: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(tree, dict):
        return {key: _replace_leaves(value, kind, change) for key, value in tree.items()}
    if isinstance(tree, list):
        return [_replace_leaves(value, kind, change) for value in tree]
    return change(tree) if isinstance(tree, kind) else tree
