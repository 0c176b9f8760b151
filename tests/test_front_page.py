"""The papers' front page with every kind of verdict on it. Planted evidence stands in for vim-1 and its checksums."""

import json
import shutil

import pandas as pd
import pytest

from tests.browsing import visit
from tests.support import ROOT, command
from vimenc_core.claims.judging import CLAIMS

pytestmark = pytest.mark.xdist_group("front page")

# Runs at the top of each notebook. Zhang is right in this world, and Xiao wrong about S2F2V-EM. Ties in V1 and V2
# are too close to call, and CNN-EM has no result.
STAND_IN = f"""
# %% tags=["remove-cell"]
import sys
sys.path.insert(0, {str(ROOT)!r})
import vimenc_core.claims.scorecard
from tests.test_claims import COUNTS, effects, world

def _planted(run):
    changes = {{"s2f2v": 0.7, "cnn-em": float("nan")}}
    planted = effects() | {{key: lambda _, q=changes[key[0]]: q for key in effects() if key[0] in changes}}
    return world(0, planted, counts=COUNTS, subject=run.data.subject, jitter=0.3)

vimenc_core.claims.scorecard.evidence_of = _planted
vimenc_core.Run.departures = lambda *_: []
"""
CHAPTER = """# %% [markdown]
# # {name}

# %% tags=["parameters"]
subject = None
{stand_in}
# %% tags=["remove-input"]
from vimenc_core.claims.judging import CLAIMS
from vimenc_core.publish.page import open_page

page = open_page(globals())
for claim in CLAIMS.values():
    if claim.chapter == {name!r} and claim.kind != "number":
        page.claim(claim.id)
page.numbers({name!r})
"""


@pytest.fixture(scope="module")
def html(tmp_path_factory, backbone):
    root = tmp_path_factory.mktemp("front page")
    shutil.copytree(ROOT / "book", root / "book", ignore=shutil.ignore_patterns("pages", "guide"))
    shutil.copy(ROOT / "_config.yml", root)
    (root / "book/judging.md").write_text("# Judging")
    (root / "notebooks").mkdir()
    front = (ROOT / "notebooks/scorecard.py").read_text().replace("left_out = {}\n", f"left_out = {{}}\n{STAND_IN}")
    (root / "notebooks/scorecard.py").write_text(front)
    names = sorted({claim.chapter for claim in CLAIMS.values()})
    for name in names:
        (root / f"notebooks/{name}.py").write_text(CHAPTER.format(name=name, stand_in=STAND_IN))
    parts = [{"caption": "About", "chapters": [{"file": "book/judging"}, {"file": "book/references"}]}]
    parts.append({"caption": "Claims, {subject}", "chapters": [{"file": f"notebooks/{name}"} for name in names]})
    (root / "_toc.yml").write_text(json.dumps({"format": "jb-book", "root": "notebooks/scorecard", "parts": parts}))
    without_fits = (
        "from vimenc_core.runs.plan import Plan; Plan.everything = lambda *_: []; "
        "from jupyter_book.cli.main import main; main()"
    )
    result = command(
        "python",
        "-c",
        without_fits,
        "build",
        ".",
        "-W",
        "-n",
        cwd=root,
        VIMENC_OPTIONS=json.dumps({"backbone": backbone}),
    )
    assert result.returncode == 0, result.output
    return root / "_build" / "html"


def test_every_kind_of_verdict_and_finding_is_given(html):
    (path,) = html.rglob("scorecard.csv")
    card = pd.read_csv(path, index_col="id")
    expected = {
        "zhang-beats-gwp": ["reproduced", "holds"],
        "xiao-s2f2v": ["not reproduced", "fails"],
        "zhang-beats-linear": ["inconclusive", "inconclusive"],
        "xiao-beats-cnn-em": ["not tested", "not tested"],
    }
    assert {name: card.loc[name, ["verdict", "finding"]].tolist() for name in expected} == expected
    assert card["reason"][card["verdict"] != "reproduced"].notna().all()
    counts = card.query("kind == 'conclusion'")["verdict"].value_counts()
    text = (html / "index.html").read_text()
    assert all(f"{count} {'is' if count == 1 else 'are'} {word}" in text for word, count in counts.items())


@pytest.mark.parametrize("width", [1280, 390])
def test_each_row_shows_both_answers_and_opens_at_the_same_two(html, browser, width):
    page = visit(browser, html / "index.html", width)
    rows = page.locator("#conclusions-zhang tbody tr, #conclusions-xiao tbody tr").all()
    assert max(box["x"] + box["width"] for row in rows for box in [row.locator("td").last.bounding_box()]) <= width
    links = {row.locator("a").evaluate("a => a.href"): row.locator(".sd-badge").all_inner_texts() for row in rows}
    assert len(links) == 17 and any("/S2/" in link for link in links)
    for link, answers in list(links.items())[:: 1 if width > 390 else 6]:
        page.goto(link)
        assert page.locator(":target .sd-badge").all_inner_texts() == answers[-1 if "fair" in link else 0 :]
        page.wait_for_function("(y => y >= 0 && y < 800)(document.querySelector(':target').getBoundingClientRect().y)")
    assert page.problems == []


def test_the_sidebar_has_one_subject_and_a_switch_to_the_other(html, browser):
    page = visit(browser, html / "book/pages/S1/zhang_3_1_gwp.html")
    assert page.locator(".bd-sidenav a[href*='S2']").count() == 0
    page.click(".book-subjects a:has-text('S2')")
    assert page.url.endswith("S2/zhang_3_1_gwp.html") and page.inner_text("[aria-current=page]") == "zhang_3_1_gwp"
