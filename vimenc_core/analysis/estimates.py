"""Mean accuracies with intervals that cover both the luck of the test images and that of training.

All voxels see the same images and neighbours share noise, so voxels are not independent witnesses. Images are.
Their share of the error comes from the jackknife, which leaves out one image at a time for all voxels together.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

FEWEST_SEEDS = 3  # With fewer, the spread between seeds is assumed and not measured.


@dataclass(frozen=True)
class Estimate:
    """A statistic, with how far each source of error moves it. Estimates that share a source stay paired."""

    by_seed: np.ndarray
    without_image: Mapping[str, np.ndarray]  # Per set of test images, the change when each is left out.
    assumed: Mapping[str, float]  # Per model with too few seeds, the change by one assumed SD.

    @property
    def value(self) -> float:
        """The mean over seeds."""
        return float(self.by_seed.mean())

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """A t interval, with Welch and Satterthwaite's degrees of freedom for the sum of the variances."""
        parts = [((len(d) - 1) * d.var(), len(d) - 1.0) for d in self.without_image.values()]
        parts += [(change**2, np.inf) for change in self.assumed.values()]
        if (n_seeds := len(self.by_seed)) >= FEWEST_SEEDS:
            parts.append((self.by_seed.var(ddof=1) / n_seeds, n_seeds - 1.0))
        variances, freedoms = np.array(parts).T
        freedom = variances.sum() ** 2 / (variances**2 / freedoms).sum() if (variances / freedoms).any() else np.inf
        reach = float(stdtrit(freedom, (1 + level) / 2) * np.sqrt(variances.sum()))
        return self.value - reach, self.value + reach

    def __sub__(self, other: Estimate) -> Estimate:
        return combine(np.subtract, self, other)


def combine(function: Callable[..., Any], *estimates: Estimate) -> Estimate:
    """A smooth function of several estimates, with their errors carried through it."""
    centre = function(*(estimate.value for estimate in estimates))

    def carried(changes: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        moved = {
            key: [estimate.value + own.get(key, 0) for estimate, own in zip(estimates, changes, strict=True)]
            for key in dict.fromkeys(key for own in changes for key in own)
        }
        return {key: function(*values) - centre for key, values in moved.items()}

    return Estimate(
        function(*(estimate.by_seed for estimate in estimates)),
        carried([estimate.without_image for estimate in estimates]),
        carried([estimate.assumed for estimate in estimates]),
    )


def average(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of several estimates, such as those of subjects or of folds."""
    return combine(lambda *values: sum(values) / len(values), *estimates)


def mean_accuracy(
    predicted: np.ndarray,
    measured: np.ndarray,
    images: str = "test",
    model: str = "",
    seed_spread: float = 0,
    weights: np.ndarray | None = None,
) -> Estimate:
    """The mean over voxels of the correlation of `predicted`, ([n_seeds,] n_images, n_voxels), with `measured`.

    `images` names the set of test images and `model` the model, so that estimates can be paired. `seed_spread`
    is the SD between seeds, as a share of the mean, to assume if there are too few seeds to measure it.
    `weights` multiply the voxels' correlations and sum to 1 by default.
    """
    n = len(measured)
    weights = np.full(measured.shape[1], 1 / measured.shape[1]) if weights is None else weights
    y = unit_columns(measured.astype(float))
    # Leaving a row out of a centred sum of products takes away n / (n - 1) times its own product.
    own = n / (n - 1)
    by_seed, changes = [], []
    for one_seed in predicted.reshape(-1, *measured.shape):
        x = unit_columns(one_seed.astype(float))
        r = (products := x * y).sum(axis=0)
        without = (r - own * products) / np.sqrt(((1 - own * x**2) * (1 - own * y**2)).clip(1e-12))
        by_seed.append(r @ weights)
        changes.append((without - r) @ weights)
    assumed = {}
    if seed_spread and len(by_seed) < FEWEST_SEEDS:
        assumed[model] = seed_spread * float(np.mean(by_seed)) / len(by_seed) ** 0.5
    return Estimate(np.array(by_seed), {images: np.mean(changes, axis=0)}, assumed)


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Centre each column and scale it to unit length, so that inner products are correlations."""
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)


def interval_table(estimates: Mapping[Any, Estimate], names: Sequence[str]) -> pd.DataFrame:
    """A row for each estimate, with its `mean` and the `low` and `high` ends of its 95% interval."""
    index = pd.MultiIndex.from_tuples(list(estimates), names=names)
    return pd.DataFrame([(e.value, *e.interval()) for e in estimates.values()], index, ["mean", "low", "high"])
