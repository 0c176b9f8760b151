from types import SimpleNamespace

import numpy as np
import pytest

from vimenc_core import Run
from vimenc_core.analysis import scorecard, xiao
from vimenc_core.analysis.claims import CLAIMS
from vimenc_core.analysis.tolerances import Above, Near, Same
from vimenc_core.data.vim1_facts import USABLE_VOXELS
from vimenc_core.publish.scoresheet import for_page, with_links
from vimenc_core.runs.plan import Plan


@pytest.mark.parametrize(
    ("tolerance", "inside", "outside"),
    [
        (Near(0.6284, 0.02), [0.6084, 0.6484], [0.6083, 0.6485, np.nan]),
        (Near(62, 5, 70), [57, 66, 75], [56.9, 75.1]),
        (Above(53), [53.01], [53, np.nan]),
        (Same(["V4", "LO"]), [["LO", "V4"]], [["V4"], ["V2", "V4", "LO"], []]),
    ],
)
def test_both_sides_of_each_tolerance(tolerance, inside, outside):
    assert all(map(tolerance.holds, inside)) and not any(map(tolerance.holds, outside))


def stand_in(subject="S1", kind="vim-1", profile="paper", name="alexnet", published=True, hierarchy=None):
    return SimpleNamespace(
        data=SimpleNamespace(kind=kind, subject=subject),
        settings=SimpleNamespace(profile=profile),
        backbone={"name": name, "published": published, "weights": "random weights"},
        plan=Plan(USABLE_VOXELS["S1"], hierarchy),
    )


@pytest.fixture
def card(monkeypatch):
    """Two real claims, one that needs AlexNet and one that does not, with planted measurements."""
    zhang = next(c for c in CLAIMS["Zhang 2019"] if c.statement == "V1 voxels that DNN-TL predicts")
    planted = [
        zhang._replace(measure=lambda _, protocol: 30.0 if protocol == "held-out" else 39.0),
        CLAIMS["Xiao 2022"][0]._replace(measure=lambda *_: 0.63),
    ]
    monkeypatch.setattr(scorecard, "CLAIMS", {"planted": planted})
    return lambda **options: scorecard.scorecard([stand_in(**options)])


def test_real_data_earns_a_verdict_under_each_protocol(card):
    assert card()["verdict held-out"].tolist() == ["not reproduced", "reproduced"]
    assert card()["verdict test-selected"].tolist() == ["reproduced", "reproduced"]


@pytest.mark.parametrize(
    ("options", "reason", "untested"),
    [
        ({"kind": "simulated"}, "simulated", [True, True]),
        ({"kind": "study"}, "a study", [True, True]),
        ({"kind": "replica"}, "checksums", [True, True]),
        ({"kind": "neuromatch"}, "cannot be verified", [True, True]),
        ({"profile": "quick"}, "reduced", [True, True]),
        ({"subject": "S2"}, "no S1", [True, True]),
        ({"name": "resnet18"}, "resnet18", [True, False]),
        ({"published": False}, "random weights", [True, False]),
        ({"hierarchy": "V2,V1"}, "other areas", [False, True]),
    ],
)
def test_anything_else_is_not_tested_and_says_why(card, options, reason, untested):
    table = card(**options)
    assert (table["verdict test-selected"] == "not tested").tolist() == untested
    assert table["reason"][untested].str.contains(reason).all()
    assert table["command"][untested].str.contains("--data vim-1").all()


def test_the_page_gives_both_verdicts_where_they_differ(card):
    table = for_page(with_links(card()), "planted")[0]
    assert table["verdict"].tolist() == ["held-out: not reproduced; test-selected: reproduced", "reproduced"]


def test_seeds_give_a_mean_and_a_spread(study):
    run = Run(study, hierarchy="V1,V4", seeds=2)
    cell = xiao.top_300_table(run, "s2f2v").loc["V1", "V4"]
    tops = [run.accuracy("s2f2v", target="V4", seed=seed).nlargest(6).mean() for seed in (0, 1)]
    assert cell["held-out"] == pytest.approx(np.mean(tops))
    assert cell["SD, held-out"] == pytest.approx(np.std(tops, ddof=1)) and tops[0] != tops[1]


def test_every_table_cell_is_a_claim():
    assert sum(claim.statement.startswith("Table") for claim in CLAIMS["Xiao 2022"]) == 18
