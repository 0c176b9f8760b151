"""What to check, and what to tell the user, before any long fit."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import torch

from vimenc_core.devices import device_name, fast_products, free_memory, get_device, has_bfloat16
from vimenc_core.errors import InputError
from vimenc_core.profiles import PROFILES, Profile
from vimenc_core.progress import tell
from vimenc_core.runs.costs import Work
from vimenc_core.store import home

_TRIAL_SECONDS = 0.5


def expected_seconds(item: Work, sizes: Profile, device_option: str | None) -> float:
    """A rough time for one fit on this machine."""
    device = get_device(device_option)
    return item.seconds(sizes, _flops_per_second(device), has_bfloat16(device))


def announce(work: Sequence[Work], sizes: Profile, device_option: str | None) -> None:
    """List the fits, with their time on this machine under this profile and under `quick`."""

    def seconds(sizes: Profile) -> dict[str, float]:
        totals: defaultdict[str, float] = defaultdict(float)
        for item in work:
            totals[item.fit.variant.model] += expected_seconds(item, sizes, device_option)
        return totals

    planned = seconds(sizes)
    tell(f"Planned fits: {len(work)}, on {device_name(get_device(device_option))}")
    for model, count in Counter(item.fit.variant.model for item in work).items():
        tell(f"  {model:<11}{count:>4}   {_in_words(planned[model])}")
    tell(f"Estimated time with the {sizes.name} profile: {_in_words(sum(planned.values()))}.")
    if sizes != PROFILES["quick"]:
        tell(f"With --profile quick: {_in_words(sum(seconds(PROFILES['quick']).values()))}.")


def time_left(expected: float, total: float, elapsed: float) -> str:
    """In words, the time for fits that were `expected` to take these seconds of the `total`, at the pace so far."""
    # The first short fits say little, so the pace starts as if a twentieth of the run had gone as expected.
    prior = max(total / 20, 1)  # Some fits are expected to take no time.
    return _in_words(expected * (elapsed + prior) / (total - expected + prior))


def check_memory(work: Sequence[Work], sizes: Profile, device_option: str | None) -> None:
    """Refuse work whose largest fit cannot be held."""
    needed, fit = max((item.least_memory(sizes), str(item.fit)) for item in work)
    if needed > (free := free_memory(get_device(device_option))):
        raise InputError(
            f"The fit {fit} needs at least {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
            "Close other programs, use a larger machine, or use --profile quick."
        )


def check_disk(work: Sequence[Work], sizes: Profile, downloads: float = 0) -> None:
    """Refuse work whose results cannot be stored."""
    home().mkdir(parents=True, exist_ok=True)
    needed = downloads + sum(item.least_disk(sizes) for item in work)
    if needed > (free := shutil.disk_usage(home()).free):
        raise InputError(
            f"The results need at least {needed / 1e9:.1f} GB of disk in {home()}, and {free / 1e9:.1f} GB are free. "
            "Run `vimenc prune`, or point VIMENC_HOME at a larger disk."
        )


@cache
def _flops_per_second(device: torch.device) -> float:
    """The best rate of many products. A few are too few: other programs and fresh memory can slow them by a third."""
    size = 1024 if device.type == "cpu" else 4096
    matrix, product = torch.ones(2, size, size, device=device)
    times: list[float] = []
    with fast_products(device):
        while len(times) < 3 or sum(times) < _TRIAL_SECONDS:
            started = time.perf_counter()
            float(torch.mm(matrix, matrix, out=product)[0, 0])  # Reading the value waits for a GPU to finish.
            times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)


def _in_words(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} hours"
