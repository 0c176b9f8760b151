"""The papers' claims, each with its tolerance and the way to measure it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from vimenc_core.analysis import published, xiao, zhang
from vimenc_core.analysis.accuracy import percent_above
from vimenc_core.analysis.nulls import null_threshold
from vimenc_core.analysis.tolerances import Above, Near, Same
from vimenc_core.data.dataset import VISUAL_AREAS
from vimenc_core.models.table import MODELS
from vimenc_core.runs.plan import SWEEP, VENTRAL_STREAM
from vimenc_core.runs.run import Run


class Claim(NamedTuple):
    """`measure` takes a run for each of `subjects`, then a protocol."""

    statement: str
    tolerance: Near | Above | Same
    measure: Callable[..., Any]
    chapter: str
    areas: tuple[str, ...]
    needs_alexnet: bool = True
    subjects: tuple[str, ...] = ("S1",)


def _zhang() -> Iterator[Claim]:
    yield Claim(
        "Significance threshold at p = 0.001",
        Near(published.THRESHOLD, 0.015),
        lambda run, p: null_threshold(zhang.correlation_null(run, p)),
        "zhang_2_5_tests",
        (),
        needs_alexnet=False,
    )
    for control, chapter in {"gwp": "zhang_3_1_gwp", "dnn-linear": "zhang_3_2_dnn_linear"}.items():
        yield Claim(
            f"Areas where DNN-TL beats {MODELS[control].title}",
            Same(published.WINS[control]),
            partial(lambda control, run, p: zhang.against(run, control, p).wins, control),
            chapter,
            VISUAL_AREAS,
        )
    for area, value in published.BETTER_THAN_GWP.items():
        yield Claim(
            f"{area} voxels where DNN-TL beats GWP",
            Near(value, 5, unit="%"),
            partial(lambda a, run, p: zhang.against(run, "gwp", p).summary["better among those (%)"][a], area),
            "zhang_3_1_gwp",
            (area,),
        )
    for area, value in published.PERCENT_SIGNIFICANT.items():
        yield Claim(
            f"{area} voxels that DNN-TL predicts",
            Near(value, 3, unit="%"),
            partial(lambda a, run, p: percent_above(run.accuracy("dnn-tl", p, target=a), run.threshold), area),
            "zhang_3_3_sorted",
            (area,),
        )
    yield Claim(
        "Of V1 to V3, areas where DNN-linear's best 50 voxels beat DNN-TL's",
        Same(published.LINEAR_TOP_VOXELS_WIN),
        _linear_top_voxels_win,
        "zhang_3_3_sorted",
        published.LINEAR_TOP_VOXELS_WIN,
    )
    yield Claim(
        "Of V3 to LO, areas where the mapping matters more than the dynamic loss",
        Same(published.MAPPING_MATTERS),
        lambda run, p: [area for area in zhang.mapping_matters_more(run, p) if area in published.MAPPING_MATTERS],
        "zhang_3_4_dynamic_loss",
        published.MAPPING_MATTERS,
    )
    yield Claim(
        "Values of λ that give the same conclusions as 0.003",
        Same([str(penalty) for penalty in SWEEP]),
        lambda run, p: [
            str(k) for k, found in zhang.sweep_conclusions(run, p).items() if found == zhang.conclusions(run, p)
        ],
        "zhang_2_3_training",
        VISUAL_AREAS,
    )
    yield Claim(
        "Areas where S2 agrees with S1 about both controls",
        Same(VISUAL_AREAS),
        _subjects_agree,
        "zhang_3_2_dnn_linear",
        VISUAL_AREAS,
        subjects=("S1", "S2"),
    )


def _linear_top_voxels_win(run: Run, protocol: str) -> list[str]:
    table = zhang.top_voxels(run, protocol)
    return [a for a in published.LINEAR_TOP_VOXELS_WIN if table["DNN-linear"][a] > table["DNN-TL"][a]]


def _subjects_agree(first: Run, second: Run, protocol: str) -> list[str]:
    one, other = zhang.conclusions(first, protocol), zhang.conclusions(second, protocol)
    return [area for area in VISUAL_AREAS if all((area in one[name]) == (area in other[name]) for name in one)]


def _xiao(model: str, table: str, chapter: str) -> Iterator[Claim]:
    title = MODELS[model].title
    claim = partial(Claim, chapter=chapter, areas=VENTRAL_STREAM, needs_alexnet=False)

    def top_300(source: str, target: str, run: Run, protocol: str) -> float:
        return xiao.top_300(run, model, source, target, protocol).mean()

    def advantage(control: str, target: str, run: Run, protocol: str) -> float:
        return xiao.against(run, model, control, protocol, [target]).summary["advantage (%)"][target]

    def best_encoded(target: str, run: Run, protocol: str) -> float:
        return 100 - xiao.source_shares(run, model, protocol)["GaborNet-VE"][target]

    for target, cells in published.TOP_300[model].items():
        for source, value in cells.items():
            what = f"GaborNet-VE in {target}" if source == target else f"{title} {source} → {target}"
            yield claim(f"{table}: {what}", Near(value, 0.02), partial(top_300, source, target))
    yield claim(
        f"Areas where {title} beats GaborNet-VE",
        Same(published.HIERARCHY_WINS),
        lambda run, p: xiao.against(run, model, xiao.CONTROL, p, run.plan.targets).wins,
    )
    low, high = published.BETTER_THAN_GABORNET[model]
    for target in published.HIERARCHY_WINS:
        where = f"{target} voxels where {title}"
        yield claim(f"{where} beats GaborNet-VE", Near(low, 5, high, "%"), partial(advantage, xiao.CONTROL, target))
        yield claim(
            f"{where} beats CNN-EM",
            Above(published.ADVANTAGE),
            partial(advantage, "cnn-em", target),
            needs_alexnet=True,
        )
        yield claim(
            f"{where}, from some source, is best",
            Near(published.BEST_BY_HIERARCHY, 5, unit="%"),
            partial(best_encoded, target),
            chapter="xiao_3_3_best_source",
        )


CLAIMS = {
    "Zhang 2019": list(_zhang()),
    "Xiao 2022": [*_xiao("s2v2v", "Table 1", "xiao_3_1_s2v2v"), *_xiao("s2f2v", "Table 2", "xiao_3_2_s2f2v")],
}
