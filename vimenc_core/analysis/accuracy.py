"""Summaries of per-voxel accuracies: series indexed by area and voxel, as `Run.accuracy` gives them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from vimenc_core.profiles import top_count


def by_area(values: Any) -> dict[str, Any]:
    """A series or table split by area, in order."""
    return dict(list(values.groupby("area", sort=False)))


def side_by_side(accuracies: Iterable[pd.Series]) -> pd.DataFrame:
    """One column per model, over the voxels that all of them cover."""
    return pd.concat(list(accuracies), axis=1, join="inner")


def per_area(accuracies: Iterable[pd.Series], summary: Callable[[pd.Series], float]) -> pd.DataFrame:
    """Areas by models."""
    columns = {a.name: {area: summary(r) for area, r in by_area(a).items()} for a in accuracies}
    return pd.DataFrame(columns).rename_axis("area")


def percent_above(accuracy: pd.Series, threshold: float) -> float:
    """The percentage of scored voxels above a threshold."""
    return 100 * (accuracy.dropna() > threshold).mean()


def top_mean(accuracy: pd.Series, count: int | None = None, ranked_by: pd.Series | None = None) -> float:
    """The mean of the best voxels: Xiao's Top-300 unless `count` says otherwise."""
    ranking = (accuracy if ranked_by is None else ranked_by).dropna()
    return accuracy[ranking.nlargest(count or top_count(len(accuracy))).index].mean()


def best_model_shares(accuracies: Iterable[pd.Series], threshold: float) -> pd.DataFrame:
    """Of each area's voxels that any model predicts, the percentage that each predicts best."""
    table = side_by_side(accuracies)
    wins = table.eq(table.max(axis=1), axis=0)
    wins = wins.div(wins.sum(axis=1), axis=0)  # Ties are shared.
    wins[~(table.max(axis=1) > threshold)] = np.nan
    return 100 * wins.groupby("area", sort=False).mean()
