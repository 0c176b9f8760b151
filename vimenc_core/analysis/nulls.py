"""What chance alone would give."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vimenc_core.profiles import top_count

N_PERMUTATIONS = 1000


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to unit length, so that inner products are correlations."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)


def permuted_correlations(
    predicted: np.ndarray, measured: np.ndarray, n_permutations: int = N_PERMUTATIONS, seed: int = 0
) -> np.ndarray:
    """Each voxel's correlation with the images shuffled, (n_permutations, n_voxels)."""
    rng = np.random.default_rng(seed)
    orders = np.array([rng.permutation(len(measured)) for _ in range(n_permutations)])
    null = np.empty((n_permutations, measured.shape[1]), np.float32)
    step = max(1, 2**16 // len(measured))  # Voxels whose responses stay in the cache through all the shuffles.

    def fill(start: int) -> None:
        block = slice(start, start + step)
        x, y = (unit_columns(values[:, block]).astype(np.float32, order="C") for values in (predicted, measured))
        for first in range(0, n_permutations, 8):
            shuffles = slice(first, first + 8)
            null[shuffles, block] = np.einsum("iv,piv->pv", x, y.take(orders[shuffles], axis=0))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, measured.shape[1], step)))
    return null


def null_threshold(null: np.ndarray, p: float = 0.001) -> float:
    """The value that a share p of all shuffles exceeds."""
    return float(np.nanquantile(null, 1 - p))


def permuted_advantages(n_voxels: int, n_permutations: int = N_PERMUTATIONS, seed: int = 0) -> np.ndarray:
    """A model's percentage of wins when each voxel's two accuracies are swapped on the toss of a coin."""
    return 100 * np.random.default_rng(seed).binomial(n_voxels, 0.5, n_permutations) / max(n_voxels, 1)


def noise_floor(n_voxels: int, n_images: int, seed: int = 0) -> float:
    """The Top-300 accuracy of an area with no signal: ranking by test accuracy alone produces it."""
    shape = (n_images - 2) / 2  # A chance correlation is a symmetric beta variable stretched over -1 to 1.
    chance = 2 * np.random.default_rng(seed).beta(shape, shape, (100, n_voxels)) - 1
    return float(np.sort(chance, axis=1)[:, -top_count(n_voxels) :].mean())
