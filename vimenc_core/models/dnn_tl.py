"""DNN-TL: two trained layers on each frozen depth of a pretrained network (Zhang et al. 2019, 2.2, 2.3)."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from vimenc_core.correlation import best_candidate, correlate, significance_threshold
from vimenc_core.digests import digest
from vimenc_core.errors import InputError
from vimenc_core.features.reuse import reuse
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.base import calibrate, shuffled_batches, to_host
from vimenc_core.models.epochs import BestEpoch
from vimenc_core.models.pretrained import LayerwiseModel
from vimenc_core.progress import progress
from vimenc_core.solvers.descent import Heads, dynamic_weights


def glorot(n_inputs: int, n_outputs: int, *seed: int) -> Tensor:
    """TensorFlow's default initial weights.

    A saved model draws its first layer again instead of storing gigabytes, and NumPy promises that
    this generator's raw bits never change.
    """
    count = n_inputs * n_outputs
    bits = np.random.PCG64(seed).random_raw(math.ceil(count / 4)).view(np.int16)[:count]
    return torch.from_numpy(bits).view(n_inputs, n_outputs) * (math.sqrt(6 / (n_inputs + n_outputs)) / 2**15)


@dataclass(kw_only=True, eq=False)
class DNNTL(LayerwiseModel):
    """DNN-TL: one two-layer network per area and depth, each kept at its best epoch on validation images.

    Parameters
    ----------
    penalty : float, default 0.003
        The weight λ of the L2 penalty in Zhang's Eq. 1.
    dynamic_loss : bool, default True
        Weight each voxel by its validation accuracy, as in Eq. 2.
    learning_rate : float, default 0.1
        The step of plain gradient descent.
    batch_size : int, default 32
        Images per step.
    patience : int, default 5
        An area stops training when none of its networks has improved for this many epochs.
    """

    name = "dnn-tl"
    penalty: float = 0.003
    dynamic_loss: bool = True
    learning_rate: float = 0.1
    batch_size: int = 32
    patience: int = 5

    def details(self) -> dict[str, Any]:
        """Adds each area's mean validation accuracy, (n_epochs, n_layers), and its last layer's shape."""
        areas = [
            {"area": n["area"], "history": n["history"], "shape": list(n["heads"]["second"].shape[1:])}
            for n in self.networks_
        ]
        return super().details() | {"networks": areas, "n_validation": self.n_validation_}

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        if not 0 <= 2 * self.learning_rate * self.penalty < 0.1:
            raise InputError(f"The penalty must be from 0 to {0.05 / self.learning_rate:g}, not {self.penalty}.")
        train, validation = self._split(images)
        self.n_validation_ = len(validation)
        layers = self._features(images)

        def prepare() -> tuple[Any, ...]:
            in_samples = max(layer.shape[1] for layer in layers) > len(train)
            bases = []
            for layer in layers:
                scaling = fit_scaling(layer[train])
                bases.append(
                    {"scaling": scaling, "samples": apply_scaling(layer[train], scaling) if in_samples else None}
                )
            start, inputs = self._inputs(layers, bases)
            return bases, (start[:, train], inputs[:, train]), (start[:, validation], inputs[:, validation])

        # Neither the area nor the loss enters here, so every variant and subject shares this work. It can take
        # gigabytes, so only the latest seed's is kept.
        recipe = digest(self._recipe, self.layers_, self.sizes.tl_hidden, self.random_state, str(self._device), images)
        latest: dict[str, Any] = reuse(dict, "dnn-tl")
        if recipe not in latest:
            latest.clear()
            latest[recipe] = prepare()
        self.bases_, train_inputs, validation_inputs = latest[recipe]
        self.networks_ = []
        scores = np.zeros((len(layers), len(areas)))
        for area in dict.fromkeys(areas.tolist()):
            voxels: np.ndarray = np.flatnonzero(areas == area)
            targets = responses[:, voxels]
            network = self._train(area, train_inputs, targets[train], validation_inputs, targets[validation])
            scores[:, voxels] = network.pop("accuracy")
            self.networks_.append({**network, "area": area, "voxels": voxels})
        self._choose(scores, best_candidate(scores))

    def _inputs(self, layers: list[Tensor], bases: list[dict[str, Any]]) -> tuple[Tensor, Tensor]:
        """What `Heads` takes: the untrained first layer's output, and inner products or features."""
        starts, inputs = [], []
        widest = max(layer.shape[1] for layer in layers)
        for depth, (layer, basis) in enumerate(zip(layers, map(self._send, bases), strict=True)):
            scaled = apply_scaling(self._send(layer), basis["scaling"])
            starts.append(scaled @ self._send(glorot(layer.shape[1], self.sizes.tl_hidden, self.random_state, depth)))
            samples = basis["samples"]
            inputs.append(pad(scaled, (0, widest - layer.shape[1])) if samples is None else scaled @ samples.T)
        return torch.stack(starts), torch.stack(inputs)

    def _train(
        self,
        area: str,
        train: tuple[Tensor, Tensor],
        targets: Tensor,
        validation: tuple[Tensor, Tensor],
        validation_targets: Tensor,
    ) -> dict[str, Any]:
        start, inputs = train
        n_layers, n_images, n_hidden = start.shape
        n_voxels = targets.shape[1]
        second = [glorot(n_hidden, n_voxels, self.random_state, depth, 1) for depth in range(n_layers)]
        heads = Heads(
            first=start.new_zeros(n_layers, inputs.shape[2], n_hidden),
            first_bias=start.new_zeros(n_layers, 1, n_hidden),
            second=self._send(torch.stack(second)),
            shrink=start.new_ones(n_layers, 1, 1),
        )
        bests = [BestEpoch[dict[str, Tensor]]() for _ in range(n_layers)]
        in_samples = self.bases_[0]["samples"] is not None
        measured = validation_targets.cpu().numpy()
        threshold = significance_threshold(len(measured))
        mu = start.new_ones(n_layers, n_voxels)
        rng = np.random.default_rng(self.random_state)

        def snapshot(depth: int) -> dict[str, Tensor]:
            return {name: value[depth].clone() for name, value in vars(heads).items()}

        def score(networks: Heads) -> tuple[Tensor, Tensor]:
            predicted = networks.predict(*validation)
            r = np.nan_to_num(correlate(predicted.cpu().numpy(), measured))
            return predicted, self._send(r.astype(np.float32))

        for _ in progress(range(self.sizes.tl_epochs), f"DNN-TL {area}"):
            batches = shuffled_batches(rng, np.arange(n_images), self.batch_size, self._device)
            heads.descend(start, inputs, targets, mu, batches, in_samples, self.learning_rate, self.penalty)
            r = score(heads)[1]
            if self.dynamic_loss:
                mu = dynamic_weights(r, threshold)
            for depth, mean in enumerate(r.mean(1).tolist()):
                bests[depth].offer(mean, partial(snapshot, depth))
            if min(best.waited for best in bests) >= self.patience:
                break
        kept = Heads(**{name: torch.stack([best.kept[name] for best in bests]) for name in vars(heads)})
        predicted, r = score(kept)
        history = np.array([best.history for best in bests], np.float32).T
        network = {"heads": vars(kept), **calibrate(predicted, r), "history": history}
        return {**to_host(network), "accuracy": r.cpu().numpy()}

    def _predict_layers(self, images: np.ndarray) -> Tensor:
        inputs = self._inputs(self._features(images), self.bases_)
        predicted = inputs[0].new_empty(len(self.layers_), len(images), len(self.means_))
        for network in map(self._send, self.networks_):
            raw = Heads(**network["heads"]).predict(*inputs)
            predicted[..., network["voxels"]] = (raw - network["centre"]) * network["gain"]
        return predicted
