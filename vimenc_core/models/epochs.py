"""Keeping the best epoch of a training run."""

from collections.abc import Callable

import numpy as np


class BestEpoch[T]:
    """`history` has each epoch's score, and `kept` the snapshot of the first epoch that scored highest."""

    kept: T

    def __init__(self) -> None:
        self.history: list[float] = []

    @property
    def epoch(self) -> int:
        """The best epoch so far, counted from 0."""
        return int(np.argmax(self.history))

    @property
    def waited(self) -> int:
        """How many epochs have passed since the best."""
        return len(self.history) - 1 - self.epoch

    def offer(self, score: float, snapshot: Callable[[], T]) -> None:
        """Record an epoch, and take its snapshot if it is the best so far."""
        self.history.append(float(score))
        if not self.waited:
            self.kept = snapshot()
