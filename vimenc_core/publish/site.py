"""`vimenc book`: build in a work folder, and replace the site only when all has gone well."""

import gc
import io
import json
import os
import shutil
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from filelock import FileLock
from jupyter_book.cli.main import build

from vimenc_core.errors import InputError
from vimenc_core.publish.contents import list_chapters
from vimenc_core.publish.exports import SCORE_FILES, staging, write_model, write_scores
from vimenc_core.publish.markup import slug
from vimenc_core.publish.ownership import OwnFiles
from vimenc_core.publish.sphinx import OPTIONS_VARIABLE
from vimenc_core.runs.execute import fit_all
from vimenc_core.runs.plan import RECOMMENDED
from vimenc_core.runs.run import Run
from vimenc_core.runs.settings import Settings

_SOURCES = (
    "_config.yml",
    "_toc.yml",
    "notebooks/*.py",
    "book/*.*",
    "book/guide/*",
    "book/_static/*",
    "book/_templates/*",
)


def book_sources() -> Path:
    """The checkout, or the copy of the book that a wheel installs beside the package."""
    parent = Path(__file__).parents[2]
    return parent / "vimenc_book" if (parent / "vimenc_book").is_dir() else parent


def build_site(settings: Settings, subjects: Sequence[str], out: Path) -> Path:
    """Fit, run the notebooks and render. Returns the front page."""
    out = out.expanduser().absolute()
    OwnFiles(out).check([*SCORE_FILES.values(), "scorecard.csv"])
    OwnFiles(out / "html").check(["index.html"])
    (work := out / ".vimenc").mkdir(parents=True, exist_ok=True)
    with FileLock(work / "lock"):
        runs = fit_all(settings, subjects)
        _mirror_sources(work)
        _render(work, {**settings.options(), "subjects": [run.data.subject for run in runs]})
        _export(work, out, runs)
    return out / "html" / "index.html"


def _mirror_sources(work: Path) -> None:
    """Files keep their times, so Sphinx reads again only what has changed."""
    root = book_sources()
    for pattern in _SOURCES:
        for old in work.glob(pattern):
            old.unlink()
        for path in root.glob(pattern):
            (copy := work / path.relative_to(root)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            os.utime(copy, ns=(path.stat().st_atime_ns, path.stat().st_mtime_ns))


def _render(work: Path, options: dict[str, object]) -> None:
    # An interrupted Sphinx can leave half a page, and a second run would not repeat a warning.
    unfinished = work / "rendering"
    if unfinished.exists():
        shutil.rmtree(work / "_build", ignore_errors=True)
    unfinished.touch()
    # That extension inspects every live object, which sets off torch's deprecation notices.
    warnings.filterwarnings("ignore", module="sphinx_external_toc")
    gc.set_threshold(100_000)  # Sphinx makes millions of small objects, and by default Python searches them too often.
    os.environ[OPTIONS_VARIABLE] = json.dumps(options)
    try:
        with redirect_stdout(io.StringIO()):  # Jupyter Book would announce the work folder as the site.
            build([str(work), "--warningiserror", "--keep-going", "--nitpick", "-q"], standalone_mode=False)
    except RuntimeError as error:
        raise InputError("The book was not built, for the reason above. Any earlier site is as it was.") from error
    finally:
        del os.environ[OPTIONS_VARIABLE]
    unfinished.unlink()


def _export(work: Path, out: Path, runs: Sequence[Run]) -> None:
    with staging(out, "book", clear=True) as staged, staging(out / "html", "book", clear=True) as html:
        shutil.copytree(work / "_build" / "html", html, dirs_exist_ok=True)
        write_scores(staged, runs, Run.everything)
        for chapter in list_chapters(work, runs):
            for path in chapter.files(work).glob("*"):
                if chapter.subject and path.suffix not in (".ipynb", ".json"):
                    (folder := staged / "figures" / slug(chapter.subject)).mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, folder / path.name.removeprefix(f"{slug(chapter.subject)}-"))
                elif path.name == "scorecard.csv":
                    shutil.copyfile(path, staged / path.name)
        for run in runs if "beyond" in runs[0].settings.parts else []:
            write_model(staged, run, run.fits(RECOMMENDED)[0])
        OwnFiles(out).check(path.relative_to(staged).as_posix() for path in staged.rglob("*.*"))
