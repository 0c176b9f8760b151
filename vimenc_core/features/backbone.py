"""Feature maps at eight depths of a frozen network, or of several side by side."""

import copy
import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vimenc_core.errors import InputError, listing
from vimenc_core.features.folding import fold_batch_norms
from vimenc_core.features.layers import as_map, choose_layers, count_calls, watch
from vimenc_core.features.networks import Network, load_network
from vimenc_core.features.resize import pool, stretch, to_batch
from vimenc_core.features.weights import backbone_parts
from vimenc_core.progress import progress

PROBE = (np.arange(32 * 32).reshape(1, 32, 32) ** 2 % 251).astype(np.uint8)  # A fixed image of noise.
_MIN_SIDE = 4  # However many channels a map has, it keeps enough positions to say where a feature lies.

Maps = dict[str, Tensor]


class View(NamedTuple):
    """A way of showing images to a network. The maps are turned back, so that those of all views line up."""

    scale: float = 1  # Of the backbone's pixels.
    quarter_turns: int = 0
    max_side: int | None = None  # Larger maps are average-pooled.


PLAIN = View()


class Backbone(nn.Module):
    """One or more networks in evaluation mode, each read at up to eight depths.

    Parameters
    ----------
    backbone : str or torch.nn.Module
        A timm or torchvision name, `NAME:FILE` for saved weights, several of those joined by `+`, or a module.
    pixels : int
        Every network sees the images at this size, to the nearest whole patch.
    max_features : int
        A layer with more values is average-pooled to about this many, but never below 4 x 4 positions.
    layers : sequence of str, optional
        Names from `describe`, or the paths of any submodules. By default, all that `describe` lists.
    legacy : bool, default False
        Read the networks as vimenc 0.1 did, which the models that it saved depend on.
    """

    def __init__(
        self,
        backbone: str | nn.Module,
        pixels: int,
        max_features: int,
        layers: Sequence[str] | None = None,
        legacy: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(backbone, str):
            networks = [load_network(part, pixels, legacy) for part in backbone_parts(backbone)]
        else:
            networks = [Network(copy.deepcopy(backbone), type(backbone).__name__, "the user's weights")]
        names = [network.name for network in networks]
        # The layers of joined networks are told apart by the network's name, and by its place if that repeats.
        prefixes = [f"{name}/" if names.count(name) == 1 else f"{name}#{i + 1}/" for i, name in enumerate(names)]
        self.readers: Any = nn.ModuleList(
            _Reader(network, prefix if len(networks) > 1 else "", pixels, max_features, legacy)
            for network, prefix in zip(networks, prefixes, strict=True)
        )
        self.layers = self._select([layers] if isinstance(layers, str) else layers)
        self.eval().requires_grad_(False)

    def forward(self, batch: Tensor, view: View = PLAIN, layers: Collection[str] | None = None) -> list[Maps]:
        """Each network's maps of a batch (n, 1 or 3, height, width). Gradients pass through."""
        return [reader(batch, view, self.layers if layers is None else layers) for reader in self.readers]

    @torch.no_grad()
    def by_network(
        self,
        images: np.ndarray,
        device: torch.device,
        view: View = PLAIN,
        layers: Collection[str] | None = None,
    ) -> list[Maps]:
        """For each network, each layer's (n_images, channels, height, width), in the machine's main memory."""
        self.to(device)
        # A CPU is fastest on batches that are large enough to pay for reading the weights, and no larger.
        step = max(16, min(64, 600_000 // self.readers[0].pixels_in(view) ** 2)) if device.type == "cpu" else 128
        found: list[Maps] = [{} for _ in self.readers]
        for start in progress(range(0, len(images), step), "Backbone features"):
            batches = self(to_batch(images[start : start + step]).to(device), view, layers)
            for maps, batch in zip(found, batches, strict=True):
                for name, values in batch.items():
                    if name not in maps:
                        maps[name] = torch.empty(len(images), *values.shape[1:])
                    maps[name][start : start + step] = values
        return found

    def maps(self, images: np.ndarray, device: torch.device) -> Maps:
        """Each layer's (n_images, channels, height, width), in the machine's main memory."""
        return merge(self.by_network(images, device))

    def describe(self) -> dict[str, Any]:
        """What a page needs to know: the name, the weights, whether they are published, and the layers' shapes."""
        return {
            "name": "+".join(reader.name for reader in self.readers),
            "weights": " and ".join(reader.weights for reader in self.readers),
            "published": all(reader.published for reader in self.readers),
            "pixels": self.readers[0].pixels,
            "layers": [[name, list(maps.shape[1:])] for name, maps in self.maps(PROBE, torch.device("cpu")).items()],
        }

    def _select(self, layers: Sequence[str] | None) -> list[str]:
        offered = [name for reader in self.readers for name in reader.paths]
        layers = offered if layers is None else list(layers)
        taken = [name for reader in self.readers for name in reader.keep(layers)]
        chosen = [full for reader in self.readers for full in reader.paths]
        if not layers or set(layers) - set(taken):
            unknown = listing(sorted(set(layers) - set(taken))) or "to read"
            raise InputError(f"The backbone has no layer {unknown}. Choose from: {listing(offered, 24)}.")
        return chosen


def merge(by_network: list[Maps]) -> Maps:
    """The layers of all networks in one dict."""
    return {name: values for maps in by_network for name, values in maps.items()}


class _Reader(nn.Module):
    """One network, with the preprocessing that it expects.

    `paths` leads from the layers' names to submodules. `spatial` names those that have positions, or else all.
    """

    def __init__(self, network: Network, prefix: str, pixels: int, max_features: int, legacy: bool) -> None:
        super().__init__()
        self.name, self.weights, self.published = network.name, network.weights, network.published
        self.module = network.module.eval().requires_grad_(False).cpu()
        self.mean, self.sd, self.prefix = network.mean, network.sd, prefix
        # A network that is tied to a larger size gets the same picture as the others, enlarged.
        self.input_pixels = network.pixels
        self.pixels = (network.pixels if legacy or network.refitted else None) or pixels
        self.max_features, self.min_side = max_features, 1 if legacy else _MIN_SIDE
        self.paths = {prefix + name: path for name, path in choose_layers(self.module, self._example(), legacy).items()}

    def keep(self, layers: list[str]) -> list[str]:
        """Read only these layers from now on, and return the names of those that this network has."""
        known = {self.prefix + path: path for path, _ in self.module.named_modules()} | self.paths
        named = {name: full for name in layers for full in (name, self.prefix + name) if full in known}
        self.calls = count_calls(self.module, self._example(), {known[full] for full in named.values()})
        self.paths = {full: path for path in self.calls for full in named.values() if known[full] == path}
        self.module = fold_batch_norms(self.module, self._example(), self.calls)
        self.module.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        sides = {name: maps.shape[-1] for name, maps in self(to_batch(PROBE), PLAIN, self.paths).items()}
        self.spatial = [name for name, side in sides.items() if side > 1] or list(sides)
        return [name for name, full in named.items() if full in self.paths]

    def pixels_in(self, view: View) -> int:
        """Other scales are rounded to the stride of most networks, so that none of them drops a border."""
        return self.pixels if view.scale == 1 else max(64, 32 * round(self.pixels * view.scale / 32))

    def forward(self, batch: Tensor, view: View, layers: Collection[str]) -> Maps:
        wanted = {name: path for name, path in self.paths.items() if name in layers}
        outputs: Maps = {}

        def see(path: str, output: Tensor) -> None:
            maps = as_map(output)
            side = max(self.min_side, math.isqrt(self.max_features // maps.shape[1]))
            # Turning makes a copy, which a later in-place activation cannot overwrite.
            outputs[path] = pool(maps, min(side, view.max_side or side)).rot90(-view.quarter_turns, (2, 3))

        if paths := set(wanted.values()):
            watch(self.module, self._prepare(batch, view), paths, see, sum(self.calls[path] for path in paths))
        return {name: outputs[path] for name, path in wanted.items()}

    def _prepare(self, batch: Tensor, view: View) -> Tensor:
        batch = stretch(batch, self.pixels_in(view)).rot90(view.quarter_turns, (2, 3))
        batch = stretch(batch, self.input_pixels or batch.shape[-1])
        mean, sd = (batch.new_tensor(values).view(3, 1, 1) for values in (self.mean, self.sd))
        return ((batch - mean) / sd).contiguous(memory_format=torch.channels_last)

    def _example(self) -> Tensor:
        return self._prepare(to_batch(PROBE), PLAIN)
