"""Progress and notices for the terminal, kept off the pages."""

import os
import sys
from functools import cache
from typing import Any, TextIO

from tqdm import tqdm


@cache
def _reopen(descriptor: int) -> TextIO:
    return os.fdopen(os.dup(descriptor), "w", buffering=1, errors="replace")


def terminal() -> TextIO:
    """The real standard error. A Jupyter kernel sends `sys.stderr` to the page, on some systems by its descriptor."""
    if not type(sys.stderr).__module__.startswith("ipykernel"):
        return sys.stderr
    return _reopen(getattr(sys.stderr, "_original_stdstream_copy", None) or 2)


def progress(iterable: Any = None, label: str = "", **options: Any) -> tqdm:
    """A bar that appears only once the work has proved slow, and stays sparse in a log file."""
    stream = terminal()
    pause = 0.2 if stream.isatty() else 15
    return tqdm(iterable, label, file=stream, leave=False, delay=2, mininterval=pause, **options)


def tell(message: str) -> None:
    """Print a line without breaking a bar."""
    tqdm.write(message, file=terminal())
