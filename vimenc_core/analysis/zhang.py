"""The analyses of Zhang et al. 2019 that both a chapter and the scorecard need."""

import numpy as np
import pandas as pd

from vimenc_core.analysis.accuracy import per_area, side_by_side, top_mean
from vimenc_core.analysis.comparison import Comparison, compare
from vimenc_core.analysis.nulls import permuted_correlations
from vimenc_core.profiles import top_count
from vimenc_core.runs.plan import SWEEP
from vimenc_core.runs.run import Run

MODELS = ("dnn-tl", "gwp", "dnn-linear")
CONTROLS = MODELS[1:]


def against(run: Run, control: str, protocol: str | None = None, model: str = "dnn-tl") -> Comparison:
    """Fig. 3 and 4."""
    return compare(run.accuracy(model, protocol), run.accuracy(control, protocol), run.threshold)


def correlation_null(run: Run, protocol: str | None = None) -> np.ndarray:
    """DNN-TL's accuracies with the test images shuffled, (n_permutations, n_scored_voxels)."""
    scored = run.accuracy("dnn-tl", protocol).dropna().index.get_level_values("voxel")
    return permuted_correlations(run.predictions("dnn-tl", protocol)[:, scored], run.data.test_responses[:, scored])


def top_voxels(run: Run, protocol: str | None = None) -> pd.DataFrame:
    """Each model's mean over its own 50 best voxels, or the best third of a small area."""
    return per_area(
        (run.accuracy(name, protocol) for name in MODELS), lambda r: top_mean(r, min(50, top_count(len(r))))
    )


def gains(run: Run, protocol: str | None = None) -> pd.DataFrame:
    """What the mapping adds to DNN-linear, and the dynamic loss to that, over voxels that any of them predicts."""
    table = side_by_side(run.accuracy(name, protocol) for name in ("dnn-linear", "dnn-tl-static", "dnn-tl"))
    table[~(table.max(axis=1) > run.threshold)] = np.nan
    steps = table.groupby("area", sort=False).mean().diff(axis=1).iloc[:, 1:]
    return steps.set_axis(["non-linear mapping", "dynamic loss"], axis=1)


def mapping_matters_more(run: Run, protocol: str | None = None) -> list[str]:
    """Areas where the mapping gains more than the dynamic loss gains or loses."""
    table = gains(run, protocol)
    return list(table.index[table["non-linear mapping"] > table["dynamic loss"].abs()])


def conclusions(run: Run, protocol: str | None = None, model: str = "dnn-tl") -> dict[str, list[str]]:
    """The areas where DNN-TL significantly beats each control."""
    return {control: against(run, control, protocol, model).wins for control in CONTROLS}


def sweep_conclusions(run: Run, protocol: str | None = None) -> dict[float, dict[str, list[str]]]:
    """The conclusions at each value of lambda."""
    return {penalty: conclusions(run, protocol, name) for penalty, name in SWEEP.items()}
