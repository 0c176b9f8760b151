"""Each claim's verdict and finding for a set of runs, or the reason why it has none."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from vimenc_core.claims.checks import Check
from vimenc_core.claims.claim import Claim
from vimenc_core.claims.evidence import Evidence, Result
from vimenc_core.claims.judging import CLAIMS, NOT_TESTED, Answer, finding, verdict
from vimenc_core.correlation import critical_r
from vimenc_core.data.sources import Source
from vimenc_core.digests import digest
from vimenc_core.runs.plan import VENTRAL_STREAM
from vimenc_core.runs.run import Run
from vimenc_core.runs.selection import HELD_OUT


class Judgement(NamedTuple):
    """A claim with both answers, and the subjects that they are about."""

    claim: Claim
    verdict: Answer
    finding: Answer
    subjects: list[str]


def evidence_of(run: Run) -> Evidence:
    """A run's results as arrays. Each is fetched, and fitted if it must be, when a claim first asks for it."""
    columns = {area: run.data.usable & (run.data.areas == area) for area in run.data.counts}
    plan = run.plan

    def fetch(name: str, protocol: str, area: str, source: str | None) -> Result:
        predicted, validation = [], []
        for seed in plan.seeds(name):
            (fit,) = run.fits(name, protocol, source=source, target=area, seed=seed)
            result, own = run.stored.load(fit, protocol), columns[area][run.stored.columns(fit)]
            scores = result.get("layer_scores", result.get("validation_accuracy", np.full(len(own), np.nan)))
            predicted.append(result["predictions"][:, own])
            validation.append(np.atleast_2d(scores)[:, own].max(axis=0))
        return Result(np.stack(predicted), np.stack(validation))

    def responsive(area: str) -> np.ndarray:
        """The bar is low, p < 0.001 on all the training images, so that it suits no model in particular."""
        explained = run.details("ridge", HELD_OUT)["layer_scores"][:, columns[area]].max(axis=0)
        return explained > critical_r(len(run.data.train_images)) ** 2

    measured = {area: run.data.test_responses[:, own] for area, own in columns.items()}
    return Evidence(measured, plan.levels, fetch, responsive, run.data.subject, digest(run.data.test_images))


class Scorecard:
    """Judges claims on request. The papers are about S1; a study's subjects are pooled."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, self.evidence = list(runs), {run: evidence_of(run) for run in runs}

    def judge(self, id: str, only: Run | None = None) -> Judgement:
        """One claim, on the subjects that it is about, or on `only` that one."""
        claim = CLAIMS[id]
        runs = [only] if only else self._subjects_of(claim)
        if claim.part not in self.runs[0].settings.parts or not runs:
            why = f"This run leaves out the part '{claim.part}'." if runs else "This run has no second subject."
            return Judgement(claim, Answer(NOT_TESTED, why), Answer(NOT_TESTED, why), [])
        first, subjects = runs[0], [run.data.subject for run in runs]
        obstacles = first.departures(claim.uses_backbone)
        if not obstacles and subjects != [claim.subject]:
            obstacles.append(f"{subjects[0]} in the place of {claim.subject}")
        if not obstacles and claim.part == "xiao" and tuple(first.plan.levels) != VENTRAL_STREAM:
            obstacles.append("another hierarchy than the paper's")
        answer = verdict(claim, self.evidence[first])
        if obstacles and claim.checks:
            listed = " and ".join(filter(None, [", ".join(obstacles[:-1]), obstacles[-1]]))
            answer = answer._replace(word=NOT_TESTED, reason=f"No verdict on a run with {listed}.")
        return Judgement(claim, answer, finding(claim, [self.evidence[run] for run in runs]), subjects)

    def _subjects_of(self, claim: Claim) -> list[Run]:
        if claim.subject == "S2":
            return [run for run in self.runs if is_further_subject(run)]
        if self.runs[0].data.kind == "study":
            return self.runs
        return [run for run in self.runs if run.data.subject == claim.subject] or self.runs[:1]


def is_further_subject(run: Run) -> bool:
    """Whether the run is of another subject than its data's first, and so can stand for the paper's S2."""
    return bool(run.settings.data) and run.data.subject != Source(run.settings.data).subjects[0]


def show_values(check: Check) -> str:
    """The mean over seeds, with their range. A percentage comes with its count."""
    if np.isnan(check.values).any():
        return ""
    is_percent = check.counts is not None or check.label.endswith("points")
    numbers = [format(v, "z.1f" if is_percent else "z.4f") for v in (check.values.mean(), *np.sort(check.values))]
    text = numbers[0] if check.counts is None else f"{numbers[0]}% of {check.counts.mean():,.0f}"
    return text + (f" ({numbers[1]} to {numbers[-1]})" if numbers[1] != numbers[-1] else "")


def ours(judgement: Judgement) -> str:
    """A number's value under the paper's procedure, for each reading of ROMP's stopping rule."""
    values = {
        name: show_values(some[0])
        for name, some in judgement.verdict.pieces.items()
        if some and isinstance(some[0], Check)
    }
    shown = [f"{value} at {name}" if name else value for name, value in values.items() if value]
    return "; ".join(shown) if judgement.claim.kind == "number" else ""


def scorecard_table(judgements: Sequence[Judgement]) -> pd.DataFrame:
    """`scorecard.csv`: the papers' conclusions, then their numbers."""
    rows = [
        {
            "id": j.claim.id,
            "kind": kind,
            "claim": j.claim.statement,
            "published": j.claim.published,
            "ours": ours(j),
            "verdict": j.verdict.word,
            "finding": j.finding.word,
            "reason": " ".join(dict.fromkeys(filter(None, [j.verdict.reason, j.finding.reason]))),
            "subject": "+".join(j.subjects),
            "chapter": j.claim.chapter,
        }
        for kind in ("conclusion", "number")
        for j in judgements
        if j.claim.kind == kind
    ]
    return pd.DataFrame(rows)
