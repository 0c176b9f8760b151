"""What the simulated neurons compute: a cascade that grows less linear from V1 to LO.

It is built from log-Gabor filters, divisive normalisation and random conjunctions, none of which a
fitted model uses as its features.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image
from scipy import fft

from vimenc_core.pixels import as_float

GRID = 32
_CYCLES = (3, 6, 12, 22)
_N_ORIENTATIONS = 4


def stages(images: np.ndarray, rng: np.random.Generator, probes: np.ndarray) -> Iterator[np.ndarray]:
    """Yield five stages of standardised maps, each (n_images + n_probes, n_channels, GRID, GRID).

    The `probes` pass through the same pathway, but have no say in how it is standardised.
    """
    maps = _standardise(_normalised_energy([*images, *probes]), len(images))
    yield maps
    for reach in (1, 1, 2, 3):
        # Half of each stage is inherited. The rest answers to two features at once, a little way apart.
        n_channels = maps.shape[1]
        first, second = (
            (rng.standard_normal((n_channels, n_channels), np.float32) @ maps.reshape(len(maps), n_channels, -1))
            .reshape(maps.shape)
            .clip(0)
            for _ in range(2)
        )
        for channel in range(n_channels):
            second[:, channel] = np.roll(second[:, channel], tuple(rng.integers(-reach, reach + 1, 2)), axis=(1, 2))
        maps = _standardise(maps + _standardise(np.sqrt(first * second), len(images)), len(images))
        yield maps


def _normalised_energy(images: list[np.ndarray]) -> np.ndarray:
    size = 2 * GRID
    cycles = fft.fftfreq(size, 1 / size)
    radius, angle = np.hypot(cycles[:, None], cycles).clip(1e-3), np.arctan2(cycles[:, None], cycles)
    filters = np.array(
        [
            np.exp(-(np.log(radius / peak) ** 2) / 0.4) * np.cos(angle - k * np.pi / _N_ORIENTATIONS).clip(0) ** 4
            for peak in _CYCLES
            for k in range(_N_ORIENTATIONS)
        ],
        dtype=np.float32,
    )
    maps = np.empty((len(images), len(filters), GRID, GRID), np.float32)
    for image, out in zip(images, maps, strict=True):
        grey = as_float(image).mean(axis=-1) if image.ndim == 3 else as_float(image)
        small = np.asarray(Image.fromarray(grey).resize((size, size), Image.Resampling.LANCZOS))
        energy = np.abs(fft.ifft2(fft.fft2(small) * filters)) ** 2
        energy = energy[:, ::2] + energy[:, 1::2]
        energy = energy[..., ::2] + energy[..., 1::2]
        out[:] = np.sqrt(energy / (0.004 + energy.mean(axis=0)))
    return maps


def _standardise(maps: np.ndarray, n_images: int) -> np.ndarray:
    maps -= maps[:n_images].mean(axis=(0, 2, 3), keepdims=True)
    maps /= maps[:n_images].std(axis=(0, 2, 3), keepdims=True) + 1e-12
    return maps
