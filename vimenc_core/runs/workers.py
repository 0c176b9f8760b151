"""Sending fits to other processes, in the order that their sources allow."""

import multiprocessing
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from vimenc_core.errors import InputError
from vimenc_core.progress import tell
from vimenc_core.runs.plan import Fit
from vimenc_core.runs.run import Run
from vimenc_core.runs.settings import Settings

ATTEMPTS = 3


@dataclass(frozen=True)
class Task:
    """A fit, with all that another process needs to carry it out."""

    settings: Settings
    subject: str
    fit: Fit

    def __call__(self) -> None:
        Run(subject=self.subject, **asdict(self.settings)).ensure(self.fit)

    def __str__(self) -> str:
        return f"{self.subject} {self.fit}"

    def checkpoint(self) -> Any:
        """submitit calls this when a job is pre-empted or runs out of time, and queues the answer."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


# Starts a task in one of the numbered slots, and returns something with `done`, `result` and `cancel`.
Submit = Callable[[Task, int], Any]


def schedule(tasks: Sequence[Task], submit: Submit, n_slots: int) -> None:
    """Run each task once its sources are done. One that fails is tried again alone, while the rest go on."""
    waiting, unfinished = list(tasks), set(tasks)
    running: dict[int, tuple[Task, Any]] = {}
    attempts: Counter[Task] = Counter()
    failures = []
    try:
        while True:
            ready = [t for t in waiting if not any(replace(t, fit=fit) in unfinished for fit in t.fit.sources)]
            for slot, task in zip(sorted(set(range(n_slots)) - running.keys()), ready, strict=False):
                running[slot] = task, submit(task, slot)
                waiting.remove(task)
                attempts[task] += 1
            if not running:
                break
            time.sleep(0.2)
            for slot in [slot for slot, (_, job) in running.items() if job.done()]:
                task, job = running.pop(slot)
                try:
                    job.result()
                except Exception as error:
                    tell(f"{task} failed on attempt {attempts[task]} of {ATTEMPTS}.")
                    if attempts[task] < ATTEMPTS:
                        waiting.append(task)
                    else:
                        failures.append(f"{task}: {error}")
                else:
                    unfinished.remove(task)
                    tell(f"[{len(tasks) - len(unfinished)}/{len(tasks)}] {task}")
    finally:
        for _, job in running.values():
            job.cancel()
    if failures:
        raise InputError(f"{len(unfinished)} fits are unfinished; the others are stored.\n" + "\n".join(failures))


@contextmanager
def on_devices(devices: Sequence[str]) -> Iterator[Submit]:
    """One worker process per device, replaced if it dies."""
    pools: dict[int, ProcessPoolExecutor] = {}
    latest: dict[int, Future] = {}

    def submit(task: Task, slot: int) -> Future:
        if slot not in pools or latest[slot].exception():
            pools[slot] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        latest[slot] = pools[slot].submit(replace(task, settings=replace(task.settings, device=devices[slot])))
        return latest[slot]

    try:
        yield submit
    finally:
        for pool in pools.values():
            pool.shutdown(cancel_futures=True)
