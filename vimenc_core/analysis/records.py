"""Tables that document a run: its data, its fits and every score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from vimenc_core.data.dataset import Dataset
from vimenc_core.data.vim1_facts import TERMS
from vimenc_core.errors import listing
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import PROTOCOLS


def voxel_counts(data: Dataset) -> pd.DataFrame:
    """Per area: how many voxels there are, how many are usable, and why the others are not."""
    areas = list(dict.fromkeys([*data.counts, *data.areas.tolist()]))
    masks = {"voxels": np.ones_like(data.usable), "usable": data.usable}
    masks |= {reason: data.reasons == reason for reason in np.unique(data.reasons[~data.usable]).tolist()}
    counts = {name: [int((mask & (data.areas == area)).sum()) for area in areas] for name, mask in masks.items()}
    return pd.DataFrame(counts, pd.Index(areas, name="area"))


def describe(data: Dataset) -> str:
    """What `vimenc check` prints."""
    lines = [f"Subject {data.subject} of {data.label}"]
    lines.append(f"Training: images {data.train_images.shape}, responses {data.train_responses.shape}")
    lines.append(f"Test:     images {data.test_images.shape}, responses {data.test_responses.shape}")
    lines += [*data.notes, voxel_counts(data).reset_index().to_string(index=False)]
    for reason in np.unique(data.reasons[~data.usable]):
        lines.append(f"Dropped ({reason}): {listing(data.voxels[data.reasons == reason])}")
    if data.ceiling is not None:
        lines.append(f"Median noise ceiling: r = {np.nanmedian(data.ceiling[data.usable]):.3f}")
    lines += [f"Checksum of {name}: {value}" for name, value in data.checksums.items()]
    lines.append(f"Checksum of what was read: {data.digest}")
    if data.kind in ("vim-1", "neuromatch"):
        lines.append(TERMS)
    return "\n".join(lines)


def fit_records(runs: Sequence[Run]) -> pd.DataFrame:
    """What each fit was made with, and how long it took."""
    rows = []
    for run in runs:
        for fit in run.plan.everything():
            about = run.store.get(run.ensure(fit))
            row = {"subject": run.data.subject, "fit": str(fit), "model": fit.variant.model, "seed": fit.seed}
            rows.append({**row, "device": about["device"], "seconds": about["seconds"], **about["versions"]})
    return pd.DataFrame(rows)


def scores(run: Run) -> pd.DataFrame:
    """Every real voxel's test accuracy under every fit. Unusable voxels stay in, with a reason and no r."""
    data, tables = run.data, []
    for fit in run.plan.everything():
        columns = np.isin(data.areas, fit.areas or data.areas)
        for protocol in () if fit.noise else PROTOCOLS:
            result = run.store.get(run.ensure(fit), protocol)
            table = {
                "subject": data.subject,
                "model": fit.name,
                "protocol": protocol,
                "area": data.areas[columns],
                "voxel": data.voxels[columns],
                "r": result["accuracy"].round(6),
                "source": fit.source,
                "seed": fit.seed,
                "reason": "no source voxel" if "problem" in result else data.reasons[columns],
            }
            tables.append(pd.DataFrame(table))
    backbone = run.backbone["name"] + ("" if run.backbone["published"] else f" ({run.backbone['weights']})")
    return pd.concat(tables).assign(data=data.kind, profile=run.settings.profile, backbone=backbone)
