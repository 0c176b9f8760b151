"""Kernel ridge regression averaged over many kernels, weighted per voxel by marginal likelihood."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from vimenc_core.devices import for_linalg


class AveragedFit(NamedTuple):
    """Each voxel's likeliest kernels, one to a slot."""

    kernels: Tensor  # (n_slots, n_voxels), places in the sequence of kernels
    shares: Tensor  # (n_slots, n_voxels), summing to 1 over slots
    duals: Tensor  # (n_slots, n_voxels, n_images)
    offsets: Tensor  # (n_slots, n_voxels)

    def predict(self, kernels: Iterable[Tensor]) -> Tensor:
        """From each kernel between new and training images, (n_new, n_images), to (n_new, n_voxels)."""
        predicted = None
        for number, kernel in enumerate(kernels):
            if predicted is None:
                predicted = (self.shares * self.offsets).sum(0).repeat(len(kernel), 1)
            slots, voxels = torch.where(self.kernels == number)
            predicted[:, voxels] += kernel @ self.duals[slots, voxels].T * self.shares[slots, voxels]
        assert predicted is not None
        return predicted


def solve_averaged(
    kernels: Iterable[Tensor], responses: Tensor, n_slots: int, temperature: float
) -> tuple[AveragedFit, Tensor]:
    """Fit centred responses (n_images, n_voxels). Also returns their leave-one-out predictions.

    Kernels are seen one at a time, and only those voxels for which one enters the best `n_slots` pay
    for its coefficients.
    """
    n, n_voxels = responses.shape
    alphas = torch.logspace(-1.5, 3, 19).to(responses)
    likelihoods = responses.new_full((n_slots, n_voxels), -torch.inf)
    numbers = torch.full_like(likelihoods, -1, dtype=torch.int64)
    offsets, duals = torch.zeros_like(likelihoods), responses.new_zeros(n_slots, n_voxels, n)
    residuals = torch.zeros_like(duals, dtype=torch.float16)  # Half the memory, and z-scores need no more.
    for number, kernel in enumerate(kernels):
        means = kernel.mean(0)
        centred = kernel - means - means[:, None] + means.mean()
        scale = centred.diagonal().mean().clamp_min(1e-6)
        values, vectors = (part.to(responses) for part in torch.linalg.eigh(for_linalg(centred / scale)))
        inverses = 1 / (values.clamp_min(0) + alphas[:, None])
        projected = responses.T @ vectors
        # The noise variance is profiled out, and the intercept's direction is left out of the determinant.
        log_determinants = -inverses.log().sum(1) - alphas.log()
        likelihood, best = (-(n - 1) / 2 * (projected.square() @ inverses.T).log() - log_determinants / 2).max(1)

        weakest, slots = likelihoods.min(0)
        (voxels,) = torch.where(likelihood > weakest)
        place, best = (slots[voxels], voxels), best[voxels]
        coefficients = (projected[voxels] * inverses[best]) @ vectors.T
        residuals[place] = (coefficients / (inverses @ vectors.square().T)[best]).half()
        coefficients = (coefficients - coefficients.mean(1, keepdim=True)) / scale
        likelihoods[place], numbers[place] = likelihood[voxels], number
        duals[place], offsets[place] = coefficients, -coefficients @ means
    shares = (likelihoods / temperature).softmax(0)
    left_out = responses.T - sum(share[:, None] * residual for share, residual in zip(shares, residuals, strict=True))
    return AveragedFit(numbers, shares, duals, offsets), left_out.T
