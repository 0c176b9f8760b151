"""papermill and jupyter-book as real subprocesses, and what they do when things go wrong."""

import ast
import inspect
import json
import shutil
from contextlib import closing
from importlib.metadata import version

import jupytext
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import vimenc_core
from tests.support import BIN, ROOT, command
from vimenc_core import InputError
from vimenc_core.publish.kernel import Kernel
from vimenc_core.publish.markup import escape, slug, to_csv
from vimenc_core.runs.run import run_wide_parameters
from vimenc_core.runs.settings import OPTIONS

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
    with closing(Kernel()) as kernel, pytest.raises(InputError, match=rf"broken\.py.*({message})"):
        kernel.execute(tmp_path / "broken.py", {"subject": "S1"})


def test_notebooks_that_share_a_kernel_share_no_variables_and_leak_no_files(tmp_path):
    (tmp_path / "one.py").write_text(
        '# %% tags=["parameters"]\nsubject = None\n\n# %%\nassert "x" not in dir()\nx = 1\n'
    )
    counts = [psutil.Process().num_fds()]
    with closing(Kernel()) as kernel:
        for _ in range(4):
            assert kernel.execute(tmp_path / "one.py", {"subject": "S1"})[1] == ""
            counts.append(psutil.Process().num_fds())
    assert counts[4] <= counts[2] + 2 and counts[4] - counts[0] < 30  # Four kernels then fit in macOS's 256 files.


def test_a_subject_named_01_is_not_subject_1(study, backbone, tmp_path):
    shutil.copytree(study / "images", tmp_path / "2024" / "images")
    for subject, n_columns in (("01", 5), ("1", 7)):
        (tmp_path / "2024" / subject).mkdir()
        pd.read_csv(study / "responses.csv").iloc[:, :n_columns].to_csv(
            tmp_path / "2024" / subject / "responses.csv", index=False
        )
    options = ["-p", "subject", "01", "-p", "data", "2024", "-p", "backbone", backbone]
    result = command("papermill", DATA_CHAPTER, "out.ipynb", *options, cwd=tmp_path)
    assert result.returncode == 0, result.output
    assert "subject 01." in (tmp_path / "out.ipynb").read_text()


def test_papermill_leaves_other_notebooks_alone():
    script = (
        "import os, sys; e = dict(os.environ); import papermill;"
        "print(e == dict(os.environ), 'vimenc_core' in sys.modules)"
    )
    assert command(shutil.which("env"), "-u", "THP_MEM_ALLOC_ENABLE", BIN / "python", "-c", script).stdout.split() == [
        "True",
        "False",
    ]


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.py")), ids=lambda path: path.stem)
def test_no_variable_of_a_notebook_would_pass_for_a_parameter_when_it_is_run_again(notebook):
    cells = [cell for cell in jupytext.read(notebook).cells if cell.cell_type == "code"]
    assert "parameters" in cells[0].metadata["tags"]
    names = (node for cell in cells[1:] for node in ast.walk(ast.parse(cell.source)) if isinstance(node, ast.Name))
    assert not {name.id for name in names if isinstance(name.ctx, ast.Store)} & {
        *OPTIONS,
        *run_wide_parameters(),
        "subject",
    }


def test_make_finds_a_supported_python_or_says_what_to_install(tmp_path):
    for name in ("Makefile", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "python3").write_text("#!/bin/sh\necho Python 3.13.1\n")
    (tmp_path / "python3").chmod(0o755)
    make = [shutil.which("make"), "book"]
    result = command(*make, cwd=tmp_path, PATH=str(tmp_path))
    assert result.returncode and "needs Python 3.14" in result.stderr
    (tmp_path / "python").write_text("#!/bin/sh\necho Python 3.14.2\n")
    (tmp_path / "python").chmod(0o755)
    assert '"python" -m venv' in command(*make, "--dry-run", cwd=tmp_path, PATH=str(tmp_path)).stdout


def test_the_version_is_shown():
    assert command("vimenc", "--version").stdout == f"vimenc {version('vimenc')}\n"


def test_jupyter_book_runs_what_is_stale_and_never_mixes_data(study, backbone, tmp_path):
    """A study with no areas, in a book cut down to a few chapters, one of which needs them."""
    root = tmp_path / "checkout"
    for name in ("_static", "_templates"):
        shutil.copytree(ROOT / "book" / name, root / "book" / name)
    for name in ("_config.yml", "book/references.bib", "book/references.md"):
        shutil.copy(ROOT / name, root / name)
    (root / "notebooks").mkdir()
    for name in ("xiao_2_2_framework", "zhang_2_1_data"):
        shutil.copy(ROOT / "notebooks" / f"{name}.py", root / "notebooks")
    for name in ("front", "spare"):
        (root / "notebooks" / f"{name}.py").write_text(
            f'# %% [markdown]\n# # {name}\n\n# %% tags=["parameters"]\nsubject = None\n\n# %%\nprint(subject)\n'
        )
    chapters = [{"file": f"notebooks/{name}"} for name in ("xiao_2_2_framework", "zhang_2_1_data", "spare")]
    parts = [
        {"caption": "{subject}", "chapters": chapters},
        {"caption": "End", "chapters": [{"file": "book/references"}]},
    ]
    (root / ".venv").mkdir()
    (root / ".venv" / "README.md").write_text("# Not a page")
    shutil.copytree(study / "images", tmp_path / "study" / "images")
    for subject in ("ann", "bo"):
        (tmp_path / "study" / subject).mkdir()
        pd.read_csv(study / "responses.csv").iloc[140:, :3].to_csv(
            tmp_path / "study" / subject / "responses.csv", index=False
        )

    (html := root / "_build" / "html").mkdir(parents=True)
    (html / "CNAME").write_text("the user's own")
    for subject, pages in (("ann", 2), ("bo", 2), ("bo", 1)):
        del chapters[pages + 1 :]
        (root / "_toc.yml").write_text(json.dumps({"format": "jb-book", "root": "notebooks/front", "parts": parts}))
        options = {"data": str(tmp_path / "study"), "backbone": backbone, "subjects": [subject], "parts": ["xiao"]}
        result = command("jupyter-book", "build", ".", "-W", cwd=root, VIMENC_OPTIONS=json.dumps(options))
        assert result.returncode == 0, result.output
        assert {path.parent.name for path in html.glob("book/pages/*/*")} == {subject}
        assert len(list(html.glob("book/pages/*/*.html"))) == len(list(root.glob("book/pages/*/*.ipynb"))) == pages
    assert not [
        path for path in root.rglob("*") if "ann" in path.name or ("spare" in path.name and path.suffix != ".py")
    ]
    assert (html / "CNAME").exists() and not list(html.rglob("xiao*"))
    assert not (html / ".venv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["book", "--subject", "S9"], "Unknown subject 'S9'"),
        (["fit", "--profile", "fast"], "Unknown profile 'fast'"),
        (["book", "--part", "yang"], "Unknown part 'yang'"),
        (["fit", "--model", "gpw"], "Unknown model 'gpw'"),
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


def test_every_public_signature_can_be_inspected():
    public = [getattr(vimenc_core, name) for name in vimenc_core.__all__]
    methods = [member for kind in public if inspect.isclass(kind) for member in vars(kind).values()]
    functions = list(filter(inspect.isfunction, [*public, *methods]))
    assert vimenc_core.make_model in functions and vimenc_core.Run.model in functions
    assert all(isinstance(inspect.signature(function), inspect.Signature) for function in functions)
