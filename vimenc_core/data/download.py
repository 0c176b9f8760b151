"""Fetching vim-1 once, whole and verified."""

import os
from pathlib import Path

import pooch
from filelock import FileLock

from vimenc_core.data import vim1_facts as facts
from vimenc_core.errors import InputError
from vimenc_core.progress import progress, tell


def fetch_vim1(folder: Path) -> None:
    """Download whichever of the two files is not in `folder`. `VIMENC_VIM1_URL` names another host."""
    url = os.environ.get("VIMENC_VIM1_URL", facts.URL).rstrip("/") + "/"
    registry = {name: f"md5:{value}" for name, value in facts.MD5.items()}
    remote = pooch.create(folder, url, registry=registry, retry_if_failed=2)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        missing = [name for name in registry if not (folder / name).exists()]
        if missing:
            tell(facts.TERMS)
        for leftover in folder.glob("tmp*"):  # pooch's scratch file, if a download was killed.
            leftover.unlink()
        for name in missing:
            tell(f"Downloading {url}{name}")
            bar = progress(label=name, total=1, unit="B", unit_scale=True)
            try:
                remote.fetch(name, downloader=pooch.HTTPDownloader(progressbar=bar, chunk_size=2**20, timeout=30))
            except (OSError, ValueError) as error:
                cause = "what arrived fails its checksum" if type(error) is ValueError else error
                raise InputError(
                    f"Could not download {url}{name}: {cause}\n"
                    f"Try again, or download it by hand and put it in {folder}."
                ) from error
            finally:
                bar.close()
