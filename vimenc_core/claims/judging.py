"""The two questions. Does a claim reproduce by the paper's own procedure, and does it hold up under a fair one?"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from vimenc_core.analysis.estimates import FEWEST_SEEDS, average
from vimenc_core.claims import xiao, zhang
from vimenc_core.claims.checks import FEWEST_IMAGES, FEWEST_VOXELS, Check, Contrast, Outcome
from vimenc_core.claims.claim import Claim
from vimenc_core.claims.evidence import Evidence
from vimenc_core.runs.selection import HELD_OUT, TEST_SELECTED

CLAIMS = {claim.id: claim for claim in (*zhang.CLAIMS, *xiao.CLAIMS)}
NOT_TESTED, INCONCLUSIVE = "not tested", "inconclusive"
_SHARED_WORDS = {Outcome.OPEN: INCONCLUSIVE, Outcome.UNTESTED: NOT_TESTED}
VERDICTS = {Outcome.AGREES: "reproduced", Outcome.DISAGREES: "not reproduced", **_SHARED_WORDS}
FINDINGS = {Outcome.AGREES: "holds", Outcome.DISAGREES: "fails", **_SHARED_WORDS}
_ROMP_READINGS = {"2s": {}, "s": {"gwp": "gwp-stop-1", "dnn-linear": "dnn-linear-stop-1"}}
_NO_AREA = f"The data lacks the areas that this claim is about, or they have fewer than {FEWEST_VOXELS} voxels."


class Answer(NamedTuple):
    """A verdict or a finding, with its reason and its evidence under each reading of ROMP's stopping rule."""

    word: str
    reason: str = ""
    pieces: dict[str, Sequence[Check | Contrast]] = {}  # noqa: RUF012 - A NamedTuple's default, never changed.


def verdict(claim: Claim, evidence: Evidence, protocol: str = TEST_SELECTED) -> Answer:
    """What the paper's own procedure and criterion give. Whether the data entitles it to a verdict is not asked."""
    if claim.checks is None:
        return Answer(NOT_TESTED, "The paper has no such control.")
    checks = {name: list(claim.checks(e)) for name, (e,) in _readings(claim, [evidence], protocol).items()}
    outcome, reason = _decide(checks)
    n_seeds = max((len(check.values) for some in checks.values() for check in some), default=0)
    if claim.is_seeded and n_seeds < FEWEST_SEEDS and outcome in (Outcome.AGREES, Outcome.DISAGREES):
        runs = "The one training run" if n_seeds == 1 else "The two training runs"
        reason = f"{runs} would give '{VERDICTS[outcome]}', but a verdict needs {FEWEST_SEEDS} seeds. {reason}"
        outcome = Outcome.OPEN
    return Answer(VERDICTS[outcome], reason.strip(), dict(checks))


def finding(claim: Claim, subjects: Sequence[Evidence]) -> Answer:
    """What held-out intervals give. Several subjects are pooled, each with the same weight."""
    if claim.contrasts is None:
        return Answer(NOT_TESTED)
    if min(subject.n_images for subject in subjects) < FEWEST_IMAGES:
        return Answer(NOT_TESTED, f"An interval needs at least {FEWEST_IMAGES} test images.")
    contrasts = {
        name: _pooled(contrast for subject in read for contrast in claim.contrasts(subject))
        for name, read in _readings(claim, subjects, HELD_OUT).items()
    }
    outcome, reason = _decide(contrasts)
    return Answer(FINDINGS[outcome], reason, dict(contrasts))


def _readings(claim: Claim, subjects: Sequence[Evidence], protocol: str) -> dict[str, list[Evidence]]:
    return {
        name: [replace(subject, protocol=protocol, stand_ins=stand_ins) for subject in subjects]
        for name, stand_ins in (_ROMP_READINGS if claim.uses_romp else {"": {}}).items()
    }


def _pooled(contrasts: Iterable[Contrast]) -> list[Contrast]:
    alike: dict[str, list[Contrast]] = {}
    for contrast in contrasts:
        alike.setdefault(contrast.label, []).append(contrast)
    return [
        some[0]._replace(
            n_rivals=len(alike),
            difference=average([contrast.difference for contrast in some]),
            models=tuple(map(average, zip(*(contrast.models for contrast in some), strict=True))),
        )
        for some in alike.values()
    ]


def _decide(readings: dict[str, list[Check]] | dict[str, list[Contrast]]) -> tuple[Outcome, str]:
    """A claim is settled only if every reading settles it the same way."""
    decided = {name: _all_of(pieces) for name, pieces in readings.items()}
    outcomes = {outcome for outcome, _ in decided.values()}
    if len(outcomes) == 1:
        return next(iter(decided.values()))
    if Outcome.UNTESTED in outcomes:
        return next(answer for answer in decided.values() if answer[0] == Outcome.UNTESTED)
    words = {Outcome.AGREES: "for the paper", Outcome.DISAGREES: "against the paper", Outcome.OPEN: "undecided"}
    sides = ", and ".join(f"{words[outcome]} if it stops at {name} features" for name, (outcome, _) in decided.items())
    return Outcome.OPEN, f"Depends on ROMP's stopping rule: the evidence is {sides}."


def _all_of(pieces: Sequence[Check | Contrast]) -> tuple[Outcome, str]:
    """One piece that disagrees refutes a claim, and only pieces that all agree confirm it."""
    outcomes = [(piece.label, *piece.outcome()) for piece in pieces]
    for worst in (Outcome.DISAGREES, Outcome.UNTESTED, Outcome.OPEN):
        if found := [f"{why}: {label}" for label, outcome, why in outcomes if outcome == worst]:
            more = f" (and {len(found) - 1} more of the {len(pieces)} comparisons)" if len(found) > 1 else ""
            return worst, f"{found[0]}{more}."
    return (Outcome.AGREES, "") if pieces else (Outcome.UNTESTED, _NO_AREA)
