"""DNN-linear: sparse regression on each layer of a pretrained network (Zhang et al. 2019, 2.4)."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vimenc_core.correlation import best_candidate, correlate
from vimenc_core.models.pretrained import LayerwiseModel
from vimenc_core.profiles import sparsity_for
from vimenc_core.progress import progress
from vimenc_core.solvers.romp import SparseFit, solve_romp


@dataclass(kw_only=True, eq=False)
class DNNLinear(LayerwiseModel):
    """Layers are scored on a validation split, then refitted on all the training images."""

    name = "dnn-linear"
    stop_factor: float = 2

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        train, validation = self._split(images)
        sparsity = sparsity_for(len(images), self.sizes.sparsity)
        self.fits_, scores = [], []
        for layer in progress(self._features(images), "DNN-linear layers"):
            features = self._send(layer)
            trial = solve_romp(features[train], responses[train], sparsity, self.stop_factor)
            predicted = trial.predict(features[validation])
            scores.append(correlate(predicted.cpu().numpy(), responses[validation].cpu().numpy()))
            self.fits_.append(solve_romp(features, responses, sparsity, self.stop_factor)._asdict())
        self._choose(np.stack(scores), best_candidate(np.stack(scores)))

    def _predict_layers(self, images: np.ndarray) -> Tensor:
        pairs = zip(self.fits_, self._features(images), strict=True)
        return torch.stack([SparseFit(**self._send(fit)).predict(self._send(layer)) for fit, layer in pairs])
