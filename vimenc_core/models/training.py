"""The one training loop of GaborNet-VE and the hierarchical readouts."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from vimenc_core.correlation import correlate, top_mean
from vimenc_core.devices import has_bfloat16
from vimenc_core.errors import InputError, check_choice
from vimenc_core.models.base import EncodingModel, calibrate, shuffled_batches, to_host
from vimenc_core.models.epochs import BestEpoch
from vimenc_core.models.layers import Network, Readout
from vimenc_core.models.trainer import Trainer
from vimenc_core.progress import progress

# Where format 1, whose networks were plain sequences of layers, kept each weight.
_FORMAT_1_NAMES = {"0.weight": "first.weight", "1.bias": "bias", "3.weight": "second.weight"}


class Watcher(Protocol):
    """Follows a training run from outside, and so can hold responses that the model must not see."""

    images: np.ndarray

    def __call__(self, predicted: np.ndarray, model: NetworkModel) -> None:
        """Receives, after each epoch, the predictions for `images` and the model as it stands."""


@dataclass(kw_only=True, eq=False)
class NetworkModel(EncodingModel):
    """One network per area, trained by Adam. Each keeps the epoch with the best Top-300 accuracy on a validation split.

    Parameters
    ----------
    squared : str, default "first"
        Which of a two-layer head's layers multiply by the square of their parameter: `first`, `second`, `both` or
        `neither`. A one-layer head always does.
    input_scale : str, default "unit"
        `unit` centres a two-layer head's inputs and brings them to about unit length. `raw` leaves them alone.
    start : float, default 0.1
        The dense layers' parameters start uniform between `-start` and `start`.
    noise : float, optional
        The SD of the Gaussian noise that training adds to the predictions. By default 0.1 for a two-layer head, and
        1 for a one-layer head.
    weight_decay : float, default 1e-6
        Adam's L2 penalty.
    batch_size : int, default 64
        Images per step.
    hold_out : bool, default True
        If False, train on the validation images too, and keep the last epoch.
    bfloat16 : bool, default True
        Do training's large products in bfloat16 if the device has instructions for it.
    """

    squared: str = "first"
    input_scale: str = "unit"
    start: float = 0.1
    noise: float | None = None
    weight_decay: float = 1e-6
    batch_size: int = 64
    hold_out: bool = True
    bfloat16: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("value of squared", self.squared, ("first", "second", "both", "neither"))
        check_choice("input_scale", self.input_scale, ("unit", "raw"))
        if not self.start > 0:
            raise InputError(f"start must be above 0, not {self.start!r}.")

    def fit(
        self,
        images: ArrayLike,
        responses: ArrayLike,
        areas: ArrayLike | None = None,
        voxels: ArrayLike | None = None,
        watch: Watcher | None = None,
    ) -> Self:
        """Fit, as any model does. `watch` is called after each epoch."""
        return self._fit_with(partial(type(self)._fit, watch=watch), images, responses, areas, voxels)

    @property
    def validation_accuracy(self) -> np.ndarray:
        """Each voxel's correlation on the validation images."""
        accuracy = np.full(len(self.means_), np.nan)
        for network in self.networks_:
            accuracy[network["voxels"]] = network["accuracy"]
        return self._in_place(accuracy)

    def network(self, number: int = -1) -> Network:
        """One area's fitted network, as a torch module; by default the last area's."""
        entry = self.networks_[number]
        with torch.device("meta"):  # Shapes alone: initial weights would be drawn only to be replaced.
            module = self._build(len(entry["weights"]["readout.first.weight"]), len(entry["voxels"]))
        module.load_state_dict(self._send(entry["weights"]), assign=True)
        return module.eval().requires_grad_(False)

    def details(self) -> dict[str, Any]:
        """The last network's training curve, the shapes of its dense layers, and how its hidden units behave."""
        entry = self.networks_[-1]
        return {
            "history": entry["history"],
            "epoch": entry["epoch"],
            "dense": [list(weight.shape) for weight in entry["weights"].values() if weight.ndim == 2],
            "switching": entry.get("switching"),
            "validation_accuracy": self.validation_accuracy,
        }

    @classmethod
    def upgrade(cls, state: dict[str, Any]) -> dict[str, Any]:
        """Format 1 squared every dense layer and left the inputs raw."""
        state["parameters"] |= {"squared": "both", "input_scale": "raw"}
        for entry in state["fitted"]["networks_"]:
            has_core, weights = "0.contrast" in entry["weights"], {}
            for name, value in entry["weights"].items():
                part, _, rest = name.partition(".") if has_core else ("1", "", name)
                weights[f"core.{rest}" if part == "0" else f"readout.{_FORMAT_1_NAMES[rest]}"] = value
            mean, power = np.zeros(len(weights["readout.first.weight"]), np.float32), np.ones((), np.float32)
            entry["weights"] = weights | {"readout.scale.mean": mean, "readout.scale.power": power}
        return state

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray, watch: Watcher | None = None) -> None:
        raise NotImplementedError

    def _inputs(self, images: np.ndarray) -> Tensor:
        """What the networks take."""
        raise NotImplementedError

    def _build(self, n_inputs: int, n_voxels: int) -> Network:
        """An untrained network."""
        raise NotImplementedError

    def _readout(self, n_inputs: int, n_voxels: int) -> Readout:
        """The two-layer head. It is as wide as its area, as in the paper, but a few units could all fall silent."""
        n_hidden = max(16, min(n_voxels, self.sizes.net_hidden or n_voxels))
        return Readout(n_inputs, n_voxels, n_hidden, self.squared, self.start, self.input_scale)

    def _learn(
        self, images: np.ndarray, responses: Tensor, groups: dict[str, np.ndarray], epochs: int, watch: Watcher | None
    ) -> None:
        """Train a network for each named group of voxels."""
        inputs, (train, validation) = self._inputs(images), self._split(images)
        if not self.hold_out:
            train = np.arange(len(images))
        watched = self._inputs(watch.images) if watch else None
        self.n_validation_ = len(validation)
        self.networks_: list[dict[str, Any]] = []
        for area, voxels in groups.items():
            targets, rng = responses[:, voxels], np.random.default_rng(self.random_state)
            trainer, best = self._start(inputs[train], len(voxels)), BestEpoch[dict[str, Any]]()
            entry: dict[str, Any] = {"area": area, "voxels": voxels, "history": best.history}
            self.networks_.append(entry)
            for epoch in progress(range(epochs), f"{self.name} {area}"):
                for rows in shuffled_batches(rng, train, self.batch_size, self._device):
                    trainer.step(inputs[rows], targets[rows])
                trainer.recentre(inputs[train[:: 1 + len(train) // 200]])
                entry.update(self._validate(trainer.network, inputs[validation], targets[validation]), epoch=epoch)
                best.offer(top_mean(entry["accuracy"]), partial(_snapshot, entry) if self.hold_out else dict)
                if watch and watched is not None:
                    watch(self._in_place(self._from_inputs(watched).cpu().numpy() * self.scales_ + self.means_), self)
            entry.update(best.kept)
            entry["weights"] = to_host(entry["weights"])

    def _start(self, inputs: Tensor, n_voxels: int) -> Trainer:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(int(self.random_state))
            network = self._build(inputs.shape[1], n_voxels).to(self._device)
        if network.core is not None:
            network.core.contrast.fill_(inputs.std())
        bfloat16 = self.bfloat16 and has_bfloat16(self._device)
        usual_noise = 1 if network.readout.second is None else 0.1
        noise, seed = usual_noise if self.noise is None else self.noise, int(self.random_state)
        return Trainer(network, inputs, self.sizes.net_rate, self.weight_decay, noise, bfloat16, seed)

    @torch.no_grad()
    def _validate(self, network: Network, inputs: Tensor, targets: Tensor) -> dict[str, Any]:
        """The live weights, with how they do on the validation images."""
        readout = network.readout
        sums = readout.first(readout.scale(network.features(inputs)))
        predicted = readout.finish(sums)
        if not predicted.isfinite().all():
            raise InputError(f"Training of {self.name} diverged. Try another random_state.")
        accuracy = np.nan_to_num(correlate(predicted.cpu().numpy(), targets.cpu().numpy())).astype(np.float32)
        return {
            "weights": network.state_dict(),
            "accuracy": accuracy,
            "switching": readout.switching(sums),
            **calibrate(predicted, self._send(accuracy)),
        }

    def _predict(self, images: np.ndarray) -> Tensor:
        return self._from_inputs(self._inputs(images))

    @torch.no_grad()
    def _from_inputs(self, inputs: Tensor) -> Tensor:
        predicted = inputs.new_full((len(inputs), len(self.means_)), torch.nan)
        for number, entry in enumerate(self.networks_):
            raw = self.network(number)(inputs)
            predicted[:, entry["voxels"]] = (raw - self._send(entry["centre"])) * self._send(entry["gain"])
        return predicted


def _snapshot(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"weights": {name: value.clone() for name, value in entry["weights"].items()}}
