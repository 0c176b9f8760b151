"""The book's pages for a set of subjects, brought up to date."""

import json
import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import yaml

from vimenc_core.digests import digest, file_digest
from vimenc_core.progress import progress, tell
from vimenc_core.publish.markup import PAGES, slug
from vimenc_core.runs.run import Run

OPTIONS_VARIABLE = "VIMENC_OPTIONS"
EDITION_FILE = ".vimenc-edition"
_PACKAGE = Path(__file__).parent.parent


class Job(NamedTuple):
    """A notebook, the subjects that it is about, and the name of its page."""

    notebook: str
    runs: Sequence[Run]
    page: str
    subject: str | None


def expand_contents(root: Path, runs: Sequence[Run]) -> tuple[dict[str, Any], list[Job]]:
    """Read `_toc.yml`, repeating for each subject the parts whose caption has `{subject}` in it."""
    contents = yaml.safe_load((root / "_toc.yml").read_text(encoding="utf-8"))
    jobs = [Job(contents["root"], runs, "index", None)]

    def place(file: str, run: Run | None) -> dict[str, str]:
        if not file.startswith("notebooks/"):
            return {"file": file}
        folder = f"{PAGES}/{slug(run.data.subject)}" if run else PAGES
        jobs.append(Job(file, [run] if run else runs, f"{folder}/{Path(file).name}", run.data.subject if run else None))
        return {"file": jobs[-1].page}

    parts = [
        {
            "caption": part["caption"].replace("{subject}", run.data.subject if run else ""),
            "chapters": [place(chapter["file"], run) for chapter in part["chapters"]],
        }
        for part in contents["parts"]
        for run in (runs if "{subject}" in part["caption"] else [None])
    ]
    return {**contents, "root": "index", "parts": parts}, jobs


def edition(runs: Sequence[Run]) -> str:
    """A hash of what the pages show, apart from the notebooks' own text."""
    code = [file_digest(path) for path in sorted(_PACKAGE.rglob("*")) if path.suffix in (".py", ".html")]
    options = asdict(runs[0].settings) | {"device": None}
    subjects = [[r.data.subject, r.data.digest, r.data.checksums, r.backbone] for r in runs]
    return digest(code, options, subjects, [run.key(fit) for run in runs for fit in run.plan.everything()])


def files_folder(root: Path, page: str) -> Path:
    """Where a page's figures and downloads are kept."""
    folder = (root / page).parent if page.startswith(PAGES) else root / PAGES
    return folder / "files" / Path(page).name


def update_pages(root: Path, jobs: Sequence[Job], current: str) -> None:
    """Run the notebooks whose pages are missing or stale, several at a time."""
    stamps = {job.page: digest(current, file_digest(root / f"{job.notebook}.py")) for job in jobs}
    stale = [job for job in jobs if _stamp(root / f"{job.page}.ipynb") != stamps[job.page]]
    if not stale:
        return
    from vimenc_core.publish.notebook import execute, publish  # papermill is slow to import.

    def update(job: Job) -> None:
        subject = [run.data.subject for run in job.runs] if job.subject is None else job.subject
        notebook = execute(root / f"{job.notebook}.py", {**asdict(job.runs[0].settings), "subject": subject})
        page, files = root / f"{job.page}.ipynb", files_folder(root, job.page)
        page.unlink(missing_ok=True)
        shutil.rmtree(files, ignore_errors=True)
        publish(notebook, page, files, job.subject, stamps[job.page])

    tell(f"Running {len(stale)} notebooks")
    n_workers = max(1, min(os.cpu_count() or 1, 8, psutil.virtual_memory().available // 2**30))
    pool = ThreadPoolExecutor(n_workers)
    try:
        for done in progress(as_completed([pool.submit(update, job) for job in stale]), "Notebooks", total=len(stale)):
            done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _stamp(page: Path) -> str | None:
    return json.loads(page.read_bytes())["metadata"].get("vimenc", {}).get("stamp") if page.exists() else None
