"""Sending fits to other processes, in the order that their sources allow."""

import multiprocessing
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from vimenc_core.errors import InputError
from vimenc_core.progress import tell
from vimenc_core.runs.plan import Fit
from vimenc_core.runs.run import Run
from vimenc_core.runs.settings import Settings

ATTEMPTS = 3
_FAILURES_TO_RETIRE = 2  # In a row. One could be the fit's own fault.


@dataclass(frozen=True)
class Task:
    """A fit, with all that another process needs to carry it out."""

    settings: Settings
    subject: str
    fit: Fit

    def __call__(self) -> None:
        Run(subject=self.subject, **self.settings.options()).stored.load(self.fit)

    def __str__(self) -> str:
        return f"{self.subject} {self.fit}"

    def on(self, device: str) -> Task:
        """The same task for another device."""
        return replace(self, settings=replace(self.settings, device=device))


# Starts a task in one of the numbered slots, and returns something with `done`, `result` and `cancel`.
Submit = Callable[[Task, int], Any]


def schedule(tasks: Sequence[Task], submit: Submit, n_slots: int, devices: Sequence[str] = ()) -> None:
    """Run each task once its sources are done. One that fails is tried again alone, while the rest go on.

    If the slots are `devices`, a task that fails goes to another one, and a device that keeps failing is retired.
    """
    waiting, unfinished, slots = list(tasks), set(tasks), set(range(n_slots))
    running: dict[int, tuple[Task, Any]] = {}
    failed_in: defaultdict[Task, list[int]] = defaultdict(list)
    in_a_row: Counter[int] = Counter()
    given_up = []

    def may_start(task: Task, slot: int) -> bool:
        tried_here_first = devices and slot in failed_in[task] and slots - set(failed_in[task])
        return not tried_here_first and not any(replace(task, fit=fit) in unfinished for fit in task.fit.sources)

    try:
        while True:
            for slot in sorted(slots - running.keys()):
                if task := next((task for task in waiting if may_start(task, slot)), None):
                    running[slot] = task, submit(task.on(devices[slot]) if devices else task, slot)
                    waiting.remove(task)
            if not running:
                break
            time.sleep(0.2)
            for slot in [slot for slot, (_, job) in running.items() if job.done()]:
                task, job = running.pop(slot)
                try:
                    job.result()
                except Exception as error:
                    tell(f"{task} failed{f' on {devices[slot]}' if devices else ''}: {error}")
                    failed_in[task].append(slot)
                    in_a_row[slot] += 1
                    if devices and len(slots) > 1 and in_a_row[slot] >= _FAILURES_TO_RETIRE:
                        slots.remove(slot)
                        tell(f"{devices[slot]} keeps failing, so it gets no more fits.")
                    if sum(place in slots for place in failed_in[task]) < ATTEMPTS:
                        waiting.append(task)
                    else:
                        given_up.append(f"{task}: {error}")
                else:
                    unfinished.remove(task)
                    in_a_row[slot] = 0
                    tell(f"[{len(tasks) - len(unfinished)}/{len(tasks)}] {task}")
    finally:
        for _, job in running.values():
            job.cancel()
    if given_up:
        raise InputError(f"{len(unfinished)} fits are unfinished; the others are stored.\n" + "\n".join(given_up))


@contextmanager
def in_processes() -> Iterator[Submit]:
    """One worker process per slot, replaced after a failure, which can leave CUDA unusable in it."""
    pools: dict[int, ProcessPoolExecutor] = {}
    latest: dict[int, Future] = {}

    def submit(task: Task, slot: int) -> Future:
        if slot in pools and latest[slot].exception():
            pools.pop(slot).shutdown()
        if slot not in pools:
            pools[slot] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        latest[slot] = pools[slot].submit(task)
        return latest[slot]

    try:
        yield submit
    finally:
        for pool in pools.values():
            pool.shutdown(cancel_futures=True)
