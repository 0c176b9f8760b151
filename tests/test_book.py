"""Every notebook on a tiny study, built by a wheel's copy of vimenc outside the checkout, and read in Chromium."""

import json
import re
import shutil
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest

from tests.browsing import visit
from tests.support import ROOT, command
from vimenc_core import load_dataset, load_model
from vimenc_core.correlation import correlate

pytestmark = pytest.mark.xdist_group("book")
HOSTILE = "=<img src=x onerror=alert(1)> *a* $b$ {c}|`d`</script>"
SUBJECT = "<img src=x onerror=alert(2)>"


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
    (data / SUBJECT).mkdir()
    (data / "responses.csv").rename(data / SUBJECT / "responses.csv")
    pd.read_csv(data / "voxels.csv").replace("V3", HOSTILE).to_csv(data / "voxels.csv", index=False)

    def build(*options):
        env = {"PYTHONPATH": str(package), "PYTHONPYCACHEPREFIX": str(root / "bytecode")}
        options = ["--data", "données", "--backbone", backbone, "--unit", "neuron", "--out", "out", *options]
        return command("vimenc", "book", *options, cwd=root, **env)

    result = build()
    assert result.returncode == 0, result.output
    assert {path: path.stat().st_mtime_ns for path in package.rglob("*")} == files
    (pages,) = (path for path in (root / "out/html/book/pages").iterdir() if path.is_dir())
    return SimpleNamespace(
        out=root / "out",
        pages=pages,
        slug=pages.name,
        build=build,
        data=data,
        log=result.stderr,
        book=package / "vimenc_book",
    )


def prose(path):
    return re.sub(r"<(pre|script|style|nav).*?</\1>|<[^>]*>", "", path.read_text(), flags=re.S)


def test_every_figure_and_table_of_both_papers_is_in_the_site(site):
    html = "".join(path.read_text() for path in site.pages.glob("*.html"))
    figures = [f"zhang-fig-{n}" for n in range(1, 7)] + [f"xiao-fig-{n}" for n in range(1, 6)]
    for name, suffix in [*((name, "pdf") for name in figures), ("xiao-table-1", "csv"), ("xiao-table-2", "csv")]:
        assert f'id="{site.slug}-{name}"' in html and f"{site.slug}-{name}.{suffix}" in html
        assert (site.out / "figures" / site.slug / f"{name}.{suffix}").stat().st_size > 500


def test_every_notebook_is_a_page_that_says_what_made_it(site):
    titles = []
    for notebook in {path.stem for path in (ROOT / "notebooks").glob("*.py")} - {"scorecard"}:
        (page,) = (site.out / "html").rglob("index.html" if notebook == "study" else f"{notebook}.html")
        text = prose(page)
        assert "Data: the study données" in text and "Profile: quick. Backbone: test_resnet (random weights)" in text
        assert not re.search(r"\bnan\b|it/s|Fitting |~~~|4 T scanner", text), page
        titles += re.findall("<title>(.*)</title>", page.read_text())
    assert len(set(titles)) == len(titles) and "<" not in "".join(titles)
    assert "Fitting" not in site.log.partition("notebook")[2]  # The plan has all that the notebooks ask for.


@pytest.mark.parametrize(
    "chapter",
    [
        "zhang_2_3_training",
        "zhang_2_4_controls",
        "xiao_2_3_models",
        "xiao_2_4_controls",
        "beyond_best_model",
        "beyond_fair_tests",
    ],
)
def test_a_chapters_plain_cells_agree_with_the_fast_path(site, chapter):
    (gap,) = re.findall(r"differ[^.]* (\de[-+]\d+)", prose(site.pages / f"{chapter}.html"))
    assert float(gap) < 1e-3


def test_the_front_page_is_about_the_study_and_its_neurons(site):
    text, scores = prose(site.out / "html/index.html"), pd.read_csv(site.out / "scores.csv")
    means = scores.query(
        "source.isna() and model in ['rf-kernel', 'fwrf', 'cnn-em', 'dnn-tl', 'gwp', 'dnn-linear', 'gabornet']"
    )
    assert "données: predicting responses" in text and "79 neurons" in text
    assert f"r = {means.groupby('model')['r'].mean().max():.3f}" in text
    assert "voxel" not in prose(site.pages / "beyond_fields.html").lower()


def test_the_site_holds_no_local_path_and_no_responses(site):
    for path in (site.out / "html").rglob("*.*"):
        assert str(site.out.parent.parent).encode() not in path.read_bytes(), path
    payload = json.loads(re.search(r"const data = (.*);\n", (site.pages / "beyond_explorer.html").read_text())[1])
    assert not {"measured", "images", "extremes"} & {*payload} and "predicted" not in payload["models"][0]


def test_a_study_earns_findings_but_no_verdict(site):
    card = pd.read_csv(site.out / "scorecard.csv", index_col="id")
    assert set(card["verdict"]) == {"not tested"} and card["finding"]["xiao-s2f2v"] != "not tested"
    (table,) = (site.out / "html").rglob("conclusions.csv")
    assert card["claim"]["xiao-s2f2v"] in set(pd.read_csv(table)["conclusion"])


def test_the_exported_model_gives_the_exported_scores(site):
    scores, data = pd.read_csv(site.out / "scores.csv"), load_dataset(site.data)
    assert set(scores["protocol"]) == {"held-out"}
    assert set(pd.read_csv(site.out / "scores-test-selected.csv")["protocol"]) == {"test-selected"}
    scores, model = (
        scores.query("model == 'rf-kernel'"),
        load_model(site.out / f"models/{site.slug}-rf-kernel.safetensors"),
    )
    np.testing.assert_allclose(scores["r"], correlate(model.predict(data.test_images), data.test_responses), atol=1e-3)
    assert scores["voxel"].tolist() == data.voxels.tolist() == model.voxels_.tolist() and scores["r"].isna().sum() == 1
    assert f"'{HOSTILE}" in set(scores["area"])


@pytest.mark.parametrize("width", [1280, 390])
def test_a_chapter_reads_offline(site, browser, width):
    page = visit(browser, site.pages / "zhang_2_5_tests.html", width)
    page.wait_for_selector("mjx-container svg")
    assert page.locator("[data-mjx-error], figure img:not([alt])").count() == 0
    assert HOSTILE in page.locator("article table").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("figure a img").first.bounding_box()["width"] < width
    assert page.locator("figure a img").last.bounding_box()["width"] > 600 and page.problems == []


def test_the_api_page_shows_fitted_attributes_by_their_full_names(site, browser):
    names = visit(browser, site.out / "html/book/guide/api.html").locator("dd li strong").all_inner_texts()
    assert {"coef_", "best_alphas_", "voxels_"} <= set(names)


def test_search_gives_an_excerpt_and_opens_at_the_section(site, browser):
    page = visit(browser, site.out / "html" / "search.html")
    page.goto(page.url + "?q=ROMP rounds")
    result = page.locator("#book-search-results li").first
    assert "Run ROMP's rounds" in result.locator("a").inner_text() and result.locator("mark").inner_text() == "ROMP"
    result.locator("a").click()
    assert page.url.endswith("#run-romp-s-rounds") and page.problems == []


def test_the_explorer_finds_links_and_remembers_a_neuron(site, browser):
    scores = pd.read_csv(site.out / "scores.csv").query("area == 'V4' and source.isna()")
    r = scores.pivot(index="voxel", columns="model", values="r")
    best, worst = r["cnn-em"].idxmax(), r["rf-kernel"].idxmin()
    page = visit(browser, site.pages / "beyond_explorer.html")
    page.select_option("#explorer [name=first]", label="CNN-EM")
    page.fill("#explorer [name=name]", best)
    page.keyboard.press("Enter")
    shown = page.inner_text("#explorer-voxel")
    assert shown.startswith(f"Neuron {best} of V4: r = {r['cnn-em'][best]:.2f}"[:-1])
    page.goto((site.out / "html/index.html").as_uri())
    page.go_back()
    assert page.inner_text("#explorer-voxel") == shown and page.input_value("#explorer [name=first]") == "CNN-EM"
    page.goto(page.url.replace(f"voxel={best}", f"voxel={worst}"))
    page.wait_for_selector(f"#explorer-voxel:has-text('{worst} of')")
    assert page.get_attribute("#explorer-field", "data-drawn") == "false"
    page.select_option("#explorer [name=area]", label=HOSTILE)
    assert HOSTILE in page.inner_text("#explorer-voxel") and page.problems == []


def test_a_downloaded_notebook_has_ordinary_outputs_and_follows_a_changed_parameter(site, backbone):
    def outputs(notebook):
        return [output.data for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]

    def advantages(notebook):
        return next(text for data in outputs(notebook) if "| wins |" in (text := data.get("text/markdown", "")))

    (path,) = (site.out / "html").rglob(f"{site.slug}-zhang_3_1_gwp.ipynb")
    notebook = nbformat.read(path, 4)
    assert any("image/png" in data for data in outputs(notebook)) and not re.search(
        r"~~~|\{doc\}|\{bdg", path.read_text()
    )
    shutil.copy(backbone.partition(":")[2], site.data.parent)
    tables = [advantages(notebook)]
    for line in ("\n# A comment.", "\nlearning_rate = 1e-6"):
        next(cell for cell in notebook.cells if cell.cell_type == "code").source += line
        nbformat.write(notebook, copy := site.data.parent / "mine.ipynb")
        result = command("jupyter", "execute", "--inplace", "--kernel_name=vimenc", copy)
        assert result.returncode == 0, result.output
        tables.append(advantages(nbformat.read(copy, 4)))
    assert tables[0] == tables[1] != tables[2]


def test_a_failed_build_keeps_the_site_and_a_prose_edit_refits_nothing(site):
    notebook, page = site.book / "notebooks" / "zhang_3_1_gwp.py", site.pages / "zhang_3_1_gwp.html"
    source, before = notebook.read_text(), page.read_bytes()
    mine = [site.out / "figures" / "mine.txt", site.out / "html" / "CNAME"]
    for path in mine:
        path.write_text("the user's own")
    notebook.write_text(source + "\n# %%\nraise ValueError('planted')\n")
    failed = site.build()
    assert failed.returncode == 1 and re.search(r"zhang_3_1_gwp\.py.*planted", failed.stderr)
    assert page.read_bytes() == before

    notebook.write_text(source.replace("Beside the paper", "Edited heading"))
    rebuilt = site.build()
    assert "Running 1 notebook" in rebuilt.stderr and "Fitting" not in rebuilt.stderr
    assert "Edited heading" in page.read_text() and all(path.exists() for path in mine)


@pytest.mark.parametrize("name", ["scores.csv", "scorecard.csv", "html/index.html"])
def test_the_users_own_files_are_refused_even_after_a_failed_run(tmp_path, name):
    assert command("vimenc", "book", "--subject", "S9", "--out", tmp_path).returncode == 1
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    result = command("vimenc", "book", "--out", tmp_path)
    assert result.returncode == 1 and "was not made by vimenc" in result.stderr
    assert (tmp_path / name).read_text() == "mine"
