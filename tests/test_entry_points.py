"""papermill and jupyter-book as real subprocesses, and what they do when things go wrong."""

import json
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support import ROOT, command
from vimenc_core import InputError
from vimenc_core.publish.markup import escape, slug, to_csv
from vimenc_core.publish.notebook import execute

DATA_CHAPTER = ROOT / "notebooks" / "zhang_2_1_data.py"


def test_papermill_runs_a_notebook_alone_in_its_own_python(study, backbone, tmp_path, fresh_home):
    (decoy := tmp_path / "kernels" / "python3").mkdir(parents=True)
    (decoy / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "x", "language": "python"}))
    options = ["-p", "subject", "S1", "-p", "data", study, "-p", "backbone", backbone]
    result = command(
        "papermill",
        "notebooks/zhang_3_1_gwp.py",
        tmp_path / "out.ipynb",
        *options,
        cwd=ROOT,
        JUPYTER_PATH=str(tmp_path),
    )
    assert result.returncode == 0, result.output
    notebook = (tmp_path / "out.ipynb").read_text()
    assert "zhang-fig-3.pdf" in notebook
    assert "Fitting S1 gwp" in result.stderr and "Fitting" not in notebook


@pytest.mark.parametrize(
    ("option", "message"),
    [(["subjet", "S2"], "Unknown parameter 'subjet'"), (["subject", "S9"], "Unknown subject 'S9'")],
)
def test_papermill_fails_on_a_mistake(tmp_path, option, message):
    result = command("papermill", DATA_CHAPTER, tmp_path / "out.ipynb", "-p", *option)
    assert result.returncode == 1 and message in result.stderr


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys; sys.exit()", "stopped early"),
        ("import os; os.kill(os.getpid(), 9)", "lost its kernel|stopped early"),
    ],
)
def test_a_notebook_that_ends_early_is_no_page(tmp_path, code, message):
    (tmp_path / "broken.py").write_text(f'# %% tags=["parameters"]\nsubject = None\n\n# %%\n{code}\n')
    with pytest.raises(InputError, match=rf"broken\.py.*({message})"):
        execute(tmp_path / "broken.py", {"subject": "S1"})


def test_jupyter_book_runs_what_is_stale_and_never_mixes_data(study, backbone, tmp_path):
    """A study with no areas, in a book cut down to one chapter that needs them."""
    root = tmp_path / "checkout"
    shutil.copytree(ROOT / "book" / "_static", root / "book" / "_static")
    for name in ("_config.yml", "book/references.bib", "book/references.md"):
        shutil.copy(ROOT / name, root / name)
    (root / "notebooks").mkdir()
    for name in ("xiao_2_2_framework", "zhang_2_1_data"):
        shutil.copy(ROOT / "notebooks" / f"{name}.py", root / "notebooks")
    parts = [{"caption": "{subject}", "chapters": [{"file": "notebooks/xiao_2_2_framework"}]}]
    parts.append({"caption": "End", "chapters": [{"file": "book/references"}]})
    (root / "_toc.yml").write_text(
        json.dumps({"format": "jb-book", "root": "notebooks/zhang_2_1_data", "parts": parts})
    )
    (root / ".venv").mkdir()
    (root / ".venv" / "README.md").write_text("# Not a page")
    shutil.copytree(study / "images", tmp_path / "study" / "images")
    for subject in ("ann", "bo"):
        (tmp_path / "study" / subject).mkdir()
        pd.read_csv(study / "responses.csv").iloc[140:, :3].to_csv(
            tmp_path / "study" / subject / "responses.csv", index=False
        )

    for subject in ("ann", "bo"):
        options = json.dumps({"data": str(tmp_path / "study"), "backbone": backbone, "subjects": [subject]})
        result = command("jupyter-book", "build", ".", "-W", cwd=root, VIMENC_OPTIONS=options)
        assert result.returncode == 0, result.output
        html = root / "_build" / "html"
        assert [path.name for path in (html / "book" / "pages").iterdir()] == [subject]
    page = (html / "book/pages/bo/xiao_2_2_framework.html").read_text()
    assert "cannot support the rest of the chapter" in page and "Sources and targets" not in page
    assert not (html / ".venv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["book", "--subject", "S9"], "Unknown subject 'S9'"),
        (["fit", "--profile", "fast"], "Unknown profile 'fast'"),
        (["check", "--data", "nowhere"], "No data at nowhere"),
    ],
)
def test_the_command_line_names_a_mistake(tmp_path, arguments, message):
    result = command("vimenc", *arguments, cwd=tmp_path)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


@given(st.text("ab *_`[]()<>&#!\\$|~:{}/.;\"'"))
def test_escaped_text_renders_as_itself(text):
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parseInline(escape(text))[0].children
    assert {token.type for token in tokens} <= {"text"}
    assert "".join(token.content for token in tokens) == " ".join(text.split())


def test_names_stay_text_in_paths_and_spreadsheets():
    assert slug("S1") == "S1" and len({slug(name) for name in ("a/b", "a b", "a-b", "..")}) == 4
    assert not set(slug("../x y")) & set("./ ")
    assert to_csv(pd.DataFrame({"@a": ["=1+1", "V1"], "r": [-0.5, 1]})) == b"'@a,r\n'=1+1,-0.5\nV1,1.0\n"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="Not a git checkout")
def test_an_install_from_a_git_url_has_all_of_the_book(tmp_path):
    options = ["--no-deps", "--no-build-isolation", "--no-compile", "--target", tmp_path]
    result = command("pip", "install", *options, f"git+{ROOT.as_uri()}")
    assert result.returncode == 0, result.output
    contents = (tmp_path / "vimenc_book" / "_toc.yml").read_text().splitlines()
    pages = [line.split()[-1] for line in contents if "file:" in line or line.startswith("root:")]
    assert len(pages) > 30 and all(list((tmp_path / "vimenc_book").glob(f"{page}.*")) for page in pages)
    assert (tmp_path / "vimenc_core" / "publish" / "explorer.html").exists()
