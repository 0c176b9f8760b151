"""Results kept on disk under the hash of everything that made them."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from vimenc_core import archive
from vimenc_core.progress import tell


def home() -> Path:
    """Where downloads and the store live."""
    return Path(os.environ.get("VIMENC_HOME") or "~/.cache/vimenc").expanduser().absolute()


class Entry(NamedTuple):
    """One file of the store."""

    key: str
    label: str
    n_bytes: int
    idle_days: float


class Store:
    """A folder of archives that any number of processes may share."""

    def __init__(self) -> None:
        self.folder = home() / "store"

    def path(self, key: str) -> Path:
        """The file of an entry."""
        return self.folder / f"{key}.safetensors"

    def get(self, key: str, section: str = "about") -> Any:
        """A section of an entry; None if the entry is absent or damaged."""
        try:
            return archive.read(self.path(key), section)
        except (FileNotFoundError, archive.DamagedArchive):
            return None

    def ensure(self, key: str, label: str, make: Callable[[], dict[str, Any]]) -> None:
        """Store the sections that `make` returns, unless this or another process already has."""
        if self.get(key) is None:
            with self._lock(key):
                if self.get(key) is None:
                    if self.path(key).exists():
                        tell(f"The stored file of {label} is damaged; making it again.")
                    self._remove(key)
                    sections = make()
                    about = {**sections.pop("about", {}), "label": label}
                    archive.write(self.path(key), about=about, **sections)
        elif os.access(self.path(key), os.W_OK):
            os.utime(self.path(key))  # Pruning goes by last use.

    def entries(self) -> Iterator[Entry]:
        """Every entry, with the leftovers of killed runs."""
        for key in sorted({path.name.split(".")[0] for path in self.folder.glob("*.safetensors*")}):
            try:
                paths = [*self.folder.glob(f"{key}.*"), *self.folder.glob(f"{key}.*/*")]
                files = [path.stat() for path in paths]
            except OSError:  # Another process is writing it.
                continue
            about = self.get(key) or {"label": "unfinished or damaged"}
            idle = (time.time() - max((file.st_mtime for file in files), default=0)) / 86_400
            yield Entry(key, about["label"], sum(file.st_size for file in files), idle)

    def prune(self, idle_days: float) -> Iterator[Entry]:
        """Delete and yield the entries unused for so long, sparing any that is being written."""
        for entry in list(self.entries()):
            if entry.idle_days >= idle_days:
                try:
                    with self._lock(entry.key).acquire(blocking=False):
                        self._remove(entry.key)
                except Timeout:
                    continue
                yield entry

    def _lock(self, key: str) -> FileLock:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / key)

    def _remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)
        for scratch in self.folder.glob(f"{key}.*.part"):
            shutil.rmtree(scratch)
