"""Bringing the store up to date for a whole book."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from vimenc_core.data import vim1_facts as facts
from vimenc_core.data.dataset import VISUAL_AREAS
from vimenc_core.data.sources import Source
from vimenc_core.digests import digest
from vimenc_core.errors import check_choice
from vimenc_core.features.reuse import reusing
from vimenc_core.models.table import MODELS
from vimenc_core.progress import progress, tell
from vimenc_core.runs.cluster import Cluster, on_cluster
from vimenc_core.runs.plan import Fit, Plan
from vimenc_core.runs.run import Run
from vimenc_core.runs.settings import Settings
from vimenc_core.runs.workers import Task, on_devices, schedule

_VIM1_BYTES = 1e9


def fit_all(settings: Settings, subjects: Sequence[str] = (), cluster: Cluster | None = None) -> list[Run]:
    """Check, announce and carry out the fits that are missing. Returns each subject's run."""
    source = Source(settings.data)
    subjects = list(dict.fromkeys(subjects)) or source.subjects
    for subject in subjects:
        check_choice("subject", subject, source.subjects)
    submit = on_cluster(cluster) if cluster else None
    if source.needs_download and not cluster:
        # vim-1's sizes are known, so nobody has to sit through the download to learn what follows it.
        counts = [{area: facts.USABLE_VOXELS[subject][area] for area in VISUAL_AREAS} for subject in subjects]
        plans = [Plan(count, settings.hierarchy, settings.seeds) for count in counts]
        _preflight([(f, plan, facts.N_TRAIN) for plan in plans for f in plan.everything()], settings, _VIM1_BYTES)

    runs = [Run(subject=subject, **asdict(settings)) for subject in subjects]
    missing = [(run, fit) for run in runs for fit in run.plan.everything() if not run.is_stored(fit)]
    work = [(fit, run.plan, len(run.data.train_images)) for run, fit in missing]
    if missing and not cluster:
        _preflight(work, settings)
    elif settings.device and not cluster:
        _devices(settings)
    backbone = runs[0].backbone  # This fetches the weights, before any job that would need them.
    if not missing:
        return runs
    tell(f"Backbone: {backbone['name']}, {backbone['weights']}")
    tasks = [Task(settings, run.data.subject, fit) for run, fit in missing]
    if cluster and submit:
        schedule(tasks, submit, cluster.jobs)
    elif len(devices := _devices(settings)) > 1:
        with on_devices(devices) as submit:
            schedule(tasks, submit, len(devices))
    else:
        _in_this_process(missing)
    return runs


def _in_this_process(missing: list[tuple[Run, Fit]]) -> None:
    """Fits that share features run together, and the features are dropped before the networks need the room."""
    batches: dict[Any, list[tuple[Run, Fit]]] = {}
    pictures = {run: digest(run.data.train_images) for run in {run for run, _ in missing}}
    for run, fit in missing:
        batches.setdefault((MODELS[fit.variant.model].has_backbone, pictures[run]), []).append((run, fit))
    with progress(label="Fits", total=len(missing)) as bar:
        for batch in batches.values():
            with reusing():
                for run, fit in batch:
                    run.ensure(fit)
                    bar.update()


def _devices(settings: Settings) -> list[str]:
    """The devices named, each of which must exist; by default every CUDA GPU."""
    import torch

    from vimenc_core.devices import get_device

    every_gpu = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    names = str(settings.device).split(",") if settings.device else every_gpu or ["auto"]
    return [str(get_device(name.strip())) for name in names]


def _preflight(work: list[tuple[Fit, Plan, int]], settings: Settings, downloads: float = 0) -> None:
    from vimenc_core.runs import preflight

    device = _devices(settings)[0]
    preflight.announce(work, settings.profile, device)
    preflight.check_memory(work, settings.profile, device)
    preflight.check_disk(work, settings.profile, downloads)
