"""S2V2V-EM and S2F2V-EM: a new readout on what GaborNet-VE learned in another area (Xiao et al. 2022, 2.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from vimenc_core.correlation import significance_threshold
from vimenc_core.digests import digest
from vimenc_core.errors import InputError, check_choice
from vimenc_core.models.gabornet import GaborNet
from vimenc_core.models.layers import readout
from vimenc_core.models.table import restore_model
from vimenc_core.models.training import NetworkModel


class NoSourceVoxels(InputError):
    """The source model predicts no voxel well enough to pass it on."""


class Source(NamedTuple):
    """A fitted source model, with the accuracy that decides which of its voxels are passed on."""

    model: GaborNet
    accuracy: np.ndarray
    threshold: float

    @classmethod
    def validated(cls, model: GaborNet) -> "Source":
        """Judge the voxels on the model's own validation images."""
        return cls(model, model.validation_accuracy, significance_threshold(model.n_validation_))


@dataclass(kw_only=True, eq=False)
class Hierarchical(NetworkModel):
    """`source` is an area or several; by default V1, or else the first. `target` is by default every area.

    Voxels outside the target predict NaN.
    """

    source: str | Sequence[str] | None = None
    target: str | None = None

    def using(self, sources: Sequence[Source]) -> Self:
        """Build the next fit on sources that are trained already."""
        self._given = sources
        return self

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        present = list(dict.fromkeys(areas.tolist()))
        targets = present if self.target is None else [self.target]
        check_choice("target area", targets[0], present)
        sources = vars(self).pop("_given", None) or self._fit_sources(images, responses, areas, present)
        self.sources_ = [source.model.state() for source in sources]
        groups = {area: np.flatnonzero(areas == area) for area in targets}
        self._seen: dict[str, Tensor] = {}  # The sources are frozen, so a fit runs them once on each set of images.
        try:
            self._prepare(sources, images)
            self._learn(images, responses, groups, self.sizes.readout_epochs)
        finally:
            del self._seen

    def _fit_sources(
        self, images: np.ndarray, responses: Tensor, areas: np.ndarray, present: list[str]
    ) -> list[Source]:
        names = self.source or ("V1" if "V1" in present else present[0])
        names = [names] if isinstance(names, str) else list(names)
        for name in names:
            check_choice("source area", name, present)
        shared = ("profile", "random_state", "device", "batch_size", "noise", "weight_decay")
        sources = []
        for name in names:
            model = GaborNet(**{parameter: getattr(self, parameter) for parameter in shared})
            model.fit(images, responses.cpu().numpy()[:, areas == name], areas[areas == name])
            sources.append(Source.validated(model))
        return sources

    def _from_sources(self, images: np.ndarray) -> Tensor:
        """What the sources pass on, side by side."""
        seen, key = getattr(self, "_seen", {}), digest(images)
        if key not in seen:
            models = (restore_model(state, device=self.device) for state in self.sources_)
            seen[key] = torch.cat([self._pass_on(model, images) for model in models], dim=1)
        return seen[key]

    def _pass_on(self, source: GaborNet, images: np.ndarray) -> Tensor:
        raise NotImplementedError

    def _inputs(self, images: np.ndarray) -> Tensor:
        return self._from_sources(images)

    def _prepare(self, sources: Sequence[Source], images: np.ndarray) -> None:
        """Learn what `_inputs` needs."""

    def _build(self, inputs: Tensor, n_voxels: int) -> nn.Module:
        return readout(inputs.shape[1], n_voxels, self._hidden_width(n_voxels))


@dataclass(kw_only=True, eq=False)
class S2F2V(Hierarchical):
    """Reads out the frozen features of the source's core."""

    name = "s2f2v"

    def _pass_on(self, source: GaborNet, images: np.ndarray) -> Tensor:
        return source.core_features(images)


@dataclass(kw_only=True, eq=False)
class S2V2V(Hierarchical):
    """Reads out the predicted responses of the source voxels whose accuracy is significant."""

    name = "s2v2v"

    def _prepare(self, sources: Sequence[Source], images: np.ndarray) -> None:
        self.passed_ = np.concatenate([source.accuracy > source.threshold for source in sources])
        if not self.passed_.any():
            areas = " + ".join(network["area"] for source in sources for network in source.model.networks_)
            best = max(np.nanmax(source.accuracy) for source in sources)
            raise NoSourceVoxels(
                f"No voxel of {areas} is predicted above the threshold of {sources[0].threshold:.2f} (the best "
                f"reaches {best:.2f}), so S2V2V-EM has nothing to pass on. Choose another source, or use S2F2V-EM."
            )
        predicted = self._from_sources(images)[:, self._send(self.passed_)]
        self.centres_, self.spreads_ = predicted.mean(0), predicted.std(0)

    def _pass_on(self, source: GaborNet, images: np.ndarray) -> Tensor:
        return self._send(source.predict(images))

    def _inputs(self, images: np.ndarray) -> Tensor:
        return (self._from_sources(images)[:, self._send(self.passed_)] - self._send(self.centres_)) / self._send(
            self.spreads_
        )
