"""Telling which image was seen (Kay et al. 2008, doi:10.1038/nature06713)."""

import numpy as np

from vimenc_core.analysis.nulls import unit_columns


def identify(predicted: np.ndarray, measured: np.ndarray, n_voxels: int = 500) -> np.ndarray:
    """The correlation of each measured pattern (rows) with each predicted one (columns).

    Row i uses the voxels that are best predicted on all the images but i, so the image to be identified
    has no say in their choice. Both arrays are (n_images, n_voxels), on one scale for all voxels.
    """
    scored = np.isfinite(predicted).all(axis=0) & np.isfinite(measured).all(axis=0)
    predicted, measured = predicted[:, scored], measured[:, scored]
    n = len(measured)
    if scored.sum() < 3:  # Two voxels always correlate perfectly.
        return np.full((n, n), np.nan)
    x, y = unit_columns(predicted), unit_columns(measured)
    # Leaving a row out of a centred sum of products takes away n / (n - 1) times its own product.
    own = n / (n - 1)
    without = ((x * y).sum(axis=0) - own * x * y) / np.sqrt(((1 - own * x**2) * (1 - own * y**2)).clip(1e-20))
    similarity = np.empty((n, n))
    for image, best in enumerate(np.argsort(-without, axis=1)[:, :n_voxels]):
        similarity[image] = unit_columns(measured[image, best]) @ unit_columns(predicted[:, best].T)
    return similarity


def percent_identified(similarity: np.ndarray) -> float:
    """How often the image that was seen has the most similar prediction."""
    if np.isnan(similarity).any():
        return np.nan
    return 100 * float(np.mean(similarity.argmax(axis=1) == np.arange(len(similarity))))
