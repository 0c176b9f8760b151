"""Arrays of images to square tensors."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, interpolate

_LUMA = (0.299, 0.587, 0.114)


def to_batch(images: np.ndarray, device: torch.device | None = None) -> Tensor:
    """Images as (n, 1 or 3, height, width), from 0 to 1."""
    batch = torch.tensor(np.ascontiguousarray(images), device=device)
    batch = batch / 255 if batch.dtype == torch.uint8 else batch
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


def to_grey(images: np.ndarray, size: int, device: torch.device) -> Tensor:
    """Luminance, stretched to (n, size, size), with mid-grey at 0."""
    step = max(1, 2**22 // images[0].size)
    batches = (to_batch(images[start : start + step], device) for start in range(0, len(images), step))
    return torch.cat([luminance(stretch(batch, size)) for batch in batches])
