"""What to check, and what to tell the user, before any long fit."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

import psutil
import torch

from vimenc_core.devices import device_name, free_memory, get_device
from vimenc_core.errors import InputError
from vimenc_core.profiles import PROFILES, Profile
from vimenc_core.progress import tell
from vimenc_core.runs.costs import extraction_flops, feature_count, fit_cost
from vimenc_core.runs.plan import Fit, Plan
from vimenc_core.store import home

Work = Sequence[tuple[Fit, Plan, int]]  # Each fit with its subject's plan and number of training images.
_SECONDS_PER_STEP = 0.001


def announce(work: Work, profile: str, device_option: str | None) -> None:
    """List the fits, with their time on this machine under this profile and under `quick`."""
    device = get_device(device_option)
    rate = _flops_per_second(device)

    def seconds(sizes: Profile) -> dict[str, float]:
        totals = defaultdict(float, features=extraction_flops(max(n for *_, n in work), sizes) / rate)
        for fit, plan, n_images in work:
            cost = fit_cost(fit, plan, n_images, sizes)
            totals[fit.variant.model] += cost.flops / rate + cost.steps * _SECONDS_PER_STEP
        return totals

    planned = seconds(PROFILES[profile])
    tell(f"Planned fits: {len(work)}, on {device_name(device)}")
    for model, count in Counter(fit.variant.model for fit, *_ in work).items():
        tell(f"  {model:<11}{count:>4}   {_in_words(planned[model])}")
    tell(f"Estimated time with the {profile} profile: {_in_words(sum(planned.values()))}.")
    if profile != "quick":
        tell(f"With --profile quick: {_in_words(sum(seconds(PROFILES['quick']).values()))}.")


def check_memory(work: Work, profile: str, device_option: str | None) -> None:
    """Refuse work whose largest fit cannot be held."""
    device, sizes = get_device(device_option), PROFILES[profile]
    largest, fit = max(((fit_cost(fit, plan, n, sizes).memory, str(fit)) for fit, plan, n in work))
    maps = 8 * max(n for *_, n in work) * feature_count(sizes)
    for what, needed, free in (
        (f"The fit {fit} needs", largest, free_memory(device)),
        ("The backbone's features need", maps, psutil.virtual_memory().available),
    ):
        if needed > free:
            raise InputError(
                f"{what} at least {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
                "Close other programs, use a larger machine, or use --profile quick."
            )


def check_disk(work: Work, profile: str, downloads: float = 0) -> None:
    """Refuse work whose results cannot be stored."""
    home().mkdir(parents=True, exist_ok=True)
    needed = downloads + sum(fit_cost(fit, plan, n, PROFILES[profile]).disk for fit, plan, n in work)
    if needed > (free := shutil.disk_usage(home()).free):
        raise InputError(
            f"The results need about {needed / 1e9:.1f} GB of disk in {home()}, and {free / 1e9:.1f} GB are free. "
            "Run `vimenc prune`, or point VIMENC_HOME at a larger disk."
        )


def _flops_per_second(device: torch.device) -> float:
    size = 1024 if device.type == "cpu" else 4096
    matrix, times = torch.ones(size, size, device=device), []
    for _ in range(8):
        started = time.perf_counter()
        float((matrix @ matrix)[0, 0])  # Reading the value waits for a GPU to finish.
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def _in_words(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"
