"""S2V2V-EM and S2F2V-EM: a new readout on what GaborNet-VE learned in another area (Xiao et al. 2022, 2.3)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from vimenc_core.correlation import significance_threshold
from vimenc_core.errors import NoSourceVoxels, check_choice
from vimenc_core.models.gabornet import GaborNet
from vimenc_core.models.layers import Network
from vimenc_core.models.training import NetworkModel, Watcher


class FittedSource(NamedTuple):
    """A source area's network, with the accuracy that decides which of its voxels are passed on."""

    model: GaborNet
    accuracy: np.ndarray
    threshold: float

    @classmethod
    def validated(cls, model: GaborNet) -> FittedSource:
        """Judge the voxels on the model's own validation images."""
        return cls(model, model.validation_accuracy, significance_threshold(model.n_validation_))


@dataclass(kw_only=True, eq=False)
class Hierarchical(NetworkModel):
    """A two-layer readout on a frozen GaborNet-VE of another area.

    Parameters
    ----------
    source : str or list of str, optional
        The area or areas whose networks are read out. By default V1, or else the first area.
    target : str, optional
        The area to predict; voxels outside it predict NaN. By default, every area.
    """

    source: str | Sequence[str] | None = None
    target: str | None = None

    def fit(
        self,
        images: ArrayLike,
        responses: ArrayLike,
        areas: ArrayLike | None = None,
        voxels: ArrayLike | None = None,
        watch: Watcher | None = None,
        sources: Sequence[FittedSource] = (),
    ) -> Self:
        """Fit, as any model does. The source networks are trained first, unless `sources` gives them."""
        return self._fit_with(partial(type(self)._fit, watch=watch, sources=sources), images, responses, areas, voxels)

    @classmethod
    def upgrade(cls, state: dict[str, Any]) -> dict[str, Any]:
        """The source networks are upgraded too."""
        for source in state["fitted"]["sources_"]:
            GaborNet.upgrade(source)["fitted"]["image_shape_"] = None
        return super().upgrade(state)

    def _fit(
        self,
        images: np.ndarray,
        responses: Tensor,
        areas: np.ndarray,
        watch: Watcher | None = None,
        sources: Sequence[FittedSource] = (),
    ) -> None:
        present = list(dict.fromkeys(areas.tolist()))
        targets = present if self.target is None else [self.target]
        check_choice("target area", targets[0], present)
        sources = sources or self._fit_sources(images, responses, areas, present)
        self.sources_ = [source.model.state() for source in sources]
        self._choose_inputs(sources, images)
        groups = {area: np.flatnonzero(areas == area) for area in targets}
        self._learn(images, responses, groups, self.sizes.readout_epochs, watch)

    def _fit_sources(
        self, images: np.ndarray, responses: Tensor, areas: np.ndarray, present: list[str]
    ) -> list[FittedSource]:
        names = self.source or ("V1" if "V1" in present else present[0])
        names = [names] if isinstance(names, str) else list(names)
        for name in names:
            check_choice("source area", name, present)
        shared = ("profile", "random_state", "device", "batch_size", "weight_decay", "bfloat16")
        sources = []
        for name in names:
            model = GaborNet(**{parameter: getattr(self, parameter) for parameter in shared})
            model.fit(images, responses.cpu().numpy()[:, areas == name], areas[areas == name])
            sources.append(FittedSource.validated(model))
        return sources

    def _source_models(self) -> list[GaborNet]:
        return [GaborNet.from_state(state, device=self.device) for state in self.sources_]

    def _choose_inputs(self, sources: Sequence[FittedSource], images: np.ndarray) -> None:
        """Learn whatever `_inputs` needs besides the source networks."""

    def _build(self, n_inputs: int, n_voxels: int) -> Network:
        return Network(None, self._readout(n_inputs, n_voxels))


@dataclass(kw_only=True, eq=False)
class S2F2V(Hierarchical):
    """S2F2V-EM, from stimulus to feature to voxel: reads out the features of the source's frozen core."""

    name = "s2f2v"

    def _inputs(self, images: np.ndarray) -> Tensor:
        return torch.cat([model.core_features(images) for model in self._source_models()], dim=1)


@dataclass(kw_only=True, eq=False)
class S2V2V(Hierarchical):
    """S2V2V-EM, from stimulus to voxel to voxel: reads out the predictions for the significant source voxels."""

    name = "s2v2v"

    def _choose_inputs(self, sources: Sequence[FittedSource], images: np.ndarray) -> None:
        self.passed_ = np.concatenate([source.accuracy > source.threshold for source in sources])
        if not self.passed_.any():
            areas = " + ".join(network["area"] for source in sources for network in source.model.networks_)
            best = max(np.nanmax(source.accuracy) for source in sources)
            raise NoSourceVoxels(
                f"No voxel of {areas} is predicted above the threshold of {sources[0].threshold:.2f} (the best "
                f"reaches {best:.2f}), so S2V2V-EM has nothing to pass on."
            )
        predicted = self._passed_on(images)
        self.centres_, self.spreads_ = predicted.mean(0), predicted.std(0)

    def _passed_on(self, images: np.ndarray) -> Tensor:
        return self._send(np.hstack([model.predict(images) for model in self._source_models()])[:, self.passed_])

    def _inputs(self, images: np.ndarray) -> Tensor:
        return (self._passed_on(images) - self._send(self.centres_)) / self._send(self.spreads_)
