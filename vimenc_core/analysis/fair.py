"""Controls that the papers lack."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vimenc_core.analysis import published, xiao
from vimenc_core.analysis.accuracy import by_area, percent_above, top_mean
from vimenc_core.analysis.uncertainty import mean_intervals, resampled_accuracy
from vimenc_core.runs.plan import HIERARCHICAL, ON_NOISE, VARIANTS
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import PROTOCOLS


def resampled(run: Run, name: str, **which: Any) -> np.ndarray:
    """A result's accuracies over resampled test images, (n_resamples, n_voxels)."""
    return resampled_accuracy(run.predictions(name, **which), run.data.test_responses)


def accuracy_intervals(run: Run, names: Sequence[str]) -> pd.DataFrame:
    """Mean accuracy by model and area."""
    tables = {VARIANTS[name].title: mean_intervals(run.accuracy(name), resampled(run, name)) for name in names}
    return pd.concat(tables, names=["model"])


def differences(run: Run, model: str, controls: Sequence[str]) -> pd.DataFrame:
    """The model's mean accuracy less each control's, by area."""
    accuracy, draws = run.accuracy(model), resampled(run, model)
    tables = {
        VARIANTS[name].title: mean_intervals(
            accuracy.sub(run.accuracy(name)).reindex(accuracy.index), draws - resampled(run, name)
        )
        for name in controls
    }
    return pd.concat(tables, names=["control"])


def hierarchy_differences(run: Run, model: str) -> pd.DataFrame:
    """A hierarchical model from its best lower source, less three controls, in each high area."""
    rows: dict[str, list[pd.DataFrame]] = {}
    for target in run.plan.high_targets:
        ours = {"name": model, "source": xiao.best_source(run, model, target), "target": target}
        controls: dict[str, dict[str, Any]] = {
            "the paper's control": {"name": xiao.CONTROL, "target": target},
            "target as its own source": {"name": model, "source": target, "target": target},
            "source trained on all areas": {"name": model, "joint": True, "target": target},
        }
        accuracy, draws = run.accuracy(**ours), resampled(run, **ours)
        for label, control in controls.items():
            table = mean_intervals(accuracy - run.accuracy(**control), draws - resampled(run, **control))
            rows.setdefault(label, []).append(table.reindex(pd.Index([target], name="area")))
    return pd.concat({label: pd.concat(tables) for label, tables in rows.items()}, names=["control"])


def clear_wins(differences: pd.DataFrame) -> list[str]:
    """Areas where the interval lies above zero against every control."""
    return [area for area, rows in by_area(differences).items() if (rows["low"] > 0).all()]


def noise_accuracies(run: Run, protocol: str) -> list[pd.Series]:
    """What each of the papers' models scores on voxels of pure noise."""
    return [run.accuracy(name, protocol, noise=True) for name in (*ON_NOISE, *HIERARCHICAL)]


def explained_by_selection(run: Run) -> pd.DataFrame:
    """Each published level beside what noise scores. Noise voxels are redrawn to the size of each area."""
    rng = np.random.default_rng(0)

    def noise_top(model: str, protocol: str, area: str) -> float:
        scores = run.accuracy(model, protocol, noise=True).to_numpy()
        return float(np.mean([top_mean(pd.Series(rng.choice(scores, run.plan.counts[area]))) for _ in range(20)]))

    rows = {}
    percents = [percent_above(run.accuracy("dnn-tl", p, noise=True), run.threshold) for p in PROTOCOLS]
    for area, value in published.PERCENT_SIGNIFICANT.items():
        rows[f"DNN-TL, significant voxels in {area} (%)"] = [value, *percents]
    for model, targets in published.TOP_300.items():
        for target, cells in targets.items():
            if target in run.plan.counts:
                best = max(value for source, value in cells.items() if source != target)
                for name, value in ((xiao.CONTROL, cells[target]), (model, best)):
                    rows[f"{VARIANTS[name].title}, Top-300 in {target}"] = [
                        value,
                        *(noise_top(name, p, target) for p in PROTOCOLS),
                    ]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["published", *(f"noise, {p}" for p in PROTOCOLS)])
    table["noise as % of published"] = 100 * table.iloc[:, 2] / table["published"]
    return table.rename_axis("quantity")
