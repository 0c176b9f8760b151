"""Regularised orthogonal matching pursuit (Needell and Vershynin 2009, doi:10.1007/s10208-008-9031-3)."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from vimenc_core.devices import block_size, for_linalg
from vimenc_core.progress import progress

_MAX_RIDGES = 16
_STRIP_ROWS = 48


class SparseFit(NamedTuple):
    """A few weighted features per voxel. Slots that a voxel does not use have weight 0."""

    support: Tensor  # (n_voxels, n_slots), feature numbers
    weights: Tensor  # (n_voxels, n_slots)
    intercept: Tensor  # (n_voxels,)

    def predict(self, features: Tensor) -> Tensor:
        """From (n_images, n_features) to (n_images, n_voxels)."""
        columns = features.T.contiguous()
        sums = torch.nn.functional.embedding_bag(
            self.support, columns, per_sample_weights=self.weights.to(columns.dtype), mode="sum"
        )
        return sums.T + self.intercept


def solve_romp(
    features: Tensor, responses: Tensor, sparsity: int, stop_factor: float = 2, block: int | None = None
) -> SparseFit:
    """Fit each column of responses (n_images, n_voxels) on features (n_images, n_features).

    Each round takes the `sparsity` features that correlate most with the residual, keeps the most
    energetic group among them that lies within a factor of two, and refits the whole support. A voxel
    stops at `stop_factor * sparsity` features, after `sparsity` rounds, or when its residual vanishes.
    """
    return romp_path(features, responses, sparsity, [stop_factor], block)[0]


def romp_path(
    features: Tensor, responses: Tensor, sparsity: int, stop_factors: Sequence[float], block: int | None = None
) -> list[SparseFit]:
    """What `solve_romp` gives for each of some ascending stop factors, at the cost of the last alone."""
    n_images, n_features = features.shape
    means, offsets = features.mean(0), responses.mean(0)
    # One row per feature, so that gathering a support is a copy of rows. The last row pads supports.
    atoms = features.new_zeros(n_features + 1, n_images)
    torch.sub(features.T, means[:, None], out=atoms[:-1])
    lengths = atoms[:-1].norm(dim=1)
    constant = lengths <= 16 * torch.finfo(atoms.dtype).eps * n_images**0.5 * means.abs()
    gains = torch.where(constant, 0, 1 / lengths)
    atoms[:-1] *= gains[:, None]

    most = min(n_features, n_images - 1)
    limits = [min(int(factor * sparsity), most) for factor in stop_factors]
    n_slots = max(1, min(limits[-1] + sparsity - 1, most))
    block = block or block_size(n_features * atoms.element_size(), atoms.device)
    blocks = (responses - offsets).T.contiguous().split(block)
    parts = [_pursue(atoms, targets, sparsity, limits, n_slots) for targets in progress(blocks, "ROMP")]
    supports, weights = (torch.cat(part, dim=1) for part in zip(*parts, strict=True))
    supports.clamp_max_(n_features - 1)
    weights *= gains[supports]
    intercepts = offsets - (weights * means[supports]).sum(2)
    return [SparseFit(*fit) for fit in zip(supports, weights, intercepts, strict=True)]


def _pursue(atoms: Tensor, targets: Tensor, sparsity: int, limits: list[int], n_slots: int) -> tuple[Tensor, Tensor]:
    """Grow the supports of a block of centred targets, (n_voxels, n_images).

    Returns the supports and the weights as they stood at each limit, both (n_limits, n_voxels, n_slots).
    """
    padding = len(atoms) - 1
    all_supports = torch.full((len(limits), len(targets), n_slots), padding, device=atoms.device)
    all_weights = targets.new_zeros(all_supports.shape)
    support, weights, residuals = all_supports[-1], all_weights[-1], targets.clone()
    tolerance = 100 * torch.finfo(atoms.dtype).eps * targets.norm(dim=1)
    active = torch.arange(len(targets), device=atoms.device)
    for _ in range(sparsity):
        sizes_before = (support[active] != padding).sum(1)
        strengths = (residuals[active] @ atoms.T).abs_().scatter_(1, support[active], 0)
        strongest, names = strengths.topk(min(sparsity, padding), dim=1)
        added = _regularise(strongest) & (strongest > tolerance[active, None])
        merged = torch.cat([support[active], names.where(added, padding)], dim=1)
        order = (merged == padding).to(torch.uint8).argsort(dim=1, stable=True)
        support[active] = merged.gather(1, order[:, :n_slots])
        sizes = (support[active] != padding).sum(1)
        width = max(1, int(sizes.max()))
        # On a CPU, the gathered rows of a few voxels stay in the cache for the products that follow.
        row_bytes = width * atoms.shape[1] * atoms.element_size()
        for voxels in active.split(max(1, block_size(row_bytes, atoms.device) // 8)):
            weights[voxels, :width], residuals[voxels] = _refit(atoms, support[voxels, :width], targets[voxels])
        for earlier, limit in enumerate(limits[:-1]):
            going = active[sizes_before < limit]
            all_supports[earlier, going], all_weights[earlier, going] = support[going], weights[going]
        active = active[added.any(1) & (sizes < limits[-1])]
        if not len(active):
            break
    return all_supports, all_weights


def _regularise(strongest: Tensor) -> Tensor:
    """In each row of descending values, mark the run within a factor of two that has the most energy."""
    places = torch.arange(strongest.shape[1], device=strongest.device)
    ends = torch.searchsorted(-strongest, -strongest / 2, right=True)
    totals = torch.nn.functional.pad(strongest.square().cumsum(1), (1, 0))
    start = (totals.gather(1, ends) - totals[:, :-1]).argmax(1, keepdim=True)
    return (places >= start) & (places < ends.gather(1, start))


def _refit(atoms: Tensor, support: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Least squares for each voxel on its own support: the weights and the residuals."""
    rows = atoms.index_select(0, support.flatten()).unflatten(0, support.shape)
    gram = for_linalg(_lower_gram(rows))
    # A ridge the size of the rounding error copes with padding and duplicate features; a second pass
    # on the residual takes its bias out again.
    ridge = gram.new_full((len(gram), 1), max(support.shape[1], 32) * torch.finfo(gram.dtype).eps)
    for _ in range(_MAX_RIDGES):
        gram.diagonal(dim1=1, dim2=2).add_(ridge)
        factor, failed = torch.linalg.cholesky_ex(gram)
        if not failed.any():
            break
        ridge *= 10 * (failed[:, None] > 0)  # Nearly constant features round worse than others.
    else:
        raise FloatingPointError("ROMP cannot factorise a support. Are the features too large for their type?")
    weights, residuals = targets.new_zeros(len(rows), 1, rows.shape[1]), targets[:, None]
    for _ in range(2):
        step = torch.cholesky_solve(for_linalg(residuals @ rows.mT).mT, factor).mT.to(rows.device)
        weights, residuals = weights + step, residuals - step @ rows
    return weights[:, 0], residuals[:, 0]


def _lower_gram(rows: Tensor) -> Tensor:
    """`rows @ rows.mT` on and below the diagonal, which is all that Cholesky reads. A CPU skips most of the rest."""
    if not rows.is_cpu:
        return rows @ rows.mT
    width = rows.shape[1]
    gram = rows.new_zeros(len(rows), width, width)
    for start in range(0, width, _STRIP_ROWS):
        end = start + _STRIP_ROWS
        gram[:, start:end, :end] = rows[:, start:end] @ rows[:, :end].mT
    return gram
