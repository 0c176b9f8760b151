"""The pieces that a claim is made of, and when each agrees with the paper."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from vimenc_core.analysis.estimates import FEWEST_SEEDS, Estimate

FEWEST_VOXELS = 10
FEWEST_IMAGES = 10
LEVEL = 0.01  # Mean accuracies closer than this count as no difference: half of the papers' smallest effect.
_ROUNDING = 1e-9


class Outcome(StrEnum):
    """What one piece of evidence says of the paper."""

    AGREES = "agrees"
    DISAGREES = "disagrees"
    OPEN = "open"
    UNTESTED = "not tested"


class Check(NamedTuple):
    """One of the paper's own statistics for each seed, and the range in which it agrees with the paper."""

    label: str
    values: np.ndarray
    low: float
    high: float = np.inf
    counts: np.ndarray | None = None  # For a percentage, how many voxels it is of, for each seed.
    grace: float = 0  # Up to this far outside the range, it leaves a claim open but does not refute it.

    def outcome(self) -> tuple[Outcome, str]:
        """It agrees if every seed is in the range, or the 95% interval of their mean is.

        It disagrees only if that interval is outside, because a few seeds can all fall on the wrong side by chance.
        """
        if self.counts is not None and self.counts.min() < FEWEST_VOXELS:
            return Outcome.UNTESTED, f"Too few voxels to count ({self.counts.min():.0f})"
        if np.isnan(self.values).any():
            return Outcome.UNTESTED, "Could not be measured"
        seeds = interval = self.values.min(), self.values.max()
        if (n := len(self.values)) >= FEWEST_SEEDS:
            reach = stdtrit(n - 1, 0.975) * self.values.std(ddof=1) / n**0.5
            interval = self.values.mean() - reach, self.values.mean() + reach
        # A value on the edge of a tolerance is inside it, but "above 53%" leaves out 53%.
        low = self.low + _ROUNDING if np.isinf(self.high) else self.low - _ROUNDING
        high = self.high + _ROUNDING
        if any(low <= least and most <= high for least, most in (seeds, interval)):
            return Outcome.AGREES, ""
        if interval[1] < low - self.grace or high + self.grace < interval[0]:
            return Outcome.DISAGREES, "Not as published"
        if seeds[1] < low or high < seeds[0]:
            return Outcome.OPEN, "Not as published, but too close to refute"
        return Outcome.OPEN, "Depends on the seed"


class Contrast(NamedTuple):
    """A paired difference that the paper expects above zero, or with `level` near it."""

    label: str
    difference: Estimate
    models: tuple[Estimate, ...]  # The accuracies that are compared.
    level: bool = False
    n_rivals: int = 1  # How many contrasts the claim has. Any one of them could refute it by chance.

    def outcome(self) -> tuple[Outcome, str]:
        """Judged by the 95% interval. Between models that predict nothing, no difference means anything."""
        if any(np.isnan(model.value) for model in self.models):
            return Outcome.UNTESTED, "Could not be measured"
        if not any(model.interval(0.999)[0] > 0 for model in self.models):
            return Outcome.OPEN, "Neither model beats chance"
        low, high = self.difference.interval()
        surely_low, surely_high = self.difference.interval(1 - 0.05 / self.n_rivals)
        if self.level:
            agrees = low > -LEVEL and high < LEVEL
            disagrees = (surely_low > 0 or surely_high < 0) and abs(self.difference.value) > LEVEL
        else:
            agrees, disagrees = low > 0, surely_high < 0
        if agrees:
            return Outcome.AGREES, ""
        if disagrees:
            return Outcome.DISAGREES, "Differs" if self.level else "Goes the other way"
        return Outcome.OPEN, "Too close to call"
