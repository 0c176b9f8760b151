"""Models on the layers of a frozen network."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from vimenc_core.errors import InputError
from vimenc_core.features.backbone import Backbone
from vimenc_core.features.reuse import reuse
from vimenc_core.features.weights import split_backbone
from vimenc_core.models.base import EncodingModel

_OWN_MODULE = "<a module of the user's>"
_PROBE = (np.arange(32 * 32).reshape(1, 32, 32) ** 2 % 251).astype(np.uint8)


@dataclass(kw_only=True, eq=False)
class PretrainedModel(EncodingModel):
    """`backbone` is a timm or torchvision name, several joined by `+`, `NAME:FILE` for saved weights, or a module."""

    backbone: str | nn.Module = "alexnet"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.backbone == _OWN_MODULE:
            raise InputError("This model was fitted on your own module: use load_model(path, backbone=module).")

    def state(self) -> dict[str, Any]:
        state = super().state()
        if isinstance(self.backbone, nn.Module):
            state["parameters"]["backbone"] = _OWN_MODULE
        return state

    @property
    def _recipe(self) -> list[Any]:
        """All that the features depend on, besides the images."""
        backbone = self.backbone if isinstance(self.backbone, str) else id(self.backbone)
        return [backbone, self.sizes.backbone_pixels, self.sizes.max_features]

    @cached_property
    def _networks(self) -> list[Backbone]:
        joined = isinstance(self.backbone, str) and split_backbone(self.backbone)[1] is None
        parts = str(self.backbone).split("+") if joined else [self.backbone]
        networks = reuse(lambda: [Backbone(part, *self._recipe[1:]) for part in parts], "backbone", self._recipe)
        # Other weights would give wrong predictions without any error, so a fit keeps one image's features.
        layers = [maps for network in networks for maps in network.maps(_PROBE, torch.device("cpu")).values()]
        probe = torch.cat([maps.mean((0, 2, 3)) for maps in layers])
        fitted = torch.as_tensor(vars(self).setdefault("probe_", probe))
        if fitted.shape != probe.shape or (fitted - probe).norm() > 1e-3 * fitted.norm():
            raise InputError("The backbone's weights are not those this model was fitted on.")
        return networks

    def _maps_by_network(self, images: np.ndarray) -> list[dict[str, Tensor]]:
        networks = self._networks
        return reuse(lambda: [network.maps(images, self._device) for network in networks], self._recipe, images)


@dataclass(kw_only=True, eq=False)
class LayerwiseModel(PretrainedModel):
    """One candidate model per layer. Each voxel uses the layer in `best_layers_`, chosen on training images.

    `layers_` names the candidates, and `layer_scores_` (n_layers, n_voxels) holds what they scored.
    """

    def predict_candidates(self, images: ArrayLike) -> np.ndarray:
        """Every layer's predictions, (n_layers, n_images, n_voxels)."""
        return self._in_user_units(self._predict_layers, images)

    def details(self) -> dict[str, Any]:
        return {"layers": self.layers_, "layer_scores": self.layer_scores_, "best_layers": self.best_layers_}

    def _predict_layers(self, images: np.ndarray) -> Tensor:
        raise NotImplementedError

    def _predict(self, images: np.ndarray) -> Tensor:
        choice = self._send(self.best_layers_[self.usable_])
        return self._predict_layers(images).take_along_dim(choice[None, None], dim=0)[0]

    def _features(self, images: np.ndarray, n_layers: int | None = None) -> list[Tensor]:
        """Each layer's (n_images, n_features), in main memory."""
        layers = [pair for maps in self._maps_by_network(images) for pair in list(maps.items())[:n_layers]]
        self.layers_ = [name for name, _ in layers]
        return [maps.flatten(1) for _, maps in layers]

    def _choose(self, scores: np.ndarray, choice: np.ndarray) -> None:
        self.layer_scores_ = self._in_place(scores)
        self.best_layers_ = np.nan_to_num(self._in_place(choice)).astype(np.int64)
