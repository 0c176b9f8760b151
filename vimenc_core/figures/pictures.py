"""Stimuli, kernels and wavelets."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from vimenc_core.features.wavelets import ENVELOPE_SD, N_ORIENTATIONS, frequencies, wavelet_table
from vimenc_core.figures.style import BLUE, GREEN, RED, panels
from vimenc_core.pixels import as_float

MAX_SHOWN = 12  # Pages show the first test images and no others, since most sets may not be redistributed.


def plot_images(images: np.ndarray) -> Figure:
    """As many images as a paper's figure would show."""
    shown = as_float(images[:MAX_SHOWN])
    figure, axes = panels([""] * len(shown), height=1.7, columns=6)
    for ax, image in zip(axes, shown, strict=True):
        ax.imshow(image.clip(0, 1), cmap="gray", vmin=0, vmax=1)
        ax.set_axis_off()
    return figure


def plot_kernels(kernels: Mapping[str, np.ndarray]) -> Figure:
    """Each set of kernels as a mosaic, every kernel on its own scale."""
    n_kernels = len(next(iter(kernels.values())))
    n_columns = min(16, math.ceil(n_kernels / 2))
    figure, axes = panels(list(kernels), height=0.7 + 4 * math.ceil(n_kernels / n_columns) / n_columns)
    for ax, stack in zip(axes, kernels.values(), strict=True):
        scaled = stack / np.abs(stack).max(axis=(1, 2), keepdims=True)
        tiles = np.pad(scaled, ((0, -n_kernels % n_columns), (1, 1), (1, 1)), constant_values=np.nan)
        ax.imshow(
            np.vstack([np.hstack(row) for row in tiles.reshape(-1, n_columns, *tiles.shape[1:])]),
            cmap="gray",
            vmin=-1,
            vmax=1,
        )
        ax.set_axis_off()
    return figure


def plot_pyramid(levels: int) -> Figure:
    """One wavelet of each frequency, at a different orientation each."""
    figure, axes = panels([f"f = {f}" for f in frequencies(levels)], height=1.9, columns=6)
    y, x = np.mgrid[-0.5:0.5:128j, -0.5:0.5:128j]
    for k, (ax, f) in enumerate(zip(axes, frequencies(levels), strict=True)):
        angle = k * np.pi / N_ORIENTATIONS
        wave = np.cos(2 * np.pi * f * (x * np.cos(angle) + y * np.sin(angle)))
        ax.imshow(wave * np.exp(-(x**2 + y**2) * f**2 / (2 * ENVELOPE_SD**2)), cmap="gray", vmin=-1, vmax=1)
        ax.set_axis_off()
    return figure


def plot_supports(
    voxels: Mapping[str, tuple[np.ndarray, np.ndarray]], levels: int, fields: Mapping[str, tuple[float, ...]]
) -> Figure:
    """Each voxel's wavelets as bars along their stripes, with any known field (x, y, radius) as a circle."""
    table = wavelet_table(levels)
    figure, axes = panels(list(voxels), height=2.4)
    for ax, (name, (support, weights)) in zip(axes, voxels.items(), strict=True):
        for feature, weight in zip(support, weights / max(np.abs(weights).max(), 1e-12), strict=True):
            if weight and (f := table["frequency"][feature]):
                angle, x, y = (table[column][feature] for column in ("orientation", "x", "y"))
                half = np.array([-0.5, 0.5]) / f
                shade = RED if weight > 0 else BLUE, float(abs(weight))
                ax.plot(x - half * np.sin(angle), y + half * np.cos(angle), linewidth=2, color=shade)
        if name in fields:
            ax.add_patch(Circle((fields[name][0], fields[name][1]), fields[name][2], fill=False, color=GREEN))
        ax.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], aspect="equal")
        ax.spines[:].set_visible(True)
    return figure
