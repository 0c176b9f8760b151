"""Letting a run of fits share feature maps, which models and subjects have in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from vimenc_core.digests import digest

_kept: ContextVar[dict[str, Any] | None] = ContextVar("kept", default=None)


@contextmanager
def reusing() -> Iterator[None]:
    """Within this block, `reuse` computes each value once. The memory is freed at its end."""
    kept = _kept.get()
    token = _kept.set({} if kept is None else kept)
    try:
        yield
    finally:
        _kept.reset(token)


def reuse[T](compute: Callable[[], T], *inputs: Any) -> T:
    """Call `compute`, or return what it gave for the same inputs. Callers must not alter the value."""
    kept = _kept.get()
    if kept is None:
        return compute()
    key = digest(*inputs)
    if key not in kept:
        kept[key] = compute()
    return kept[key]
