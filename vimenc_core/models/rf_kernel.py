"""RF-kernel: kernels seen through receptive-field windows, averaged per voxel and shared across voxels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from vimenc_core.features.gabor import gabor_maps
from vimenc_core.features.windows import window_table, window_weights
from vimenc_core.models.base import to_host
from vimenc_core.models.windowed import WindowedModel
from vimenc_core.pixels import identities
from vimenc_core.progress import progress
from vimenc_core.solvers.averaging import AveragedFit, solve_averaged
from vimenc_core.solvers.fields import locate_fields
from vimenc_core.solvers.romp import SparseFit
from vimenc_core.solvers.sharing import solve_sharing

# Which features each kernel sees, and whether it is Gaussian or linear.
_KINDS = ((("early",), False), (("deep",), True), (("early", "deep"), True))
_FIELD_GRIDS = (2, 3, 4, 6, 9, 13, 18)
SHARD = 2500  # Cost grows with the cube of the images, so more are fitted in parts and averaged.


@dataclass(kw_only=True, eq=False)
class RFKernel(WindowedModel):
    """Each voxel averages its `n_kernels` likeliest kernels, with likelihoods softened by `temperature`.

    A second regression predicts each voxel from the first stage's predictions for the `n_neighbours` voxels
    most like it. `sharing` is that stage's weight in the result.
    """

    name = "rf-kernel"
    backbone: str | nn.Module = "resnet18+resnet50"
    n_kernels: int = 8
    temperature: float = 6
    n_neighbours: int = 24
    sharing: float = 0.5

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        grids = self._fit_grids(images, self.sizes.window_channels)
        # Leaving out one repeat of a picture would leave its twin in, so repeats become one mean response.
        pictures = identities(images)
        firsts, repeats = np.unique(pictures, return_index=True, return_counts=True)[1:]
        sums = responses.new_zeros(len(firsts), responses.shape[1]).index_add_(0, self._send(pictures), responses)
        responses = sums / self._send(repeats)[:, None]
        n_shards = math.ceil(len(firsts) / SHARD)
        self.shards_: list[dict[str, Any]] = []
        for shard in range(n_shards):
            samples = {name: grid[:, firsts[shard::n_shards]].half() for name, grid in grids.items()}
            self.shards_.append(self._fit_shard(samples, responses[shard::n_shards]))
        self.fields_ = self._locate(images[firsts], responses)

    def _locate(self, images: np.ndarray, responses: Tensor) -> Tensor:
        """The kernels' windows are too coarse to report, so fields come from a fine search on Gabor energy alone."""
        levels = gabor_maps(images, self.sizes.pyramid_levels, self._device)[-3:]
        side = levels[-1].shape[-1]
        maps = [interpolate(m.sqrt().unflatten(1, (4, 2)).mean(2), side, mode="bilinear") for m in levels]
        table = window_table(_FIELD_GRIDS, overlap=2)
        pooled = torch.cat(maps, dim=1).flatten(2) @ self._send(window_weights(table, side)).T
        return locate_fields(pooled.permute(2, 0, 1), responses, self._send(table)).cpu()

    def _fit_shard(self, samples: dict[str, Tensor], responses: Tensor) -> dict[str, Any]:
        kernels = progress(self._kernels(samples, samples), "RF kernels", total=len(_KINDS) * len(self._table))
        fit, left_out = solve_averaged(kernels, responses - responses.mean(0), self.n_kernels, self.temperature)
        shared = solve_sharing(left_out, responses, self.n_neighbours)
        return to_host({"samples": samples, "fit": fit._asdict(), "shared": shared._asdict()})

    def _kernels(self, new: dict[str, Tensor], samples: dict[str, Any]) -> Iterator[Tensor]:
        """Every kind of kernel under every window, (n_new, n_samples)."""

        def joined(grids: dict[str, Any], groups: tuple[str, ...]) -> Tensor:
            return torch.cat([self._send(grids[name]) for name in groups], dim=2).float()

        for groups, gaussian in _KINDS:
            x = joined(new, groups)
            y = x if samples is new else joined(samples, groups)
            products = x @ y.mT  # One kernel per position; a window only weights them.
            powers = x.norm(dim=2).square(), y.norm(dim=2).square()
            for windows in self._windows.split(16):
                local, pooled_x, pooled_y = (torch.tensordot(windows, part, dims=1) for part in (products, x, y))
                for window, kernel, a, b in zip(windows, local, pooled_x, pooled_y, strict=True):
                    if not gaussian:
                        yield kernel
                        continue
                    # Distances position by position and after pooling count alike.
                    exponent = _closeness(kernel, window @ powers[0], window @ powers[1])
                    yield (exponent.add_(_closeness(a @ b.T, a.square().sum(1), b.square().sum(1))).div_(8).exp_())
            del products, x, y  # Gigabytes, which would otherwise live on beside the next kind's.

    def _predict(self, images: np.ndarray) -> Tensor:
        grids = self._grids(images)
        predictions = []
        for shard in map(self._send, self.shards_):
            own = AveragedFit(**shard["fit"]).predict(self._kernels(grids, shard["samples"]))
            shared = SparseFit(**shard["shared"])
            predictions.append(torch.lerp(own + shared.intercept, shared.predict(own), self.sharing))
        return torch.stack(predictions).mean(0)


def _closeness(products: Tensor, new_powers: Tensor, sample_powers: Tensor) -> Tensor:
    """Minus the squared distances, in units of the samples' mean squared length."""
    return (2 * products).sub_(new_powers[:, None]).sub_(sample_powers).div_(sample_powers.mean().clamp_min(1e-12))
