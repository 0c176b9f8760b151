"""The claims of Zhang et al. 2019."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from vimenc_core.analysis.comparison import needed_advantage
from vimenc_core.analysis.estimates import combine
from vimenc_core.claims import published
from vimenc_core.claims.checks import Check, Contrast
from vimenc_core.claims.claim import Claim, advantage, exceeds, large, near
from vimenc_core.claims.evidence import Evidence
from vimenc_core.correlation import top_mean
from vimenc_core.data.dataset import VISUAL_AREAS
from vimenc_core.runs.plan import SWEEP, VARIANTS
from vimenc_core.scaled_sizes import top_count

Pair = tuple[str, str, str]  # A model, its control and an area.
_TOLERANCE = 5  # Points, for an advantage.
_TOP_COUNTS = (10, 50)  # The paper does not say how many its "top voxels" are.


def _label(model: str, control: str, area: str) -> str:
    return ("" if area == "all" else f"in {area}, ") + f"{VARIANTS[model].title} against {VARIANTS[control].title}"


def _wins(e: Evidence, model: str, control: str, area: str) -> Check:
    accuracies = e.accuracy(model, area), e.accuracy(control, area)
    return advantage(_label(model, control, area), *accuracies, e.threshold, "either")


def _gain(e: Evidence, model: str, control: str, area: str) -> Contrast:
    means = e.mean(model, area), e.mean(control, area)
    return Contrast(_label(model, control, area), means[0] - means[1], means)


def _everywhere(model: str, control: str, e: Evidence) -> list[Pair]:
    return [(model, control, area) for area in large(e, e.measured)]


def _above_v2(model: str, e: Evidence) -> list[Pair]:
    return [pair for pair in _everywhere(model, "dnn-linear", e) if pair[2] not in published.LEVEL_WITH_LINEAR]


def _main(model: str, e: Evidence) -> list[Pair]:
    """The paper's main conclusions. That models are "the same" in some respect would also be true of useless ones."""
    return _everywhere(model, "gwp", e) + _above_v2(model, e)


def _beats(id: str, statement: str, stated: str, chapter: str, pairs: Callable[[Evidence], list[Pair]]) -> Claim:
    """A claim that in each of some pairs the model beats its control."""
    return Claim(
        id,
        statement,
        stated,
        chapter,
        lambda e: [_wins(e, *pair) for pair in pairs(e)],
        lambda e: [_gain(e, *pair) for pair in pairs(e)],
        uses_romp=True,
    )


def _linear_checks(e: Evidence) -> Iterator[Check]:
    for area in large(e, published.LEVEL_WITH_LINEAR):
        check = _wins(e, "dnn-tl", "dnn-linear", area)
        assert check.counts is not None
        # The paper calls a difference significant beyond 53% and at p < 0.05. It gets the wider of the two.
        band = np.fmax(published.ADVANTAGE, needed_advantage(int(check.counts.min()))) - 50
        # Voxels share their noise, so equal models leave that band more often than the paper's test supposes.
        yield near(check, 50, band)._replace(grace=_TOLERANCE)
    yield from (_wins(e, *pair) for pair in _above_v2("dnn-tl", e))


def _linear_contrasts(e: Evidence) -> Iterator[Contrast]:
    for pair in _everywhere("dnn-tl", "dnn-linear", e):
        yield _gain(e, *pair)._replace(level=pair[2] in published.LEVEL_WITH_LINEAR)


def _ends(e: Evidence) -> list[tuple[str, str]]:
    """The lowest and the highest area, if the data has two in a known order."""
    known = large(e, VISUAL_AREAS)
    order = known if len(known) > 1 else large(e, e.levels)
    return [(order[0], order[-1])] if len(order) > 1 else []


def _growth_checks(e: Evidence) -> Iterator[Check]:
    for first, last in _ends(e):
        low, high = (_wins(e, "dnn-tl", "gwp", area) for area in (first, last))
        yield high
        yield exceeds(f"the advantage in {last} minus that in {first}, in points", high, low)


def _growth_contrasts(e: Evidence) -> Iterator[Contrast]:
    """High areas have less signal and so smaller differences in r. The gain is taken relative to both accuracies."""
    for first, last in _ends(e):
        low, high = (_gain(e, "dnn-tl", "gwp", area) for area in (first, last))
        shares = [combine(lambda a, b: (a - b) / (abs(a) + abs(b) + 1e-12), *gain.models) for gain in (low, high)]
        yield high
        yield Contrast(f"the relative gain in {last} minus that in {first}", shares[1] - shares[0], low.models)


def _top_checks(e: Evidence) -> Iterator[Check]:
    for area in large(e, published.LINEAR_TOP_VOXELS_WIN):
        linear, deep = e.accuracy("dnn-linear", area), e.accuracy("dnn-tl", area)
        counts = [min(count, top_count(deep.shape[1])) for count in _TOP_COUNTS]
        lead = np.max([top_mean(linear, count) - top_mean(deep, count) for count in counts], axis=0)
        yield Check(f"in {area}, DNN-linear's lead over its best 10 or 50 voxels, whichever is larger", lead, 0)


def _top_contrasts(e: Evidence) -> Iterator[Contrast]:
    for area in large(e, published.LINEAR_TOP_VOXELS_WIN):
        scores = sum(e.result(name, area).validation.mean(axis=0) for name in ("dnn-linear", "dnn-tl"))
        voxels = np.argsort(-np.asarray(scores))[: min(max(_TOP_COUNTS), top_count(e.measured[area].shape[1]))]
        means = e.mean("dnn-linear", area, voxels=voxels), e.mean("dnn-tl", area, voxels=voxels)
        label = f"in {area}, DNN-linear against DNN-TL, in the {len(voxels)} voxels that validate best"
        yield Contrast(label, means[0] - means[1], means)


def _advantage_number(area: str, value: float, e: Evidence) -> list[Check]:
    return [near(_wins(e, "dnn-tl", "gwp", area), value, _TOLERANCE) for area in large(e, [area])]


def _significant_number(area: str, value: float, e: Evidence) -> Iterator[Check]:
    for r in (e.accuracy("dnn-tl", area) for area in large(e, [area])):
        counts = np.full(len(r), r.shape[1])
        yield near(
            Check(f"in {area}, voxels above the threshold", 100 * (r > e.threshold).mean(1), 0, 0, counts), value, 3
        )


CLAIMS = [
    _beats(
        "zhang-beats-gwp",
        "DNN-TL beats GWP in every area",
        "above 53% of voxels in V1 to LO",
        "zhang_3_1_gwp",
        partial(_everywhere, "dnn-tl", "gwp"),
    ),
    Claim(
        "zhang-beats-linear",
        "DNN-TL beats DNN-linear in V3, V4 and LO, with no difference in V1 and V2",
        "above 53% in V3, V4 and LO; not significant in V1 and V2",
        "zhang_3_2_dnn_linear",
        _linear_checks,
        _linear_contrasts,
        uses_romp=True,
    ),
    _beats(
        "zhang-linear-beats-gwp",
        "DNN-linear beats GWP in every area",
        "better in V1 to LO",
        "zhang_3_3_sorted",
        partial(_everywhere, "dnn-linear", "gwp"),
    )._replace(is_seeded=False),
    Claim(
        "zhang-grows",
        "DNN-TL's advantage over GWP grows from V1 to LO",
        "from 73.2% to 98.6%",
        "zhang_3_1_gwp",
        _growth_checks,
        _growth_contrasts,
        uses_romp=True,
    ),
    Claim(
        "zhang-top-voxels",
        "DNN-linear's best voxels beat DNN-TL's in V1, V2 and V3",
        "higher at the top of Fig. 5",
        "zhang_3_3_sorted",
        _top_checks,
        _top_contrasts,
        uses_romp=True,
    ),
    _beats(
        "zhang-mapping",
        "Without the dynamic loss, DNN-TL still beats DNN-linear in V3, V4 and LO",
        "significant in V3, V4 and LO",
        "zhang_3_4_dynamic_loss",
        partial(_above_v2, "dnn-tl-static"),
    ),
    _beats(
        "zhang-lambda",
        "DNN-TL keeps its lead over both controls under each of five weight penalties",
        "the same conclusions from λ = 0.0005 to 0.01",
        "zhang_2_3_training",
        lambda e: [pair for name in SWEEP.values() for pair in _main(name, e)],
    ),
    _beats(
        "zhang-s2",
        "DNN-TL keeps its lead over both controls in a second subject",
        "the same conclusions in S2",
        "zhang_3_2_dnn_linear",
        partial(_main, "dnn-tl"),
    )._replace(subject="S2"),
    Claim(
        "zhang-fair-control",
        "DNN-TL also beats ridge regression, a linear model that shrinks its weights, above V2",
        "",
        "zhang_3_2_dnn_linear",
        None,
        lambda e: [_gain(e, "dnn-tl", "ridge", area) for *_, area in _above_v2("dnn-tl", e)],
    ),
    *(
        Claim(
            f"zhang-advantage-{area.lower()}",
            f"Voxels of {area} that DNN-TL predicts better than GWP",
            f"{value}%",
            "zhang_3_1_gwp",
            partial(_advantage_number, area, value),
            uses_romp=True,
        )
        for area, value in published.BETTER_THAN_GWP.items()
    ),
    *(
        Claim(
            f"zhang-significant-{area.lower()}",
            f"Voxels of {area} that DNN-TL predicts significantly",
            f"{value}%",
            "zhang_3_3_sorted",
            partial(_significant_number, area, value),
        )
        for area, value in published.PERCENT_SIGNIFICANT.items()
    ),
]
