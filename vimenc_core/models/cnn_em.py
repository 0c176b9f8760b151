"""CNN-EM: ridge regression on each layer of a pretrained network (Xiao et al. 2022, 2.4.2)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vimenc_core.correlation import best_candidate
from vimenc_core.errors import check_choice
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.base import to_host
from vimenc_core.models.pretrained import LayerwiseModel
from vimenc_core.progress import progress
from vimenc_core.solvers.ridge import RidgeFit, solve_ridge


@dataclass(kw_only=True, eq=False)
class CNNEM(LayerwiseModel):
    """Of the first `n_layers`, each area (or voxel) takes the one with the best cross-validated fit."""

    name = "cnn-em"
    n_layers: int = 7
    choose_per: str = "area"

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        check_choice("choose_per", self.choose_per, ("area", "voxel"))
        self.fits_ = []
        for layer in progress(self._features(images, self.n_layers), "Ridge layers"):
            features = self._send(layer)
            scaling = fit_scaling(features)
            ridge = solve_ridge(apply_scaling(features, scaling), responses)
            self.fits_.append(to_host({"scaling": scaling, "ridge": ridge._asdict()}))
        scores = np.stack([fit["ridge"]["explained"].numpy() for fit in self.fits_])
        self._choose(scores, best_candidate(scores, areas if self.choose_per == "area" else None))

    def _predict_layers(self, images: np.ndarray) -> Tensor:
        pairs = zip(map(self._send, self.fits_), self._features(images, self.n_layers), strict=True)
        return torch.stack(
            [RidgeFit(**fit["ridge"]).predict(apply_scaling(self._send(x), fit["scaling"])) for fit, x in pairs]
        )
