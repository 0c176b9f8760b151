"""Arrays of images to square tensors."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from vimenc_core.pixels import as_float

_LUMA = (0.299, 0.587, 0.114)


def to_square(images: np.ndarray, size: int, device: torch.device) -> Tensor:
    """Stretch images to (n, 1 or 3, size, size), from 0 to 1. Nothing is cropped."""
    batch = torch.tensor(np.ascontiguousarray(as_float(images)))
    batch = batch[:, None] if batch.ndim == 3 else batch.permute(0, 3, 1, 2)
    if batch.shape[2:] != (size, size):
        batch = interpolate(batch, size, mode="bilinear", antialias=True)
    return batch.to(device)


def to_grey(images: np.ndarray, size: int, device: torch.device) -> Tensor:
    """Luminance, (n, size, size), with mid-grey at 0."""
    squares = []
    for start in range(0, len(images), 256):
        batch = to_square(images[start : start + 256], size, device)
        grey = batch[:, 0] if batch.shape[1] == 1 else batch.permute(0, 2, 3, 1) @ batch.new_tensor(_LUMA)
        squares.append(grey - 0.5)
    return torch.cat(squares)
