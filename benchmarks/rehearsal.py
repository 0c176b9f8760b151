"""Every fit of the `paper` profile at full width, cut short: `python -m benchmarks.rehearsal REPLICA [SUBJECT]`.

Networks train for one epoch, ROMP fits its first block of voxels in each feature space, and the windowed
models try five windows. Prints time and peak memory. The results go to a store that is then deleted.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import torch

from benchmarks.scaling import peak_memory
from vimenc_core import Run
from vimenc_core.features.reuse import reusing
from vimenc_core.models.table import MODELS
from vimenc_core.runs.plan import Fit
from vimenc_core.solvers import romp

_pursue = romp._pursue


class FirstBlockOnly:
    """Stands in for the pursuit, and repeats the first block's answer for a feature space's other blocks."""

    space = None

    def __call__(self, atoms: torch.Tensor, targets: torch.Tensor, *options: int) -> list[torch.Tensor]:
        if self.space != atoms.shape:
            self.space, self.answer = atoms.shape, _pursue(atoms, targets[:500], *options)
        return [part[torch.arange(len(targets)) % len(part)] for part in self.answer]


def report(run: Run, fit: Fit) -> None:
    with peak_memory() as peak:
        started = time.perf_counter()
        r = np.nanmean(run.store.get(run.ensure(fit), "held-out")["accuracy"])
        print(f"| {fit} | {time.perf_counter() - started:.0f} | {peak():.1f} | {r:.3f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, patch.object(romp, "_pursue", FirstBlockOnly()):
        os.environ["VIMENC_HOME"] = home
        run = Run(*sys.argv[1:], profile="paper")
        run.sizes = replace(run.sizes, tl_epochs=1, source_epochs=1, readout_epochs=1, window_grids=(1, 2))
        print("| Fit | Seconds | Peak memory (GB) | Mean r |\n|---|--:|--:|--:|")
        for has_backbone in (False, True):
            with reusing():
                for fit in run.plan.everything():
                    if MODELS[fit.variant.model].has_backbone == has_backbone:
                        report(run, fit)
