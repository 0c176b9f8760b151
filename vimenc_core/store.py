"""Results kept on disk under the hash of everything that made them."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from vimenc_core import archive
from vimenc_core.errors import InputError
from vimenc_core.progress import tell

_ENTRY = re.compile(r"([0-9a-f]{32})\.safetensors(\.\w+\.part)?")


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

    def holds(self, key: str) -> bool:
        """Whether the entry is there. Damage to its arrays shows only when `load` reads them."""
        return self._read(key, "about") is not None

    def load(self, key: str, label: str, make: Callable[[], dict[str, Any]], section: str = "about") -> Any:
        """A section of an entry. If the entry is absent or damaged, `make` is called for all its sections first."""
        if (value := self._read(key, section)) is not None:
            if os.access(self.path(key), os.W_OK):
                os.utime(self.path(key))  # Pruning goes by last use.
            return value
        with self._lock(key):
            if (value := self._read(key, section)) is not None:  # Another process has made it meanwhile.
                return value
            if self.path(key).exists():
                tell(f"The stored file of {label} is damaged; making it again.")
            self._remove(key)
            sections = make()
            archive.write(self.path(key), about={**sections.pop("about", {}), "label": label}, **sections)
            del sections  # It can be gigabytes, and is about to be read again.
            return archive.read(self.path(key), section)

    def entries(self) -> Iterator[Entry]:
        """Every entry, with the leftovers of killed runs. Files that users keep in the folder are no entries."""
        for key in sorted({match[1] for path in self.folder.glob("*") if (match := _ENTRY.fullmatch(path.name))}):
            try:
                scratch = self.folder.glob(f"{key}.safetensors.*.part/*")
                files = [path.stat() for path in (*self.folder.glob(self.path(key).name), *scratch)]
            except OSError:  # Another process is writing it.
                continue
            try:
                about = archive.read(self.path(key), "about")
            except FileNotFoundError, InputError:
                about = {"label": "unfinished, damaged, or of a later vimenc"}
            if about is not None:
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

    def _read(self, key: str, section: str) -> Any:
        try:
            return archive.read(self.path(key), section)
        except FileNotFoundError, archive.DamagedArchive:
            return None

    def _lock(self, key: str) -> FileLock:
        (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.folder / "locks" / key)

    def _remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)
        for scratch in self.folder.glob(f"{key}.safetensors.*.part"):
            shutil.rmtree(scratch)
