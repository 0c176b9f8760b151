"""Putting features on a common scale."""

import torch
from torch import Tensor


def fit_scaling(features: Tensor) -> dict[str, Tensor]:
    """Z-score (n_images, ...) and bring an image's vector to about unit length.

    A tenth of the typical spread is added to each feature's own, so that a unit which hardly ever
    fires is not blown up to the size of the others.
    """
    mean = features.mean(0)
    spread = (features - mean).square_().mean(0).sqrt_()
    gain = 1 / (spread + 0.1 * spread.mean() + torch.finfo(spread.dtype).eps)
    return {"mean": mean, "gain": gain / (spread * gain).norm().clamp_min(1e-6)}


def apply_scaling(features: Tensor, scaling: dict[str, Tensor]) -> Tensor:
    """A scaled copy."""
    return (features - scaling["mean"]).mul_(scaling["gain"])
