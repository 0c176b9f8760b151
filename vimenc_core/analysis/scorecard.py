"""A verdict on each claim, or the reason why there is none."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from vimenc_core.analysis.claims import CLAIMS, Claim
from vimenc_core.runs.plan import VENTRAL_STREAM
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import PROTOCOLS

COMMAND = "vimenc book --data vim-1 --profile paper --backbone alexnet"
NOT_TESTED = "not tested"
_OTHER_DATA = {
    "simulated": "simulated data",
    "study": "a study, not vim-1",
    "replica": "files that fail vim-1's checksums",
    "neuromatch": "Neuromatch's copy, which cannot be verified",
}


def obstacles(claim: Claim, runs: Sequence[Run]) -> list[str]:
    """Everything that keeps these runs from testing the claim."""
    run = runs[0]
    reasons = [] if run.data.kind == "vim-1" else [_OTHER_DATA[run.data.kind]]
    if run.settings.profile != "paper":
        reasons.append(f"the reduced {run.settings.profile} profile")
    if claim.needs_alexnet and run.backbone["name"] != "alexnet":
        reasons.append(f"{run.backbone['name']} in the place of AlexNet")
    elif claim.needs_alexnet and not run.backbone["published"]:
        reasons.append(f"AlexNet with {run.backbone['weights']}")
    if missing := [name for name in claim.subjects if name not in [r.data.subject for r in runs]]:
        reasons.append(f"no {' or '.join(missing)}")
    if not _has_areas(claim, run):
        reasons.append("other areas than the paper's")
    return reasons


def scorecard(runs: Sequence[Run]) -> pd.DataFrame:
    """One row per claim. Values are S1's, as in the papers, or else those of the first subject."""
    by_subject = {run.data.subject: run for run in runs}
    rows = []
    for paper, claims in CLAIMS.items():
        for claim in claims:
            chosen = [by_subject[name] for name in claim.subjects if name in by_subject] or list(runs[:1])
            measurable = len(chosen) == len(claim.subjects) and all(_has_areas(claim, run) for run in chosen)
            reasons = obstacles(claim, runs)
            stated, tolerance = claim.tolerance.describe()
            values = {p: claim.measure(*chosen, p) if measurable else np.nan for p in PROTOCOLS}
            rows.append(
                {
                    "paper": paper,
                    "claim": claim.statement,
                    "published": stated,
                    **{p: _show(value, claim.tolerance.unit) for p, value in values.items()},
                    "tolerance": tolerance,
                    **{f"verdict {p}": _verdict(claim, value, reasons) for p, value in values.items()},
                    "reason": "; ".join(reasons),
                    "command": COMMAND if reasons else "",
                    "subject": chosen[0].data.subject,
                    "chapter": claim.chapter,
                }
            )
    return pd.DataFrame(rows)


def _has_areas(claim: Claim, run: Run) -> bool:
    if claim.areas == VENTRAL_STREAM:
        return tuple(run.plan.levels) == VENTRAL_STREAM
    return set(claim.areas) <= run.plan.counts.keys()


def _verdict(claim: Claim, value: Any, reasons: list[str]) -> str:
    return NOT_TESTED if reasons else "reproduced" if claim.tolerance.holds(value) else "not reproduced"


def _show(value: Any, unit: str) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "" if np.isnan(value) else f"{value:.1f}{unit}" if unit else f"{value:.4f}"
