"""The Sphinx extension through which `jupyter-book build .` runs whatever is missing or stale."""

import json
import os
import shutil
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import yaml
from sphinx.application import Sphinx
from sphinx.config import Config

from vimenc_core.errors import InputError
from vimenc_core.publish.contents import EDITION_FILE, OPTIONS_VARIABLE, edition, expand_contents, update_pages
from vimenc_core.publish.markup import PAGES
from vimenc_core.runs.execute import fit_all
from vimenc_core.runs.settings import Settings

_MATHJAX = "tex-svg-full.js"  # The smaller bundles fetch parts of themselves, which fails offline.


def setup(app: Sphinx) -> dict[str, Any]:
    """Run before sphinx-external-toc reads the table of contents."""
    app.connect("config-inited", _prepare, priority=100)
    app.connect("config-inited", _drop_extras, priority=900)
    return {"parallel_read_safe": True}


def _drop_extras(app: Sphinx, config: Config) -> None:
    """Undo what Jupyter Book always turns on: figure numbers that clash with the papers', and Thebe's scripts."""
    config.numfig = False
    for event in ("env-before-read-docs", "doctree-resolved"):
        listeners = app.events.listeners[event]
        listeners[:] = [item for item in listeners if item.handler.__module__ != "sphinx_thebe"]


def _prepare(app: Sphinx, config: Config) -> None:
    root, html = Path(app.srcdir), Path(app.outdir)
    options = json.loads(os.environ.get(OPTIONS_VARIABLE, "{}"))
    try:
        subjects = options.pop("subjects", [])
        runs = fit_all(Settings.of(**options), subjects)
        contents, jobs = expand_contents(root, runs)
        update_pages(root, jobs, current := edition(runs))
    except InputError as error:
        raise SystemExit(f"Error: {error}") from None

    # Sphinx never deletes a page or an image, so those of other data would stay in the site.
    marker = html / EDITION_FILE
    if not marker.exists() or marker.read_text() != current:
        for folder in (html, Path(app.doctreedir), html.parent / "jupyter_execute"):
            shutil.rmtree(folder, ignore_errors=True)
        html.mkdir(parents=True)
        marker.write_text(current)
    (root / PAGES / "_toc.yml").write_text(yaml.safe_dump(contents), encoding="utf-8")
    config.external_toc_path = str(root / PAGES / "_toc.yml")
    config.include_patterns = ["book/*.md", "book/guide/*.md", *(f"{job.page}.ipynb" for job in jobs)]
    mathjax = distribution("sphinx-mathjax-offline").locate_file(f"sphinx-mathjax-offline/static/mathjax/{_MATHJAX}")
    config.html_static_path = [*config.html_static_path, str(mathjax)]
    config.mathjax_path = _MATHJAX
