"""Two models, voxel by voxel."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from vimenc_core.analysis.accuracy import by_area, side_by_side
from vimenc_core.analysis.nulls import permuted_advantages


@dataclass(frozen=True)
class Comparison:
    """`voxels` has the two accuracies as columns; `summary` has a row per area."""

    voxels: pd.DataFrame
    threshold: float
    summary: pd.DataFrame

    @property
    def wins(self) -> list[str]:
        """Areas where the first model's advantage is significant."""
        return self._significant(self.summary["advantage (%)"] > 50)

    @property
    def losses(self) -> list[str]:
        """Areas where the second model's advantage is significant."""
        return self._significant(self.summary["advantage (%)"] < 50)

    def _significant(self, side: pd.Series) -> list[str]:
        return list(self.summary.index[side & (self.summary["p"] < 0.05)])


def compare(
    model: pd.Series, control: pd.Series, threshold: float, test_on: Literal["either", "both"] = "either"
) -> Comparison:
    """How often `model` beats `control`, and whether coin tosses could do as well.

    Both papers draw their histograms over voxels that both models predict. Zhang tests over those that
    either predicts, and Xiao over those that both do.
    """
    voxels = side_by_side([model, control]).dropna(how="all")
    rows = {}
    for area, table in by_area(voxels).items():
        above = table.to_numpy() > threshold
        difference = table.iloc[:, 0].to_numpy() - table.iloc[:, 1].to_numpy()
        decided = np.abs(difference) > 0
        both, either = above.all(axis=1) & decided, above.any(axis=1) & decided
        tested = difference[both if test_on == "both" else either]
        advantage = _percent_positive(tested)
        chance = np.abs(permuted_advantages(len(tested)) - 50)
        extreme = np.sum(chance >= abs(advantage - 50) - 1e-9)
        rows[area] = {
            "both significant": int(both.sum()),
            "better among those (%)": _percent_positive(difference[both]),
            "voxels tested": len(tested),
            "advantage (%)": advantage,
            "needed (%)": 50 + np.quantile(chance, 0.95) if len(tested) else np.nan,
            "p": (extreme + 1) / (len(chance) + 1) if len(tested) else np.nan,
        }
    return Comparison(voxels, threshold, pd.DataFrame.from_dict(rows, orient="index").rename_axis("area"))


def _percent_positive(values: np.ndarray) -> float:
    return 100 * float(np.mean(values > 0)) if len(values) else np.nan
