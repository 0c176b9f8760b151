"""Stopwatch and memory gauge."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The best time, and the result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return min(times), result


@contextmanager
def peak_memory() -> Iterator[Callable[[], float]]:
    """Yields a function that gives this process's greatest size so far within the block, in gigabytes."""
    process, stop = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def sample() -> None:
        while not stop.wait(0.02):
            samples.append(process.memory_info().rss)

    threading.Thread(target=sample).start()
    try:
        yield lambda: max(samples) / 1e9
    finally:
        stop.set()
