"""Judgements laid out for the chapters and for the front pages."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from vimenc_core.claims.checks import LEVEL, Check, Contrast, Outcome
from vimenc_core.claims.judging import CLAIMS
from vimenc_core.claims.scorecard import Judgement, ours, show_values
from vimenc_core.publish.markup import Marked, escape, label, link, with_unit
from vimenc_core.runs.selection import HELD_OUT, TEST_SELECTED

NUMBERS = (
    "Published numbers for S1, beside ours under the paper's procedure. Ours are means over seeds, with their range "
    "in brackets if there are several."
)


def badge(word: str) -> Marked:
    """A verdict or a finding, coloured."""
    role = {"reproduced": "success", "holds": "success", "not reproduced": "danger", "fails": "danger"}
    style = role.get(word, "warning" if word == "inconclusive" else "light")
    return Marked(word, f"{{bdg-{style}}}`{word}`")


def heading(judgement: Judgement) -> str:
    """What is claimed, and by whom."""
    who = "Our harder test" if judgement.claim.kind == "control" else "The paper concludes"
    return f"{who}: {escape(judgement.claim.statement)}"


def answers(judgement: Judgement, unit: str) -> str:
    """Both answers with their reasons."""
    questions = {"Does it reproduce?": judgement.verdict, "Does it hold up on this data?": judgement.finding}
    if judgement.claim.kind == "control":
        questions = {"Does it hold on this data?": judgement.finding}
    return "\n\n".join(
        f"{question} {badge(answer.word).markdown} {escape(with_unit(answer.reason, unit))}"
        for question, answer in questions.items()
    )


def evidence_tables(judgement: Judgement) -> dict[str, tuple[pd.DataFrame, str, str]]:
    """The comparisons behind the verdict and behind the finding: each a table, its caption and its protocol."""
    captions = {
        TEST_SELECTED: "The paper's own statistics, with layers and epochs chosen on the test images",
        HELD_OUT: "Held-out differences in the mean accuracy of responsive voxels, with 95% intervals",
    }
    tables = {}
    for (protocol, caption), answer in zip(captions.items(), (judgement.verdict, judgement.finding), strict=True):
        rows = [
            {
                "comparison": piece.label[0].upper() + piece.label[1:],
                **({"ROMP stops at": reading} if reading else {}),
                **_cells(piece),
            }
            for reading, pieces in answer.pieces.items()
            for piece in pieces
        ]
        if rows:
            tables[protocol] = pd.DataFrame(rows), caption, protocol
    return tables


def _cells(piece: Check | Contrast) -> dict[str, str]:
    if isinstance(piece, Check):
        return {"ours": show_values(piece), "needs": _needs(piece), "outcome": str(piece.outcome()[0])}
    value, (low, high) = piece.difference.value, piece.difference.interval()
    outcome = piece.outcome()[0]
    is_narrow = outcome == Outcome.OPEN and high < 0 and not piece.level and piece.n_rivals > 1
    return {
        "ours": "" if np.isnan(value) else f"{value:+z.4f} ({low:+z.4f} to {high:+z.4f})",
        "needs": f"within ±{LEVEL}" if piece.level else "above 0",
        "outcome": f"open, allowing for {piece.n_rivals} comparisons" if is_narrow else str(outcome),
    }


def _needs(check: Check) -> str:
    unit = "" if check.counts is None else "%"
    return (
        f"above {check.low:.3g}{unit}"
        if np.isinf(check.high)
        else f"{check.low:.4g} to {min(check.high, 100):.4g}{unit}"
    )


def numbers_of(chapter: str) -> list[str]:
    """The ids of a chapter's published numbers."""
    return [id for id, claim in CLAIMS.items() if claim.kind == "number" and claim.chapter == chapter]


def numbers_table(judgements: Sequence[Judgement], left_out: Collection[str] | None = None) -> pd.DataFrame:
    """Published numbers beside ours. Given the pages that are `left_out`, each row links to its chapter."""
    rows = []
    for j in judgements:
        first = next((piece for pieces in j.verdict.pieces.values() for piece in pieces), None)
        name = j.claim.statement if left_out is None else _linked(j, f"numbers-{j.claim.chapter}", left_out, first)
        note = j.verdict.reason if j.verdict.word == "inconclusive" else ""
        needs = _needs(first) if isinstance(first, Check) else j.claim.published
        stated: Marked | str = j.claim.published
        if needs != stated:
            stated = Marked(f"{stated} (needs {needs})", _noted(stated, f"needs {needs}").markdown)
        rows.append(
            {"number": _noted(name, note), "verdict": badge(j.verdict.word), "published": stated, "ours": ours(j)}
        )
    return pd.DataFrame(rows)


def conclusions_table(judgements: Sequence[Judgement], left_out: Collection[str]) -> pd.DataFrame:
    """Three narrow columns, so that a phone shows them all. A reason stands under its conclusion."""
    rows = []
    for j in judgements:
        reasons = [answer.reason for answer in (j.verdict, j.finding) if answer.reason and answer.word != "not tested"]
        reasons = reasons or [j.finding.reason]
        name = _linked(j, j.claim.id, left_out, len(j.subjects) == 1)
        conclusion = _noted(name, *dict.fromkeys(reasons))
        rows.append(
            {"conclusion": conclusion, "reproduces?": badge(j.verdict.word), "holds here?": badge(j.finding.word)}
        )
    return pd.DataFrame(rows)


def left_out_table(left_out: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """Each reason once, with the titles of the chapters that it rules out."""
    titles: dict[str, dict[str, None]] = {}
    for title, reason in left_out.values():
        titles.setdefault(reason, {})[title] = None
    return pd.DataFrame([("; ".join(some), reason) for reason, some in titles.items()], columns=["chapters", "reason"])


def _linked(judgement: Judgement, name: str, left_out: Collection[str], has_evidence: object) -> Marked | str:
    if not (judgement.subjects and has_evidence) or label(judgement.subjects[0], judgement.claim.chapter) in left_out:
        return judgement.claim.statement
    return link(judgement.claim.statement, label(judgement.subjects[0], name))


def _noted(name: Marked | str, *notes: str) -> Marked:
    markdown = name.markdown if isinstance(name, Marked) else escape(name)
    return Marked(str(name), " ".join([markdown, *(f"*{escape(note)}*" for note in notes if note)]))
