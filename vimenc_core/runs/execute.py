"""Bringing the store up to date for a whole book, or for some models."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby

from vimenc_core.data import vim1_facts as facts
from vimenc_core.data.dataset import VISUAL_AREAS
from vimenc_core.data.sources import Source
from vimenc_core.digests import digest
from vimenc_core.errors import check_choice
from vimenc_core.features.reuse import reusing
from vimenc_core.models.table import MODELS
from vimenc_core.progress import progress, tell
from vimenc_core.runs.cluster import Cluster, on_cluster
from vimenc_core.runs.costs import Work
from vimenc_core.runs.plan import Fit, Plan, planned_seeds
from vimenc_core.runs.run import Run
from vimenc_core.runs.settings import Settings
from vimenc_core.runs.workers import Task, in_processes, schedule

_VIM1_BYTES = 1e9
# tqdm's own time left counts every fit alike, though they take from a second to half an hour.
_BAR = "{desc}: |{bar}| {n_fmt}/{total_fmt} in {elapsed}{postfix}"


def fit_all(
    settings: Settings,
    subjects: Sequence[str] = (),
    cluster: Cluster | None = None,
    wanted: Callable[[Run], list[Fit]] = Run.everything,
) -> list[Run]:
    """Check, announce and carry out those of the `wanted` fits that are missing. Returns each subject's run."""
    source = Source(settings.data)
    subjects = list(dict.fromkeys(subjects)) or source.subjects
    for subject in subjects:
        check_choice("subject", subject, source.subjects)
    on_slurm = cluster is not None and cluster.executor == "slurm"
    submit = on_cluster(cluster) if cluster else None
    if source.needs_download and not on_slurm and wanted is Run.everything:
        _preflight(_work_on_vim1(settings, subjects), settings, _VIM1_BYTES)

    runs = [Run(subject=subject, **settings.options()) for subject in subjects]
    missing = _in_order([(run, fit) for run in runs for fit in wanted(run) if not run.stored.holds(fit)])
    if missing and not on_slurm:
        _preflight([Work.of(run, fit) for run, fit in missing], settings)
    elif settings.device and not on_slurm:
        _devices(settings)
    if not missing:
        return runs
    if any(MODELS[fit.variant.model].has_backbone for _, fit in missing):
        backbone = runs[0].backbone  # This fetches the weights, before any job that would need them.
        tell(f"Backbone: {backbone['name']}, {backbone['weights']}")
    tasks = [Task(settings, run.data.subject, fit) for run, fit in missing]
    devices = [] if on_slurm else _devices(settings)
    if cluster and submit:
        # Slurm shares out the devices itself. One machine has room for one fit on each of its own.
        schedule(tasks, submit, len(devices[: cluster.jobs]) or cluster.jobs, devices)
    elif len(devices) > 1:
        with in_processes() as submit:
            schedule(tasks, submit, len(devices), devices)
    else:
        _in_this_process(missing, devices[0])
    return runs


def _in_order(work: list[tuple[Run, Fit]]) -> list[tuple[Run, Fit]]:
    """Part by part, so that verdicts come first. Within a part, fits that share features stand together."""
    part_of = {
        (run, fit): number
        for run in {run for run, _ in work}
        for number, part in reversed(list(enumerate(run.settings.parts)))
        for fit in run.plan.everything([part])
    }

    def place(item: tuple[Run, Fit]) -> tuple[int, bool, int]:
        is_network = MODELS[item[1].variant.model].is_network
        return part_of.get(item, 0), is_network, 0 if is_network else item[1].seed

    return sorted(work, key=place)


def _in_this_process(missing: list[tuple[Run, Fit]], device: str) -> None:
    """Features are shared while the images stay the same, and dropped before the networks need the room."""
    from vimenc_core.runs.preflight import expected_seconds, time_left

    pictures = {run: digest(run.data.train_images) for run in {run for run, _ in missing}}
    expected = {(run, fit): expected_seconds(Work.of(run, fit), run.settings.sizes, device) for run, fit in missing}
    total, started = sum(expected.values()), time.perf_counter()
    with progress(label="Fits", total=len(missing), bar_format=_BAR) as bar:
        for _, batch in groupby(missing, lambda item: (MODELS[item[1].variant.model].is_network, pictures[item[0]])):
            with reusing():
                for run, fit in batch:
                    run.stored.load(fit)
                    expected[run, fit] = 0
                    left = time_left(sum(expected.values()), total, time.perf_counter() - started)
                    bar.set_postfix_str(f"{left} left", refresh=False)
                    bar.update()


def _work_on_vim1(settings: Settings, subjects: Sequence[str]) -> list[Work]:
    """vim-1's sizes are known, so nobody has to sit through the download to learn what follows it."""
    work = []
    for subject in subjects:
        counts = {area: facts.USABLE_VOXELS[subject][area] for area in VISUAL_AREAS}
        plan = Plan(counts, settings.hierarchy, planned_seeds(settings.seeds, settings.profile == "paper", subject))
        work += [Work(fit, counts, facts.N_TRAIN, facts.N_TEST) for fit in plan.everything(settings.parts)]
    return work


def _devices(settings: Settings) -> list[str]:
    """The devices named, each of which must work; by default every GPU that does."""
    from vimenc_core.devices import get_device, working_devices

    if not settings.device:
        return working_devices()
    return [str(get_device(name.strip())) for name in str(settings.device).split(",")]


def _preflight(work: list[Work], settings: Settings, downloads: float = 0) -> None:
    from vimenc_core.runs import preflight

    device = _devices(settings)[0]
    preflight.announce(work, settings.sizes, device)
    preflight.check_memory(work, settings.sizes, device)
    preflight.check_disk(work, settings.sizes, downloads)
