"""Time and memory at ten times the voxels and ten times the images: `python -m benchmarks.scaling`."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from benchmarks.measuring import peak_memory
from vimenc_core import make_model
from vimenc_core.models.table import MODELS

SIZES = {"300 images, 500 voxels": (300, 500), "10 x voxels": (300, 5000), "10 x images": (3000, 500)}


def measure(name: str) -> list[str]:
    """One model at each size, after a small fit that loads its libraries."""
    rng, cells = np.random.default_rng(0), []
    options = {"backbone": "resnet18"} if MODELS[name].has_backbone else {}
    for n_images, n_voxels in [(20, 5), *SIZES.values()]:
        images = rng.integers(0, 256, (n_images, 64, 64), dtype=np.uint8)
        responses = rng.standard_normal((n_images, n_voxels))
        with peak_memory() as peak:
            started = time.perf_counter()
            make_model(name, profile="quick", **options).fit(images, responses).predict(images[:120])
            cells.append(f"{time.perf_counter() - started:.1f} s, {peak():.1f} GB")
    return cells[1:]


if __name__ == "__main__":
    print(f"| Model | {' | '.join(SIZES)} |\n|---|--:|--:|--:|")
    for model in (name for name in MODELS if name != "s2v2v"):  # Noise leaves it no source voxel.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            print(f"| `{model}` | {' | '.join(pool.submit(measure, model).result())} |", flush=True)
