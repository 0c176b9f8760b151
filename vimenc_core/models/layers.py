"""The core and the readouts of Xiao et al. 2022, as torch modules."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

KERNEL_SIZE = 9


class GaborConv(nn.Module):
    """A convolution whose kernels are Gabor functions of four learned numbers each.

    The first half of the kernels are the real (cosine) kind, the rest the imaginary (sine) kind.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        omega = math.pi / 2 * 2 ** (-torch.randint(5, (channels,)) / 2)
        self.omega = nn.Parameter(omega)
        self.theta = nn.Parameter(torch.randint(8, (channels,)) * math.pi / 8)
        self.sigma = nn.Parameter(math.pi / omega)
        self.phase = nn.Parameter(torch.rand(channels) * math.pi)

    def kernels(self) -> Tensor:
        """(channels, 9, 9)."""
        omega, theta, sigma, phase = (p[:, None, None] for p in (self.omega, self.theta, self.sigma, self.phase))
        x = torch.arange(KERNEL_SIZE, device=omega.device) - KERNEL_SIZE // 2
        y = x[:, None]
        real, imaginary = (omega * (x * theta.cos() + y * theta.sin()) + phase).chunk(2)
        variance = sigma.square()
        envelope = torch.exp(-(x**2 + y**2) / (2 * variance)) / (2 * math.pi * variance)
        return envelope * torch.cat([real.cos(), imaginary.sin()])

    def forward(self, images: Tensor) -> Tensor:
        kernels = self.kernels()[:, None].to(memory_format=torch.channels_last)
        return conv2d(images, kernels, stride=2, padding=2)


class Core(nn.Module):
    """Three convolutions: grey images of 128 pixels become maps of 62, 31 and 16, returned flat."""

    def __init__(self, channels: int, contrast: float = 1) -> None:
        super().__init__()
        self.channels = channels
        self.contrast = nn.Buffer(torch.tensor(contrast))
        self.gabor = GaborConv(channels)
        self.second = nn.Conv2d(channels, channels, 3, stride=2, padding=1)
        self.third = nn.Conv2d(channels, channels, 3, stride=2, padding=1)

    def n_features(self, pixels: int) -> int:
        """The length of the output."""
        return self.channels * math.ceil((pixels - 4) / 8) ** 2

    def forward(self, images: Tensor) -> Tensor:
        # On a CPU, a few images at a time keep the first and largest maps in the cache.
        step = max(1, 2**23 // (self.channels * images[0].numel())) if images.is_cpu else 256
        features = []
        for maps in (images[:, None] / self.contrast).split(step):
            for layer in (self.gabor, self.second, self.third):
                maps = layer(maps).relu_()
            features.append(maps.permute(0, 2, 3, 1).flatten(1))
        return torch.cat(features)


class SquaredLinear(nn.Module):
    """A dense layer that multiplies by the square of its parameter.

    Large weights then grow faster than small ones, which Xiao calls favouring intimate over distant
    voxels. There is no bias: a loss on correlations could not move it in the last layer.
    """

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(n_inputs, n_outputs).uniform_(-0.1, 0.1))

    def forward(self, inputs: Tensor) -> Tensor:
        return _SquaredProduct.apply(inputs, self.weight)


class _SquaredProduct(torch.autograd.Function):
    """`inputs @ weight**2`, without the four temporaries of the weight's size that autograd would make.

    The products are transposed, because BLAS is faster with the weight, the large matrix, on the left.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        columns = inputs.T.contiguous()
        ctx.save_for_backward(columns, weight)
        outputs = inputs.new_zeros(weight.shape[1], len(inputs))
        for squares, factors in zip(_squares(weight), columns.split(_block_rows(weight)), strict=True):
            outputs.addmm_(squares.T, factors)
        return outputs.T.contiguous()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        (columns, weight), (gradient,) = ctx.saved_tensors, gradients
        for_weight, doubled = torch.empty_like(weight), 2 * gradient
        step = _block_rows(weight)
        for block, factors, out in zip(*(part.split(step) for part in (weight, columns, for_weight)), strict=True):
            torch.mm(factors, doubled, out=out).mul_(block)
        if not ctx.needs_input_grad[0]:
            return None, for_weight
        transposed = gradient.T.contiguous()
        return torch.cat([squares @ transposed for squares in _squares(weight)]).T.contiguous(), for_weight


def _block_rows(weight: Tensor) -> int:
    return max(1, (2**22 if weight.is_cpu else 2**26) // weight.shape[1])


def _squares(weight: Tensor) -> Iterator[Tensor]:
    """The square of each block of rows. Each overwrites the last, so that they stay in the cache."""
    blocks = weight.split(_block_rows(weight))
    # Weight decay takes most weights below 1e-19. Their squares would be subnormal, which Intel CPUs
    # multiply in microcode, so they get a floor that is far too small to show in any sum.
    room, floor = torch.empty_like(blocks[0]), torch.full_like(weight[0], 1e-24)
    return (torch.addcmul(floor, block, block, out=room[: len(block)]) for block in blocks)


class Shift(nn.Module):
    """A learned bias."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(size))

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.bias


def readout(n_inputs: int, n_voxels: int, n_hidden: int | None) -> nn.Sequential:
    """One squared layer, or two with a ReLU between them."""
    if n_hidden is None:
        return nn.Sequential(SquaredLinear(n_inputs, n_voxels))
    return nn.Sequential(
        SquaredLinear(n_inputs, n_hidden), Shift(n_hidden), nn.ReLU(), SquaredLinear(n_hidden, n_voxels)
    )
