"""Adam on Xiao's networks, arranged to pass through the largest weight as seldom as it can."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.optim.adam import adam

from vimenc_core.models.layers import Dense, Network
from vimenc_core.replay import Replay

_FIRST_OUTPUT_SD = 0.02  # That of an untrained network of the paper's width.
_STATISTICS_STEP = 0.25  # How far each batch moves the statistics of a core's changing output.


def cubed_correlation_loss(predicted: Tensor, measured: Tensor) -> Tensor:
    """Minus the mean of r cubed, which lets well-predicted voxels lead (Qiao et al., arXiv:1907.11885)."""
    r = (normalize(predicted - predicted.mean(0), dim=0) * normalize(measured - measured.mean(0), dim=0)).sum(0)
    return -(r**3).mean()


class BlockwiseAdam:
    """Back-propagation and Adam for one dense layer, a block of rows at a time.

    The layer can have 68 million weights. Each block's gradient is used while it is in the cache, and the whole
    gradient is never stored.
    """

    def __init__(self, layer: Dense, rate: float, weight_decay: float, dtype: torch.dtype) -> None:
        self.layer, self.dtype = layer, dtype
        self.blocks = layer.weight.detach().split(layer.block_rows)
        # For each block, Adam's two moments and its count of steps.
        self.states: list[Any] = [
            ([torch.zeros_like(rows)], [torch.zeros_like(rows)], [], [rows.new_zeros((), dtype=torch.float32)])
            for rows in self.blocks
        ]
        self.options: dict[str, Any] = {"lr": rate, "weight_decay": weight_decay, "beta1": 0.9, "beta2": 0.999}
        self.options |= {"eps": 1e-8, "fused": True, "amsgrad": False, "maximize": False}

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> Tensor:
        """The layer's output, with the products in `dtype`."""
        outputs = inputs.new_zeros(len(inputs), self.layer.weight.shape[1])
        for rows, columns in zip(self.blocks, inputs.to(self.dtype).split(self.layer.block_rows, 1), strict=True):
            outputs += columns @ self.layer.matrix(rows.to(self.dtype))
        return outputs

    @torch.no_grad()
    def step(self, inputs: Tensor, output_gradient: Tensor) -> Tensor | None:
        """Update the weights. Returns the gradient of `inputs`, if they require one."""
        backwards = output_gradient.T.contiguous().to(self.dtype)
        factor = (2 * output_gradient if self.layer.squared else output_gradient).to(self.dtype)
        by_block = inputs.to(self.dtype).T.contiguous().split(self.layer.block_rows)
        parts = []
        for rows, state, columns in zip(self.blocks, self.states, by_block, strict=True):
            if inputs.requires_grad:
                parts.append(self.layer.matrix(rows.to(self.dtype)) @ backwards)
            gradient = (columns @ factor).to(rows.dtype)
            adam([rows], [gradient.mul_(rows) if self.layer.squared else gradient], *state, **self.options)
        return torch.cat(parts).T.to(inputs.dtype) if parts else None


class Trainer:
    """Takes training steps on a network. `inputs` are all its training inputs, which set the starting scales.

    `noise` is the SD of the Gaussian noise that is added to the predictions. With `bfloat16`, the products in
    the core and the first dense layer are of that type. The weights and their updates stay in float32.
    """

    def __init__(
        self,
        network: Network,
        inputs: Tensor,
        rate: float,
        weight_decay: float,
        noise: float,
        bfloat16: bool,
        seed: int,
    ) -> None:
        self.network, self.bfloat16 = network, bfloat16
        wide = network.readout.first
        self.wide = BlockwiseAdam(wide, rate, weight_decay, torch.bfloat16 if bfloat16 else inputs.dtype)
        others = [parameter for parameter in network.parameters() if parameter is not wide.weight]
        self.others = torch.optim.Adam(others, rate, weight_decay=weight_decay, fused=True, capturable=inputs.is_cuda)
        self.generator = torch.Generator(inputs.device).manual_seed(seed)
        self.replay = Replay(self.generator)
        with torch.no_grad():
            features = network.features(inputs if network.core is None else inputs[:64])
            network.readout.scale.observe(features)
            # A narrow network's first outputs are tiny. The noise would drown its gradients and weight decay would
            # take it to zero, so it gets no more noise, relative to them, than a network of the paper's width.
            spread = network.readout(features[:64]).std(0).mean()
            self.noise = noise * (spread / _FIRST_OUTPUT_SD).clamp_max(1)

    @torch.no_grad()
    def recentre(self, inputs: Tensor) -> None:
        """Before predicting, take the mean of the core's output as it now is, on some training inputs.

        The running mean lags behind a core that learns fast. Squared weights add up that error in every hidden unit
        alike, and can switch them all off.
        """
        scale = self.network.readout.scale
        if self.network.core is not None and not scale.raw:
            scale.mean.copy_(self._features(inputs).mean(0))

    def step(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """One batch. Returns its loss."""
        return self.replay(self._step, inputs, targets)

    def _features(self, inputs: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, torch.bfloat16) if self.bfloat16 else nullcontext():
            return self.network.features(inputs).to(inputs.dtype)

    def _step(self, inputs: Tensor, targets: Tensor) -> Tensor:
        readout = self.network.train().readout
        features = self._features(inputs)
        if self.network.core is not None:
            readout.scale.observe(features, _STATISTICS_STEP)
        scaled = readout.scale(features)
        sums = self.wide.forward(scaled).requires_grad_()
        predicted = readout.finish(sums)
        noise = torch.randn(predicted.shape, generator=self.generator, device=predicted.device)
        loss = cubed_correlation_loss(predicted + self.noise * noise, targets)
        loss.backward()
        assert sums.grad is not None
        if (gradient := self.wide.step(scaled, sums.grad)) is not None:
            scaled.backward(gradient)
        self.others.step()
        self.others.zero_grad()
        self.network.eval()
        return loss.detach()
