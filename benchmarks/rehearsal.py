"""Every fit of the `paper` profile at full width: `python -m benchmarks.rehearsal REPLICA [--pretend-gpu]`.

Xiao's networks train for one batch and then for one timed epoch, which is scaled up to the profile's number.
The windowed models try 17 windows. All other fits run to the end. The store is a temporary one.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

from benchmarks.measuring import peak_memory, timed
from vimenc_core import Run
from vimenc_core.data.sources import Source
from vimenc_core.features.reuse import reusing
from vimenc_core.models import training
from vimenc_core.models.table import MODELS
from vimenc_core.profiles import PROFILES
from vimenc_core.runs.costs import fit_cost
from vimenc_core.runs.plan import Fit

PAPER = PROFILES["paper"]
_batches = training.shuffled_batches


def is_in_papers(fit: Fit) -> bool:
    """Whether a figure or table of either paper needs the fit. The others serve the book's third part."""
    is_spare_source = fit.name == "gabornet" and fit.areas in (("V3",), ("LO",))
    is_control = fit.noise or fit.source in ("joint", *fit.areas)
    return not (is_spare_source or is_control or fit.name in ("fwrf", "rf-kernel", "ridge", "gabornet-joint"))


def rehearse(run: Run, fit: Fit) -> tuple[float, float]:
    """The seconds that the shortened fit takes, and those of the epochs that it leaves out."""
    run.sizes = replace(PAPER, source_epochs=2, readout_epochs=2, window_grids=(1, 4))
    seconds_per_epoch = []

    def epochs(*_: Any) -> Iterator[int]:
        with patch.object(training, "shuffled_batches", lambda *arguments: _batches(*arguments)[:1]):
            yield 0  # This one also builds the network.
        started = time.perf_counter()
        yield 1
        seconds_per_epoch.append(time.perf_counter() - started)

    with patch.object(training, "progress", epochs):
        seconds, _ = timed(partial(run.ensure, fit))
    return seconds, sum(seconds_per_epoch) * ((PAPER.readout_epochs if fit.sources else PAPER.source_epochs) - 1)


def in_order(work: list[tuple[Run, Fit]]) -> Iterator[tuple[Run, Fit]]:
    """As `vimenc fit` takes them: those that share a backbone's features together."""
    for has_backbone in (False, True):
        with reusing():
            yield from ((run, fit) for run, fit in work if MODELS[fit.variant.model].has_backbone == has_backbone)


def time_everything(runs: list[Run]) -> None:
    print("| Subject | Fit | In the papers | Measured (s) | Scaled up (s) | Peak memory (GB) |")
    print("|---|---|---|--:|--:|--:|")
    total = 0.0
    work = [(run, fit) for run in runs for fit in run.plan.everything()]
    for run, fit in in_order(work):
        with peak_memory() as peak:
            seconds, left_out = rehearse(run, fit)
        total += (seconds + left_out) * is_in_papers(fit)
        times = f"{seconds:.0f} | {seconds + left_out:.0f}"
        print(f"| {run.data.subject} | {fit} | {is_in_papers(fit)} | {times} | {peak():.1f} |", flush=True)
    print(f"\nEvery fit behind the papers' figures: {total / 3600:.1f} hours.")


def weigh_the_largest(run: Run) -> None:
    """Each model's largest fit, and its sources, on the pretend GPU."""
    from benchmarks.pretend_gpu import pretend_gpu

    everything, n_images = run.plan.everything(), len(run.data.train_images)
    by_size = sorted(
        reversed(everything), key=lambda fit: (not fit.noise, fit_cost(fit, run.plan, n_images, PAPER).memory)
    )
    largest = {fit.variant.model: fit for fit in by_size}.values()
    needed = {part for fit in largest for part in (*fit.sources, fit)}
    print("| Fit | Peak of the tensors on the device (GB) |\n|---|--:|")
    with pretend_gpu() as card:
        for _, fit in in_order([(run, fit) for fit in everything if fit in needed]):
            card.peak = 0
            rehearse(run, fit)
            print(f"| {fit} | {card.peak / 1e9:.1f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("replica")
    parser.add_argument("--pretend-gpu", action="store_true", help="Count the first subject's memory on the device.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["VIMENC_HOME"] = home
        runs = [Run(arguments.replica, subject, profile="paper") for subject in Source(arguments.replica).subjects]
        weigh_the_largest(runs[0]) if arguments.pretend_gpu else time_everything(runs)
