"""The core and the readouts of Xiao et al. 2022, as torch modules."""

import math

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

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels
        self.contrast = nn.Buffer(torch.ones(()))  # The SD of the training images, which scales the input.
        self.gabor = GaborConv(channels)
        self.second = nn.Conv2d(channels, channels, 3, stride=2, padding=1)
        self.third = nn.Conv2d(channels, channels, 3, stride=2, padding=1)

    def n_features(self, pixels: int) -> int:
        """The length of the output."""
        return self.channels * math.ceil((pixels - 4) / 8) ** 2

    def forward(self, images: Tensor) -> Tensor:
        # On a CPU, a few images at a time keep the first and largest maps in the cache.
        step = max(1, 2**24 // (self.channels * images[0].numel())) if images.is_cpu else 256
        features = []
        for maps in (images[:, None] / self.contrast).split(step):
            for layer in (self.gabor, self.second, self.third):
                maps = layer(maps).relu_()
            features.append(maps.permute(0, 2, 3, 1).flatten(1))
        return torch.cat(features)


class Dense(nn.Module):
    """A dense layer without a bias, whose weights start uniform between `-reach` and `reach`.

    A `squared` layer multiplies by the square of its parameter. Large weights then grow faster than small ones,
    which Xiao calls favouring intimate over distant voxels.
    """

    def __init__(self, n_inputs: int, n_outputs: int, squared: bool, reach: float) -> None:
        super().__init__()
        self.squared = squared
        self.weight = nn.Parameter(torch.empty(n_inputs, n_outputs).uniform_(-reach, reach))

    @property
    def block_rows(self) -> int:
        """How many rows of the weight to work on at once. On a CPU, such a block stays in the cache."""
        return max(1, (2**20 if self.weight.is_cpu else 2**26) // self.weight.shape[1])

    def matrix(self, rows: Tensor) -> Tensor:
        """What these rows of the weight multiply their inputs by."""
        # Weight decay takes most weights below 1e-19. Their squares would be subnormal, which Intel CPUs
        # multiply slowly, so they get a floor that is far too small to show in any sum.
        return torch.addcmul(rows.new_full(rows.shape[1:], 1e-24), rows, rows) if self.squared else rows

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = inputs.new_zeros(len(inputs), self.weight.shape[1])
        for rows, columns in zip(self.weight.split(self.block_rows), inputs.split(self.block_rows, 1), strict=True):
            outputs.addmm_(columns, self.matrix(rows))
        return outputs


class InputScale(nn.Module):
    """Centres a readout's inputs and brings them to about unit length, unless it is told to leave them `raw`.

    The first layer's weights and bias could absorb both steps, so the network is still two dense layers. But
    features and squared weights are never negative, and without centring no ReLU would ever switch off.
    """

    def __init__(self, n_inputs: int, raw: bool) -> None:
        super().__init__()
        self.raw = raw
        self.mean, self.power = nn.Buffer(torch.zeros(n_inputs)), nn.Buffer(torch.ones(()))

    @torch.no_grad()
    def observe(self, inputs: Tensor, weight: float = 1) -> None:
        """Move the statistics towards those of `inputs`; with a weight of 1, all the way."""
        if not self.raw:
            mean = inputs.mean(0)
            self.mean.lerp_(mean, weight)
            self.power.lerp_((inputs - mean).square_().sum(1).mean(), weight)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.raw:
            return inputs
        return (inputs - (inputs.mean(0) if self.training else self.mean)) * (self.power + 1e-20).rsqrt()


class Readout(nn.Module):
    """The original GaborNet-VE's one squared layer, or with `n_hidden` two layers with a bias and a ReLU between.

    `squared` and `input_scale` are about the two layers. The output has no bias, since a loss on correlations
    could not move one.
    """

    def __init__(
        self,
        n_inputs: int,
        n_voxels: int,
        n_hidden: int | None,
        squared: str = "first",
        start: float = 0.1,
        input_scale: str = "unit",
    ) -> None:
        super().__init__()
        self.scale = InputScale(n_inputs, raw=not n_hidden or input_scale == "raw")
        self.first = Dense(n_inputs, n_hidden or n_voxels, not n_hidden or squared in ("first", "both"), start)
        self.bias = nn.Parameter(torch.zeros(n_hidden)) if n_hidden else None
        self.second = Dense(n_hidden, n_voxels, squared in ("second", "both"), start) if n_hidden else None

    def finish(self, sums: Tensor) -> Tensor:
        """From the first layer's output to the voxels."""
        return sums if self.second is None or self.bias is None else self.second((sums + self.bias).relu())

    def switching(self, sums: Tensor) -> float | None:
        """The share of hidden units that are off for some images and on for others. At 0 the head is linear."""
        if self.bias is None:
            return None
        on = (sums + self.bias > 0).float().mean(0)
        return float(((on > 0.05) & (on < 0.95)).float().mean())

    def forward(self, inputs: Tensor) -> Tensor:
        return self.finish(self.first(self.scale(inputs)))


class Network(nn.Module):
    """A core and a readout. Where the inputs are features of a frozen core already, the core is None."""

    def __init__(self, core: Core | None, readout: Readout) -> None:
        super().__init__()
        self.core, self.readout = core, readout

    def features(self, inputs: Tensor) -> Tensor:
        """What the readout is given."""
        return inputs if self.core is None else self.core(inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.readout(self.features(inputs))
