"""Feature maps at eight depths of a frozen network."""

import copy
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d

from vimenc_core.features.networks import Network, load_network
from vimenc_core.features.resize import to_square
from vimenc_core.progress import progress

N_LAYERS = 8

# A stage ends after its activation and pooling. Other networks get eight evenly spaced blocks.
_STAGES = {
    "AlexNet": {
        **{f"conv{i + 1}": f"features.{end}" for i, end in enumerate((2, 5, 7, 9, 12))},
        **{f"fc{i + 6}": f"classifier.{end}" for i, end in enumerate((2, 5, 6))},
    },
    "ResNet": {
        name: name
        for name in ("maxpool", "layer1", "layer2", "layer3.0", "layer3", "layer4", "global_pool", "avgpool", "fc")
    },
}


class Backbone:
    """A network in evaluation mode, read at up to eight depths."""

    def __init__(self, backbone: str | nn.Module, pixels: int, max_features: int) -> None:
        if isinstance(backbone, str):
            self.network = load_network(backbone, pixels)
        else:
            self.network = Network(copy.deepcopy(backbone), type(backbone).__name__, "the user's weights")
        self.module = self.network.module.eval().requires_grad_(False).cpu()
        self.pixels = self.network.pixels or pixels
        self.max_features = max_features
        self.layers = self._choose_layers()

    def maps(self, images: np.ndarray, device: torch.device) -> dict[str, Tensor]:
        """Each layer's (n_images, channels, height, width), in the machine's main memory."""
        self.module.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        step = 16 if device.type == "cpu" else 128
        maps: dict[str, Tensor] = {}
        for start in progress(range(0, len(images), step), f"{self.network.name} features"):
            for name, batch in self._run(images[start : start + step], self.layers, device).items():
                if name not in maps:
                    maps[name] = torch.empty(len(images), *batch.shape[1:])
                maps[name][start : start + step] = batch
        return maps

    def describe(self) -> dict[str, Any]:
        """What a page needs to know about the network."""
        blank = self.maps(np.zeros((1, 8, 8), np.uint8), torch.device("cpu"))
        return {
            "name": self.network.name,
            "weights": self.network.weights,
            "published": self.network.published,
            "pixels": self.pixels,
            "layers": [[name, list(maps.shape[1:])] for name, maps in blank.items()],
        }

    def _choose_layers(self) -> dict[str, nn.Module]:
        modules = dict(self.module.named_modules())
        stages = _STAGES.get(type(self.module).__name__, {})
        known = {name: modules[path] for name, path in stages.items() if path in modules}
        if len(known) == N_LAYERS:
            return known
        blocks = dict(_blocks(self.module)) or {"output": self.module}
        called = list(self._run(np.zeros((1, 8, 8), np.uint8), blocks, torch.device("cpu")))
        ends = sorted({math.ceil(len(called) * (i + 1) / N_LAYERS) - 1 for i in range(N_LAYERS)})
        return {called[end]: blocks[called[end]] for end in ends}

    @torch.no_grad()
    def _run(self, images: np.ndarray, layers: dict[str, nn.Module], device: torch.device) -> dict[str, Tensor]:
        outputs: dict[str, Tensor] = {}

        def keep(name: str, _module: nn.Module, _inputs: Any, output: Any) -> None:
            if isinstance(output, Tensor):
                outputs[name] = self._shrink(_as_map(output))

        hooks = [module.register_forward_hook(partial(keep, name)) for name, module in layers.items()]
        batch = to_square(images, self.pixels, device)
        mean, sd = (batch.new_tensor(v).view(3, 1, 1) for v in (self.network.mean, self.network.sd))
        try:
            self.module(((batch - mean) / sd).contiguous(memory_format=torch.channels_last))
        finally:
            for hook in hooks:
                hook.remove()
        return outputs

    def _shrink(self, maps: Tensor) -> Tensor:
        side = max(1, math.isqrt(self.max_features // maps.shape[1]))
        if maps.shape[-1] <= side:
            return maps.clone()  # A later in-place activation would overwrite the original.
        # Apple GPUs pool only by whole factors.
        return adaptive_avg_pool2d(maps.cpu() if maps.is_mps else maps, side)


def _blocks(module: nn.Module, prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The module's children, with plain containers opened."""
    for name, child in module.named_children():
        if isinstance(child, nn.Sequential | nn.ModuleList):
            yield from _blocks(child, f"{prefix}{name}.")
        elif not isinstance(child, nn.Identity | nn.Dropout | nn.Flatten):
            yield prefix + name, child


def _as_map(output: Tensor) -> Tensor:
    """Put vectors, tokens and channels-last maps into (n, channels, height, width)."""
    if output.ndim == 3:  # Class and register tokens come before the square of patches.
        side = math.isqrt(output.shape[1])
        return output[:, -side * side :].mT.unflatten(2, (side, side))
    if output.ndim == 4:
        return output if output.shape[2] == output.shape[3] else output.permute(0, 3, 1, 2)
    return output.reshape(len(output), -1, 1, 1)
