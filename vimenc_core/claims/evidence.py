"""What claims are judged on: one subject's measured and predicted test responses, as arrays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vimenc_core.analysis.estimates import Estimate, mean_accuracy
from vimenc_core.claims.checks import FEWEST_VOXELS
from vimenc_core.correlation import correlate, significance_threshold, top_mean
from vimenc_core.runs.plan import SEED_SPREAD, VARIANTS, high_targets
from vimenc_core.runs.selection import HELD_OUT

BEST = "<best>"  # As a source: whichever `best_sources` gives for each seed.


class Result(NamedTuple):
    """One model's result in one area, for each seed."""

    predicted: np.ndarray  # (n_seeds, n_images, n_voxels); NaN where a fit had nothing to train on
    validation: np.ndarray  # (n_seeds, n_voxels), accuracies on images set aside from training; NaN if none were


@dataclass(frozen=True)
class Evidence:
    """`fetch` takes a result's name, a protocol, an area, and a source area or None.

    `responsive` takes an area, and marks the voxels that the *training* images show to respond at all.
    `protocol` and `stand_ins`, which puts one result in another's place, say how the evidence is being read.
    """

    measured: Mapping[str, np.ndarray]  # Per area, (n_images, n_voxels).
    levels: Sequence[str]  # Xiao's hierarchy, from low to high.
    fetch: Callable[[str, str, str, str | None], Result]
    responsive: Callable[[str], np.ndarray]
    subject: str = "S1"
    images: str = "test"  # The same text for two subjects says that they saw the same test images.
    protocol: str = HELD_OUT
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    _kept: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    @property
    def n_images(self) -> int:
        """The number of test images."""
        return len(next(iter(self.measured.values())))

    @property
    def threshold(self) -> float:
        """The accuracy that counts as significant."""
        return significance_threshold(self.n_images)

    @property
    def high_targets(self) -> list[str]:
        """The areas that stand for Xiao's V4 and LO."""
        return high_targets(self.levels)

    def below(self, target: str) -> list[str]:
        """A target's sources."""
        return list(self.levels[: self.levels.index(target)])

    def result(self, name: str, area: str, source: str | None = None) -> Result:
        """The predictions of each seed."""
        if source != BEST:
            return self.fetch(self.stand_ins.get(name, name), self.protocol, area, source)
        results = [self.result(name, area, best) for best in self.best_sources(name, area)]
        return Result(*(np.stack([result[part][seed] for seed, result in enumerate(results)]) for part in range(2)))

    def best_sources(self, name: str, area: str) -> list[str]:
        """For each seed, the source with the highest Top-300 accuracy on the images that the protocol chooses by."""
        sources = self.below(area)
        scores = [
            self.result(name, area, s).validation if self.protocol == HELD_OUT else self.accuracy(name, area, s)
            for s in sources
        ]
        return [sources[best] for best in np.nan_to_num(top_mean(scores), nan=-1).argmax(axis=0)]

    def accuracy(self, name: str, area: str, source: str | None = None) -> np.ndarray:
        """Test correlations, (n_seeds, n_voxels). A voxel whose test responses are all alike scores 0."""

        def measure() -> np.ndarray:
            r = correlate(self.result(name, area, source).predicted, self.measured[area])
            return np.where(np.ptp(self.measured[area], axis=0) > 0, r, 0)

        return self._once(measure, "accuracy", name, area, source)

    def mean(self, name: str, area: str, source: str | None = None, voxels: np.ndarray | None = None) -> Estimate:
        """The mean accuracy over some voxels of the area; by default, over those that respond.

        The others would add no signal to a difference, but all of their shared noise.
        """

        def measure() -> Estimate:
            predicted, measured = self.result(name, area, source).predicted, self.measured[area]
            columns = self.judged_voxels(area) if voxels is None else voxels
            label, spread = f"{name} {source} {area} {self.subject}", SEED_SPREAD.get(VARIANTS[name].model, 0)
            return mean_accuracy(predicted[..., columns], measured[:, columns], self.images, label, spread)

        return self._once(measure, "mean", name, area, source) if voxels is None else measure()

    def judged_voxels(self, area: str) -> np.ndarray:
        """The columns that a finding is about: those that respond, or all if too few do."""
        if (key := ("judged", area)) not in self._kept:
            marked = self.responsive(area)
            self._kept[key] = np.flatnonzero(marked | (marked.sum() < FEWEST_VOXELS))
        return self._kept[key]

    def _once(self, measure: Callable[[], Any], what: str, name: str, area: str, source: str | None) -> Any:
        key = what, self.stand_ins.get(name, name), self.protocol, area, source
        if key not in self._kept:
            self._kept[key] = measure()
        return self._kept[key]
