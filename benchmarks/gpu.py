"""All that the guide needs from a GPU, with no network and no Jupyter: `python -m benchmarks.gpu [--device D]`.

It checks every model's scores against the CPU's, times each path against its peer, and times every fit of both papers
on the replica. The weights of AlexNet are random. It stops starting new work in time to end within `--minutes`.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torchvision.models import alexnet

from benchmarks import speed
from vimenc_core import PROFILES, Run, make_model, simulate
from vimenc_core.data.replica import write_replica
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.devices import device_name, get_device
from vimenc_core.models.table import MODELS
from vimenc_core.runs.execute import fit_all
from vimenc_core.runs.settings import Settings

TOLERANCE = 0.01  # In mean r. A network may also differ by three times as much as the CPU's own seeds do.
TINY = speed.Size(
    120,
    dict.fromkeys(["V1", "V2", "V3", "V4", "LO"], 12),
    replace(PROFILES["quick"], pyramid_levels=3, net_pixels=32, backbone_pixels=64, max_features=512, tl_epochs=1),
    shrink=100,
)


def check_scores(device: torch.device, backbone: str, tiny: bool) -> bool:
    """Each model at the `quick` profile. By default torch allows TF32 in convolutions but not in products."""
    n_images, n_voxels = (160, 12) if tiny else (1000, 200)
    data = simulate(counts={"V1": n_voxels, "V4": n_voxels}, images=dead_leaves(n_images, 64), n_test=n_images // 5)
    # With little noise, scores depend on the arithmetic and not on luck.
    contrast = data.train_images.std(axis=(1, 2)), data.test_images.std(axis=(1, 2))
    train, test = (
        r + 0.2 * c[:, None] for r, c in zip((data.train_responses, data.test_responses), contrast, strict=True)
    )

    def score(name: str, where: str, seed: int = 0, tf32: tuple[bool, bool] = (True, False)) -> float:
        torch.backends.cudnn.allow_tf32, torch.backends.cuda.matmul.allow_tf32 = tf32
        options = {"backbone": backbone} if MODELS[name].has_backbone else {}
        model = make_model(name, profile=TINY.profile if tiny else "quick", device=where, random_state=seed, **options)
        return model.fit(data.train_images, train, data.areas).score(data.test_images, test)

    print(
        "| Model | Mean r on the CPU | Another seed | No TF32 | All TF32 | torch's default | Agrees |\n|---|"
        + "--:|" * 6
    )
    settings, all_agree = [(False, False), (True, True), (True, False)], True
    for name, entry in MODELS.items():
        expected = score(name, "cpu")
        other = score(name, "cpu", seed=1) - expected if entry.is_network or name == "dnn-tl" else 0
        gaps = [score(name, str(device), tf32=tf32) - expected for tf32 in settings[-1 if tiny else 0 :]]
        agrees = bool(np.abs(gaps).max() <= TOLERANCE + 3 * abs(other))
        all_agree &= agrees
        cells = " | ".join(f"{gap:+.4f}" for gap in [other, *np.resize(gaps, 3)])
        print(f"| `{name}` | {expected:.4f} | {cells} | {'yes' if agrees else '**no**'} |", flush=True)
    return all_agree


def time_the_papers(device: torch.device, backbone: str, folder: Path, tiny: bool, deadline: float) -> None:
    """Both papers' fits for both subjects at one seed, into an empty store."""
    profile = TINY.profile if tiny else "paper"
    settings = Settings.of(
        folder, profile=profile, backbone=backbone, device=str(device), seeds=1, parts=["zhang", "xiao"]
    )
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
    runs, started = [Run(subject=subject, **settings.options()) for subject in ("S1", "S2")], time.perf_counter()
    for batch in _batches(runs):
        if time.perf_counter() < deadline:
            fit_all(
                settings,
                wanted=lambda run, batch=batch: [fit for fit in run.everything() if (run.data.subject, fit) in batch],
            )
    elapsed, seconds = time.perf_counter() - started, defaultdict(list)
    planned = [(run, fit) for run in runs for fit in run.everything()]
    for run, fit in planned:
        if run.stored.holds(fit):
            seconds[fit.variant.model].append(run.stored.load(fit)["seconds"])
    print("\n| Model | Fits | Seconds |\n|---|--:|--:|")
    for model, times in seconds.items():
        print(f"| `{model}` | {len(times)} | {sum(times):.1f} |")
    done = sum(map(len, seconds.values()))
    if done < len(planned):
        print("\nThe time ran out, so this is not the whole run. Raise --minutes.")
    print(
        f"\n{done} of {len(planned)} fits took {elapsed:.0f} s on {device_name(device)}. The goal is 120 s on an H100."
    )
    if device.type == "cuda":
        print(f"They held at most {torch.cuda.max_memory_allocated(device) / 1e9:.1f} GB of its memory.")


def _batches(runs: list[Run]) -> Iterator[set]:
    """The regressions together, since they share features, and then the networks a few at a time."""
    work = [(run.data.subject, fit) for run in runs for fit in run.everything()]
    networks = [item for item in work if MODELS[item[1].variant.model].is_network]
    yield set(work) - set(networks)
    yield from (set(networks[start : start + 8]) for start in range(0, len(networks), 8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--minutes", type=float, default=9)
    parser.add_argument("--tiny", action="store_true", help="Rehearse at a tiny size. The times then mean nothing.")
    arguments = parser.parse_args()
    deadline, device, tiny = time.perf_counter() + 60 * arguments.minutes, get_device(arguments.device), arguments.tiny
    paths = [name for name in speed.PATHS if name != "ridge" or find_spec("himalaya")]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VIMENC_HOME"] = scratch
        torch.manual_seed(0)
        torch.save(alexnet().state_dict(), weights := Path(scratch) / "alexnet.pth")
        # The replica takes a minute or more of one core. It is written beside the check, which is not timed.
        replica = Path(scratch) / "replica"
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            writing = pool.submit(write_replica, replica, *((dead_leaves(240), 150) if tiny else ()))
            agrees = check_scores(device, f"alexnet:{weights}", tiny)
            writing.result()
        print("" if "ridge" in paths else "\nhimalaya is not installed, so ridge has no peer here.")
        speed.print_table(device, paths, TINY if tiny else speed.Size())
        time_the_papers(device, f"alexnet:{weights}", replica, tiny, deadline - 45)
    if not agrees:
        raise SystemExit("Some models score differently on this device than on the CPU; see the first table.")


if __name__ == "__main__":
    main()
