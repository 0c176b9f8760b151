"""Every notebook on a tiny study, built by a wheel's copy of vimenc outside the checkout, and read in Chromium."""

import os
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from tests.support import ROOT, command
from vimenc_core import load_dataset, load_model
from vimenc_core.correlation import correlate

pytestmark = pytest.mark.xdist_group("book")
HOSTILE = "=<img src=x onerror=alert(1)> *a* $b$ {c}|`d`</script>"


@pytest.fixture(scope="module")
def site(tmp_path_factory, study, backbone):
    root = tmp_path_factory.mktemp("mon étude")
    package = root / "site packages"
    installed = command(
        "pip", "install", "--no-deps", "--no-build-isolation", "--no-compile", "--target", package, ROOT
    )
    assert installed.returncode == 0, installed.output
    files = {path: path.stat().st_mtime_ns for path in package.rglob("*")}
    data = shutil.copytree(study, root / "données")
    (data / "S2").mkdir()
    (data / "responses.csv").rename(data / "S2" / "responses.csv")
    pd.read_csv(data / "voxels.csv").replace("V3", HOSTILE).to_csv(data / "voxels.csv", index=False)

    def build(*options):
        env = {"PYTHONPATH": str(package), "PYTHONPYCACHEPREFIX": str(root / "bytecode")}
        return command(
            "vimenc", "book", "--data", "données", "--backbone", backbone, "--out", "out", *options, cwd=root, **env
        )

    result = build()
    assert result.returncode == 0, result.output
    assert {path: path.stat().st_mtime_ns for path in package.rglob("*")} == files
    out = root / "out"
    return SimpleNamespace(
        out=out,
        pages=out / "html/book/pages/S2",
        build=build,
        data=data,
        log=result.stderr,
        book=package / "vimenc_book",
    )


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


def visit(browser, path, width=1280):
    page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
    page.problems = []
    page.on("pageerror", lambda error: page.problems.append(error))
    page.on("dialog", lambda dialog: page.problems.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
    page.on("request", lambda request: request.url.startswith("http") and page.problems.append(request.url))
    page.goto(path.as_uri())
    return page


def test_every_figure_and_table_of_both_papers_is_in_the_site(site):
    html = "".join(path.read_text() for path in site.pages.glob("*.html"))
    figures = [f"zhang-fig-{n}" for n in (1, 2, "a1", "a2", "a3", 6)] + [f"xiao-fig-{n}" for n in range(1, 6)]
    for name, suffix in [*((name, "pdf") for name in figures), ("xiao-table-1", "csv"), ("xiao-table-2", "csv")]:
        assert f'id="s2-{name}"' in html and f"{name}.{suffix}" in html
        assert (site.out / "figures" / "S2" / f"{name}.{suffix}").stat().st_size > 500


def test_every_notebook_is_a_page_that_says_what_made_it(site):
    for notebook in (ROOT / "notebooks").glob("*.py"):
        (page,) = (site.out / "html").rglob("index.html" if notebook.stem == "scorecard" else f"{notebook.stem}.html")
        text = page.read_text()
        assert "Data: the study données, subject S2. Profile: quick. Backbone: test_resnet (random weights)" in text
        assert "no reproduction" in text and "it/s" not in text and "Fitting S2" not in text
        assert not re.search(r"\bnan\b", re.sub(r"<(pre|script).*?</\1>", "", text, flags=re.S)), page
    assert "Fitting" not in site.log.partition("notebooks")[2]  # The plan has all that the notebooks ask for.


def test_the_site_holds_no_local_path(site):
    for path in (site.out / "html").rglob("*.*"):
        assert str(site.out.parent.parent).encode() not in path.read_bytes(), path


def test_a_study_earns_no_verdict(site):
    card = pd.read_csv(site.out / "scorecard.csv")
    assert set(card["verdict held-out"]) == set(card["verdict test-selected"]) == {"not tested"}
    assert all((site.out / "html" / page).exists() for page in card["chapter"])


def test_the_exported_model_gives_the_exported_scores(site):
    scores = pd.read_csv(site.out / "scores.csv").query("model == 'rf-kernel' and protocol == 'held-out'")
    data = load_dataset(site.data)
    predicted = load_model(site.out / "models" / "S2-rf-kernel.safetensors").predict(data.test_images)
    np.testing.assert_allclose(scores["r"], correlate(predicted, data.test_responses), atol=1e-3)
    assert scores["voxel"].tolist() == data.voxels.tolist() and scores["r"].isna().sum() == 1
    assert f"'{HOSTILE}" in set(scores["area"])


@pytest.mark.parametrize("width", [1280, 390])
def test_a_chapter_reads_offline(site, browser, width):
    page = visit(browser, site.pages / "zhang_2_5_tests.html", width)
    page.wait_for_selector("mjx-container svg")
    assert page.locator("[data-mjx-error], figure img:not([alt])").count() == 0
    assert HOSTILE in page.locator("article table").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.problems == []


def test_search_finds_a_chapter(site, browser):
    page = visit(browser, site.out / "html" / "search.html")
    page.goto(page.url + "?q=ROMP")
    page.wait_for_selector("ul.search a:has-text('The control models')")
    assert page.problems == []


def test_the_explorer_shows_the_voxel_that_is_clicked(site, browser):
    scores = pd.read_csv(site.out / "scores.csv").query("protocol == 'held-out' and area == 'V4' and source.isna()")
    r = scores.pivot(index="voxel", columns="model", values="r")
    voxel = r["cnn-em"].idxmax()
    page = visit(browser, site.pages / "beyond_explorer.html")
    for name, label in {"first": "CNN-EM", "second": "GWP", "area": "V4"}.items():
        page.select_option(f"#explorer [name={name}]", label=label)
    page.fill("#explorer [name=rank]", "9")
    before = page.evaluate("document.getElementById('explorer-first').toDataURL()")
    x, y = 80 + 320 * (r["cnn-em"][voxel] + 0.5), 20 + 320 * (1 - r["gwp"][voxel])
    page.click("#explorer-voxels", position={"x": x / 2, "y": y / 2})
    assert page.inner_text("#explorer-voxel").startswith(f"Voxel {voxel} of V4: r = {r['cnn-em'][voxel]:.1f}"[:-1])
    assert page.evaluate("document.getElementById('explorer-first').toDataURL()") != before
    assert page.locator("#explorer-best img").count() == 4
    assert page.content().count('"data:image/jpeg') == 12 + 8  # In the data, and on show.
    page.select_option("#explorer [name=area]", label=HOSTILE)
    assert HOSTILE in page.inner_text("#explorer-voxel") and page.problems == []


def test_a_downloaded_notebook_runs(site, backbone):
    (notebook,) = (site.out / "html" / "_sources").rglob("zhang_3_1_gwp.ipynb")
    shutil.copy(backbone.partition(":")[2], site.data.parent)
    result = command(
        "jupyter",
        "execute",
        shutil.copy(notebook, site.data.parent),
        JUPYTER_PATH=os.fspath(ROOT / "vimenc_core/publish"),
    )
    assert result.returncode == 0, result.output


def test_a_failed_build_keeps_the_site_and_a_prose_edit_refits_nothing(site):
    notebook, page = site.book / "notebooks" / "zhang_3_1_gwp.py", site.pages / "zhang_3_1_gwp.html"
    source, before = notebook.read_text(), page.read_bytes()
    (site.out / "figures" / "mine.txt").write_text("the user's own")
    notebook.write_text(source + "\n# %%\nraise ValueError('planted')\n")
    failed = site.build()
    assert failed.returncode == 1 and re.search(r"zhang_3_1_gwp\.py.*planted", failed.stderr)
    assert page.read_bytes() == before

    notebook.write_text(source.replace("Beside the paper", "Edited heading"))
    rebuilt = site.build()
    assert "Running 1 notebooks" in rebuilt.stderr and "Fitting" not in rebuilt.stderr
    assert "Edited heading" in page.read_text() and (site.out / "figures" / "mine.txt").exists()


def test_a_folder_with_the_users_own_files_is_not_overwritten(tmp_path):
    (tmp_path / "scores.csv").write_text("mine")
    result = command("vimenc", "book", "--out", tmp_path)
    assert result.returncode == 1 and "was not made by vimenc" in result.stderr
    assert (tmp_path / "scores.csv").read_text() == "mine"
