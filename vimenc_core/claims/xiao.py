"""The claims of Xiao et al. 2022."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from vimenc_core.analysis.accuracy import best_counts
from vimenc_core.analysis.comparison import percent
from vimenc_core.analysis.estimates import average
from vimenc_core.claims import published
from vimenc_core.claims.checks import Check, Contrast
from vimenc_core.claims.claim import Claim, advantage, exceeds, large, near
from vimenc_core.claims.evidence import BEST, Evidence
from vimenc_core.correlation import top_mean
from vimenc_core.runs.plan import CONTROL, HIERARCHICAL, VARIANTS

Side = tuple[str, str | None]  # A result's name, and its source if it has one.
Pair = tuple[Side, Side, str]  # A model, what it is compared with, and the target area.
_CONTROL: Side = (CONTROL, None)
_CHAPTERS = {"s2v2v": "xiao_3_1_s2v2v", "s2f2v": "xiao_3_2_s2f2v"}


def _title(name: str, source: str | None) -> str:
    return VARIANTS[name].title + {None: "", BEST: " from its best source"}.get(source, f" from {source}")


def _label(model: Side, control: Side, area: str) -> str:
    return f"in {area}, {_title(*model)} against {_title(*control)}"


def _top_lead(e: Evidence, model: Side, control: Side, area: str) -> Check:
    tops = [top_mean(e.accuracy(name, area, source)) for name, source in (model, control)]
    return Check(f"{_label(model, control, area)}, in Top-300", tops[0] - tops[1], 0)


def _wins(e: Evidence, model: Side, control: Side, area: str) -> Check:
    first, second = (e.accuracy(name, area, source) for name, source in (model, control))
    return advantage(_label(model, control, area), first, second, e.threshold, "both")


def _gain(e: Evidence, model: Side, control: Side, area: str) -> Contrast:
    means = tuple(e.mean(name, area, source) for name, source in (model, control))
    return Contrast(_label(model, control, area), means[0] - means[1], means)


def _high(e: Evidence) -> list[str]:
    return large(e, e.high_targets)


def _every_source(name: str, e: Evidence) -> list[Pair]:
    return [((name, source), _CONTROL, area) for area in _high(e) for source in e.below(area)]


def _hierarchy_checks(name: str, e: Evidence) -> list[Check]:
    """The paper sets every source's Top-300 beside the control's, and tests the advantage of the best."""
    leads = [_top_lead(e, *pair) for pair in _every_source(name, e)]
    return leads + [_wins(e, (name, BEST), _CONTROL, area) for area in _high(e)]


def _in_v2(e: Evidence) -> list[Pair]:
    areas = large(e, ["V2"] if "V2" in e.levels[1:] else [])
    return [(_CONTROL, (name, source), area) for area in areas for name in HIERARCHICAL for source in e.below(area)]


def _share(e: Evidence, name: str, area: str) -> Check:
    """Fig. 5. With k sources against one control, equal models would give the sources k / (k + 1) of the voxels."""
    sources = e.below(area)
    accuracies = np.stack([e.accuracy(CONTROL, area), *(e.accuracy(name, area, source) for source in sources)])
    counts = best_counts(accuracies, e.threshold)
    label = f"in {area}, voxels best encoded by {VARIANTS[name].title}"
    chance = 100 * len(sources) / (len(sources) + 1)
    return Check(label, percent(counts[1:].sum(0), counts.sum(0)), chance, counts=counts.sum(0).round())


def _v2_checks(e: Evidence) -> Iterator[Check]:
    for control, (name, source), area in _in_v2(e):
        yield _top_lead(e, control, (name, source), area)
        share = _share(e, name, area)
        label = f"in {area}, voxels best encoded by the control, not {VARIANTS[name].title}"
        yield share._replace(label=label, values=100 - share.values, low=50)


def _share_contrasts(e: Evidence) -> Iterator[Contrast]:
    """Shares count voxels chosen by their test accuracy, so the finding asks whether the average source is better."""
    for area in _high(e):
        for name in HIERARCHICAL:
            means = average([e.mean(name, area, source) for source in e.below(area)]), e.mean(CONTROL, area)
            yield Contrast(_label((name, "the average source"), _CONTROL, area), means[0] - means[1], means)


def _feature_checks(e: Evidence) -> Iterator[Check]:
    for area in _high(e):
        voxels, features = (_wins(e, (name, BEST), _CONTROL, area) for name in HIERARCHICAL)
        yield features
        yield exceeds(f"in {area}, S2F2V-EM's advantage minus S2V2V-EM's, in points", features, voxels)


def _against(control: Side, e: Evidence) -> list[Pair]:
    return [((name, BEST), control, area) for area in _high(e) for name in HIERARCHICAL]


def _harder_contrasts(e: Evidence) -> Iterator[Contrast]:
    for model, original, area in _against(("gabornet", None), e):
        yield from (_gain(e, model, control, area) for control in (original, (model[0], area)))


def _cell(name: str, source: str, target: str, e: Evidence) -> Iterator[Check]:
    """Cells within 0.02 of the paper's can be in the opposite order, which would be no reproduction of the table."""
    if not large(e, [target]) or target not in e.levels[1:] or source not in [*e.below(target), target]:
        return
    cells = published.TOP_300[name][target]
    side = _CONTROL if source == target else (name, source)
    values = top_mean(e.accuracy(side[0], target, side[1]))
    yield near(Check(f"in {target}, Top-300 of {_title(*side)}", values, 0), cells[source], 0.02)
    if source != target:
        pair = (side, _CONTROL) if cells[source] > cells[target] else (_CONTROL, side)
        yield _top_lead(e, *pair, target)._replace(grace=np.inf)


def _advantage_number(name: str, target: str, e: Evidence) -> Iterator[Check]:
    if target in _high(e):
        check, (low, high) = _wins(e, (name, BEST), _CONTROL, target), published.VOXELS_BEAT_GABORNET
        yield near(check, low, 5, high) if name == "s2v2v" else check._replace(low=published.FEATURES_BEAT_GABORNET)


def _share_number(name: str, target: str, e: Evidence) -> list[Check]:
    return [near(_share(e, name, target), published.BEST_BY_HIERARCHY, 5)] if target in _high(e) else []


def _numbers() -> Iterator[Claim]:
    number = partial(Claim, uses_backbone=False)
    for name, chapter in _CHAPTERS.items():
        for target, cells in published.TOP_300[name].items():
            for source, value in cells.items():
                if source != target:
                    id, what = f"xiao-{name}-{source}-{target}", _title(name, source)
                elif name == "s2v2v":  # The controls stand in both tables, and count once.
                    id, what = f"xiao-control-{target}", "the GaborNet-VE control"
                else:
                    continue
                check = partial(_cell, name, source, target)
                yield number(id.lower(), f"Top-300 accuracy in {target} of {what}", f"{value:.4f}", chapter, check)
        for target in published.HIERARCHY_WINS:
            where = f"Voxels of {target} that {VARIANTS[name].title}"
            yield number(
                f"xiao-{name}-advantage-{target.lower()}",
                f"{where} predicts better than GaborNet-VE",
                "62 to 70%" if name == "s2v2v" else "above 72%",
                chapter,
                partial(_advantage_number, name, target),
            )
            yield number(
                f"xiao-{name}-share-{target.lower()}",
                f"{where} encodes best, from some source",
                "about 80%",
                "xiao_3_3_best_source",
                partial(_share_number, name, target),
            )


def _hierarchy_claim(name: str) -> Claim:
    return Claim(
        f"xiao-{name}",
        f"{VARIANTS[name].title} beats GaborNet-VE in V4 and LO, from every source",
        "a higher Top-300, and above 53% of voxels",
        _CHAPTERS[name],
        partial(_hierarchy_checks, name),
        lambda e: [_gain(e, *pair) for pair in _every_source(name, e)],
        uses_backbone=False,
    )


CLAIMS = [
    *map(_hierarchy_claim, HIERARCHICAL),
    Claim(
        "xiao-not-v2",
        "In V2, GaborNet-VE is the better model, and encodes most voxels best",
        "0.6561 against 0.6284 and 0.6411",
        "xiao_3_3_best_source",
        _v2_checks,
        lambda e: [_gain(e, *pair) for pair in _in_v2(e)],
        uses_backbone=False,
    ),
    Claim(
        "xiao-beats-cnn-em",
        "Both hierarchical models beat CNN-EM in V4 and LO",
        "above 53% of voxels",
        "xiao_3_2_s2f2v",
        lambda e: [_wins(e, *pair) for pair in _against(("cnn-em", None), e)],
        lambda e: [_gain(e, *pair) for pair in _against(("cnn-em", None), e)],
    ),
    Claim(
        "xiao-best-encoded",
        "Most voxels of V4 and LO are best encoded by a hierarchical model",
        "about 80%",
        "xiao_3_3_best_source",
        lambda e: [_share(e, name, area) for area in _high(e) for name in HIERARCHICAL],
        _share_contrasts,
        uses_backbone=False,
    ),
    Claim(
        "xiao-features",
        "S2F2V-EM's advantage over GaborNet-VE exceeds S2V2V-EM's",
        "above 72% against 62 to 70%",
        "xiao_3_2_s2f2v",
        _feature_checks,
        lambda e: [_gain(e, ("s2f2v", BEST), side, area) for area in _high(e) for side in (_CONTROL, ("s2v2v", BEST))],
        uses_backbone=False,
    ),
    Claim(
        "xiao-nonlinear-control",
        "The two-layer control beats the original GaborNet-VE in V4 and LO",
        "better; no figure is given",
        "xiao_2_4_controls",
        lambda e: [_top_lead(e, _CONTROL, ("gabornet", None), area) for area in _high(e)],
        lambda e: [_gain(e, _CONTROL, ("gabornet", None), area) for area in _high(e)],
        uses_backbone=False,
    ),
    Claim(
        "xiao-fair-control",
        "The hierarchical models also beat the original GaborNet-VE, and their own readouts on the target as source",
        "",
        "xiao_3_3_best_source",
        None,
        _harder_contrasts,
    ),
    *_numbers(),
]
