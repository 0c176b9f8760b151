"""The one training loop of GaborNet-VE and the hierarchical readouts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import normalize

from vimenc_core.correlation import correlate
from vimenc_core.errors import InputError
from vimenc_core.models.base import EncodingModel, calibrate, shuffled_batches
from vimenc_core.progress import progress

_FIRST_OUTPUT_SD = 0.02


def cubed_correlation_loss(predicted: Tensor, measured: Tensor) -> Tensor:
    """Minus the mean of r cubed, which lets well-predicted voxels lead (Qiao et al., arXiv:1907.11885)."""
    r = (normalize(predicted - predicted.mean(0), dim=0) * normalize(measured - measured.mean(0), dim=0)).sum(0)
    return -(r**3).mean()


@dataclass(kw_only=True, eq=False)
class NetworkModel(EncodingModel):
    """One network per area, trained by Adam. Each keeps its best epoch on a validation split.

    `networks_` lists them, with their `history` of mean validation accuracy. `noise` is the SD of the
    Gaussian noise that training adds to the predictions.
    """

    batch_size: int = 64
    noise: float = 1
    weight_decay: float = 1e-6

    def fit(
        self,
        images: ArrayLike,
        responses: ArrayLike,
        areas: ArrayLike | None = None,
        watch: Callable[[Self], None] | None = None,
    ) -> Self:
        """Fit. After each epoch `watch` is shown the model as it stands, and can ask it for predictions."""
        self._watch: Callable[[Any], None] | None = watch
        self.networks_: list[dict[str, Any]] = []
        try:
            return super().fit(images, responses, areas)
        finally:
            self._watch = None

    @property
    def validation_accuracy(self) -> np.ndarray:
        """Each voxel's correlation on the validation images."""
        accuracy = np.full(len(self.means_), np.nan)
        for network in self.networks_:
            accuracy[network["voxels"]] = network["accuracy"]
        return self._in_place(accuracy)

    def details(self) -> dict[str, Any]:
        """The last network's training curve, and the shapes of its dense layers."""
        network = self.networks_[-1]
        return {
            "history": network["history"],
            "epoch": network["epoch"],
            "dense": [list(weight.shape) for weight in network["weights"].values() if weight.ndim == 2],
            "validation_accuracy": self.validation_accuracy,
        }

    def _inputs(self, images: np.ndarray) -> Tensor:
        raise NotImplementedError

    def _build(self, inputs: Tensor, n_voxels: int) -> nn.Module:
        raise NotImplementedError

    def _hidden_width(self, n_voxels: int) -> int:
        """As wide as the target area, as in the paper; but a few units could all fall silent."""
        return max(16, min(n_voxels, self.sizes.net_hidden or n_voxels))

    def _learn(self, images: np.ndarray, responses: Tensor, groups: dict[str, np.ndarray], epochs: int) -> None:
        """Train a network for each named group of voxels."""
        inputs, split = self._inputs(images), self._split(images)
        self.n_validation_ = len(split[1])
        for area, voxels in groups.items():
            history: list[float] = []
            entry: dict[str, Any] = {"area": area, "voxels": voxels, "history": history}
            self.networks_.append(entry)
            best: dict[str, Any] = {}
            training = self._train(inputs, responses[:, voxels], *split)
            for epoch in progress(range(epochs), f"{self.name} {area}"):
                entry.update(next(training), epoch=epoch)
                history.append(float(np.mean(entry["accuracy"])))
                if np.argmax(history) == epoch:
                    weights = {name: value.to("cpu", copy=True) for name, value in entry["weights"].items()}
                    best = entry | {"weights": weights}
                if self._watch:
                    self._watch(self)
            entry.update(best)

    def _train(
        self, inputs: Tensor, targets: Tensor, train: np.ndarray, validation: np.ndarray
    ) -> Iterator[dict[str, Any]]:
        """Yield the live weights after each epoch, with how they do on the validation images."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.random_state))
            network = self._build(inputs[train], targets.shape[1]).to(self._device)
        optimiser = torch.optim.Adam(
            network.parameters(), self.sizes.net_rate, weight_decay=self.weight_decay, fused=True
        )
        rng = np.random.default_rng(self.random_state)
        generator = torch.Generator(self._device).manual_seed(int(self.random_state))
        # A narrow network's first outputs are tiny. The noise would drown its gradients and weight decay would
        # take it to zero, so it gets no more noise, relative to them, than a network of the paper's width.
        with torch.no_grad():
            first_outputs = network(inputs[train[: self.batch_size]]).std(0).mean()
            spread = self.noise * (first_outputs / _FIRST_OUTPUT_SD).clamp_max(1)
        while True:
            for rows in shuffled_batches(rng, train, self.batch_size, self._device):
                predicted = network(inputs[rows])
                noise = torch.randn(predicted.shape, generator=generator, device=self._device)
                cubed_correlation_loss(predicted + spread * noise, targets[rows]).backward()
                optimiser.step()
                optimiser.zero_grad()
            with torch.no_grad():
                predicted = network(inputs[validation])
            if not predicted.isfinite().all():
                raise InputError(f"Training of {self.name} diverged. Try another random_state.")
            r = correlate(predicted.cpu().numpy(), targets[validation].cpu().numpy())
            accuracy = np.nan_to_num(r).astype(np.float32)
            yield {"weights": network.state_dict(), "accuracy": accuracy, **calibrate(predicted, self._send(accuracy))}

    def _restore(self, network: dict[str, Any], inputs: Tensor) -> nn.Module:
        with torch.device("meta"):  # Shapes alone: initial weights would be drawn only to be replaced.
            module = self._build(inputs, len(network["voxels"]))
        module.load_state_dict(self._send(network["weights"]), assign=True)
        return module

    def _predict(self, images: np.ndarray) -> Tensor:
        inputs = self._inputs(images)
        predicted = inputs.new_full((len(images), len(self.means_)), torch.nan)
        for network in self.networks_:
            raw = self._restore(network, inputs)(inputs)
            predicted[:, network["voxels"]] = (raw - self._send(network["centre"])) * self._send(network["gain"])
        return predicted
