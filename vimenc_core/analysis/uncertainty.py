"""Intervals from resampling the test images, and control of false discoveries."""

import numpy as np
import pandas as pd

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.analysis.nulls import unit_columns


def resampled_accuracy(
    predicted: np.ndarray, measured: np.ndarray, n_resamples: int = 1000, seed: int = 0
) -> np.ndarray:
    """Each voxel's correlation on images drawn with replacement, (n_resamples, n_voxels).

    The same seed draws the same images for every model, so differences between models are paired. All
    voxels share each draw, which keeps their correlations with one another.
    """
    n = len(measured)
    shares = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), n_resamples) / n
    x, y = unit_columns(predicted.astype(float)), unit_columns(measured.astype(float))
    mean_x, mean_y = shares @ x, shares @ y
    variances = (shares @ x**2 - mean_x**2) * (shares @ y**2 - mean_y**2)
    return (shares @ (x * y) - mean_x * mean_y) / np.sqrt(variances.clip(1e-20))


def mean_intervals(observed: pd.Series, resampled: np.ndarray) -> pd.DataFrame:
    """Each area's mean of `observed`, with the 95% interval of the same mean over the resamples."""
    rows = {}
    for area, values in by_area(observed.dropna()).items():
        means = resampled[:, values.index.get_level_values("voxel")].mean(axis=1)
        rows[area] = [values.mean(), *np.quantile(means, [0.025, 0.975])]
    return pd.DataFrame.from_dict(rows, orient="index", columns=["mean", "low", "high"]).rename_axis("area")


def discoveries(accuracy: pd.Series, n_images: int, rate: float = 0.05) -> pd.Series:
    """Which voxels pass Benjamini and Hochberg's procedure over all areas together, one-sided."""
    from scipy.stats import beta, false_discovery_control  # A second to import; one chapter needs it.

    scored = accuracy.dropna()
    p = beta.sf((scored.to_numpy() + 1) / 2, n_images / 2 - 1, n_images / 2 - 1)
    return pd.Series(false_discovery_control(p) <= rate, scored.index, name=accuracy.name)
