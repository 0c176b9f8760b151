"""Arrays of images to square tensors."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from vimenc_core.pixels import as_float

_LUMA = (0.299, 0.587, 0.114)


def to_batch(images: np.ndarray) -> Tensor:
    """Images as (n, 1 or 3, height, width), from 0 to 1."""
    batch = torch.tensor(np.ascontiguousarray(as_float(images)))
    return batch[:, None] if batch.ndim == 3 else batch.permute(0, 3, 1, 2)


def stretch(batch: Tensor, size: int) -> Tensor:
    """A batch at `size` x `size` pixels. Nothing is cropped."""
    return batch if batch.shape[2:] == (size, size) else interpolate(batch, size, mode="bilinear", antialias=True)


def pool(maps: Tensor, side: int) -> Tensor:
    """Average (n, channels, height, width) down to at most `side` x `side` positions."""
    if maps.shape[-1] <= side:
        return maps
    # Apple GPUs pool only by whole factors.
    return adaptive_avg_pool2d(maps.cpu() if maps.is_mps else maps, side).to(maps.device)


def luminance(batch: Tensor) -> Tensor:
    """From (n, 1 or 3, height, width) to (n, height, width), with mid-grey at 0."""
    return (batch[:, 0] if batch.shape[1] == 1 else batch.permute(0, 2, 3, 1) @ batch.new_tensor(_LUMA)) - 0.5


def to_square(images: np.ndarray, size: int, device: torch.device) -> Tensor:
    """Stretch images to (n, 1 or 3, size, size), from 0 to 1."""
    return stretch(to_batch(images), size).to(device)


def to_grey(images: np.ndarray, size: int, device: torch.device) -> Tensor:
    """Luminance, (n, size, size), with mid-grey at 0."""
    starts = range(0, len(images), 256)
    return torch.cat([luminance(to_square(images[start : start + 256], size, device)) for start in starts])
