"""The analyses of Xiao et al. 2022 that both a chapter and the scorecard need."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vimenc_core.analysis import published
from vimenc_core.analysis.accuracy import best_model_shares, top_mean
from vimenc_core.analysis.comparison import Comparison, compare
from vimenc_core.analysis.nulls import noise_floor
from vimenc_core.runs.plan import HIERARCHICAL
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import HELD_OUT, PROTOCOLS

CONTROL = "gabornet-control"


def _cell(model: str, source: str | Sequence[str], target: str) -> dict[str, Any]:
    """As in the paper's tables, an area that is its own source stands for the control."""
    return (
        {"name": CONTROL, "target": target} if source == target else {"name": model, "source": source, "target": target}
    )


def top_300(run: Run, model: str, source: str | Sequence[str], target: str, protocol: str | None) -> np.ndarray:
    """One cell of Table 1 or 2, for each seed."""
    cell = _cell(model, source, target)
    return np.array([top_mean(run.accuracy(**cell, protocol=protocol, seed=s)) for s in range(run.plan.seeds)])


def top_300_table(run: Run, model: str) -> pd.DataFrame:
    """Table 1 or 2, as means over seeds."""
    rows = []
    for target in run.plan.targets:
        floor = noise_floor(run.plan.counts[target], len(run.data.test_images))
        for source in [*run.plan.below(target), target]:
            row: dict[str, Any] = {"source": source, "target": target}
            row["published (S1)"] = published.TOP_300[model].get(target, {}).get(source, np.nan)
            for protocol in PROTOCOLS:
                values = top_300(run, model, source, target, protocol)
                row[protocol] = values.mean()
                if len(values) > 1:
                    row[f"SD, {protocol}"] = values.std(ddof=1)
            fits = [{**_cell(model, source, target), "protocol": HELD_OUT, "seed": s} for s in range(run.plan.seeds)]
            ranked = [
                top_mean(run.accuracy(**f), ranked_by=run.per_voxel(item="validation_accuracy", **f)) for f in fits
            ]
            rows.append({**row, "ranked on validation": np.mean(ranked), "noise floor": floor})
    return pd.DataFrame(rows).set_index(["source", "target"])


def best_source(run: Run, model: str, target: str, protocol: str | None = None) -> str:
    """The source with the highest Top-300 accuracy: on validation images if held out, else on test images."""
    protocol = protocol or run.settings.protocol
    item = "validation_accuracy" if protocol == HELD_OUT else "accuracy"
    sources = run.plan.below(target)
    scores = [top_mean(run.per_voxel(model, item, protocol, source=source, target=target)) for source in sources]
    return sources[int(np.nan_to_num(scores, nan=-1).argmax())]


def best_accuracy(run: Run, model: str, targets: Sequence[str], protocol: str | None = None) -> pd.Series:
    """A hierarchical model's accuracy in each target, from that target's best source."""
    sources = {target: best_source(run, model, target, protocol) for target in targets}
    return pd.concat(run.accuracy(model, protocol, source=s, target=t) for t, s in sources.items())


def against(
    run: Run, model: str, control: str, protocol: str | None = None, targets: Sequence[str] | None = None
) -> Comparison:
    """Fig. 3 and 4."""
    accuracy = best_accuracy(run, model, targets or run.plan.high_targets, protocol)
    return compare(accuracy, run.accuracy(control, protocol), run.threshold, test_on="both")


def source_shares(run: Run, model: str, protocol: str | None = None) -> pd.DataFrame:
    """A row of Fig. 5: per target, the percentage of voxels best encoded by the control and from each source."""
    rows = []
    for target in run.plan.targets:
        control = run.accuracy(CONTROL, protocol, target=target).rename("GaborNet-VE")
        sourced = [
            run.accuracy(model, protocol, source=s, target=target).rename(f"from {s}") for s in run.plan.below(target)
        ]
        rows.append(best_model_shares([control, *sourced], run.threshold))
    return pd.concat(rows)


def several_sources(run: Run) -> pd.DataFrame:
    """Section 4.4: Top-300 accuracy from all the lower areas at once, beside the best single one."""
    rows = {}
    for model in HIERARCHICAL:
        for target in run.plan.targets[1:]:
            sources = run.plan.below(target)
            options = {"best single source": best_source(run, model, target), "all sources": sources, "control": target}
            rows[model, "+".join(sources), target] = {
                name: top_300(run, model, source, target, None).mean() for name, source in options.items()
            }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "sources", "target"])


def advantages(gabornet: Comparison, cnn: Comparison) -> pd.DataFrame:
    """The tests behind Fig. 3 or 4."""
    return pd.concat({"GaborNet-VE": gabornet.summary, "CNN-EM": cnn.summary}, names=["control"]).iloc[:, 2:]


def read_table(run: Run, model: str, table: pd.DataFrame) -> str:
    """What Table 1 or 2 shows in this run, how far seeds move it, and why any cell is empty."""
    protocol = run.settings.protocol
    pairs = [(source, target) for source, target in table.index if source != target]
    better = [f"{s} → {t}" for s, t in pairs if table[protocol][s, t] > table[protocol][t, t]]
    text = f"Under the {protocol} protocol, {len(better)} of the {len(pairs)} paths beat their control"
    text += f": {', '.join(better)}. " if better else ". "
    if run.plan.seeds > 1:
        text += f"Over {run.plan.seeds} seeds a cell's SD is {table[f'SD, {protocol}'].median():.4f} at the median"
    else:
        text += "This is one seed (--seeds runs more), so it cannot show how far training noise moves a cell"
    text += "; many published differences between sources are about 0.003."
    results = [(p, run.details(model, p, source=s, target=t)) for s, t in pairs for p in PROTOCOLS]
    return " ".join([text, *dict.fromkeys(f"Under {p}: {r['problem']}" for p, r in results if "problem" in r)])
