"""ROMP for GWP and DNN-linear, whose two stopping rules come from one path."""

from collections.abc import Callable, Sequence

from vimenc_core.errors import InputError
from vimenc_core.features.reuse import reuse


def at_stop[T](stop_factor: float, follow_path: Callable[[Sequence[float]], list[T]], *inputs: object) -> T:
    """What `follow_path` gives for `stop_factor`.

    On its way a path passes the point where it would have stopped at a factor of 1. That result is kept for the
    next fit to the same `inputs`, so in a book the second stopping rule costs nothing.
    """
    if not stop_factor >= 1:
        raise InputError(f"stop_factor must be at least 1, not {stop_factor!r}.")
    passed: dict[float, T] = reuse(dict, "ROMP path", *inputs)
    if stop_factor not in passed:
        stops = sorted({1, stop_factor})
        passed.update(zip(stops, follow_path(stops), strict=True))
    return passed.pop(stop_factor)
