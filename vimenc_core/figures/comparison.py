"""Two models against each other: Zhang's Fig. 3 and 4, and Xiao's."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.analysis.comparison import Comparison
from vimenc_core.figures.style import BLUE, GREEN, WIDTH, colour, letter


def plot_scatter(voxels: pd.DataFrame, threshold: float, line: str, ax: Axes) -> Axes:
    """One dot per voxel, in the better model's colour; black where neither model is significant."""
    x, y = voxels.to_numpy().T
    significant = np.fmax(x, y) > threshold
    for shown, shade in (
        (~significant, "black"),
        (significant & (x <= y), colour(voxels.columns[1])),
        (significant & (x > y), colour(voxels.columns[0])),
    ):
        ax.plot(x[shown], y[shown], ".", color=shade, markersize=2.5 if len(x) > 100 else 5, rasterized=True)
    limits = min(-0.3, voxels.min().min() - 0.02), 1
    ax.plot(limits, limits, color="0.6", linewidth=0.7)
    ax.axvline(threshold, color=line, linestyle="--", linewidth=1)
    ax.axhline(threshold, color=line, linestyle="--", linewidth=1)
    ax.set(xlim=limits, ylim=limits, xlabel=f"{voxels.columns[0]} (r)", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return ax


def plot_differences(voxels: pd.DataFrame, threshold: float, ax: Axes) -> Axes:
    """The histogram of differences over voxels that both models predict, with each side's share."""
    both = voxels[(voxels > threshold).all(axis=1)].to_numpy()
    difference = both[:, 0] - both[:, 1]
    difference = difference[difference != 0]
    reach = max(0.3, math.ceil(10 * np.abs(difference).max(initial=0)) / 10)
    edges = np.linspace(0, reach, 13)
    for sign, name, side in ((1, voxels.columns[0], "right"), (-1, voxels.columns[1], "left")):
        better = sign * difference[sign * difference > 0]
        ax.stairs(np.histogram(better, edges)[0], sign * edges, fill=True, color=colour(name))
        if len(difference):
            share = f"{100 * len(better) / len(difference):.1f}%"
            ax.text(0.5 + 0.47 * sign, 0.97, share, color=colour(name), ha=side, va="top", transform=ax.transAxes)
    if not len(difference):
        ax.text(0.5, 0.6, "no voxel significant\nunder both", ha="center", transform=ax.transAxes, size=8)
    ax.axvline(0, color="0.6", linewidth=0.7)
    ax.set(xlim=(-reach, reach), ylim=(0, max(1, 1.2 * ax.get_ylim()[1])), xlabel="Difference in r")
    ax.locator_params(axis="y", integer=True, nbins=4)
    return ax


def plot_comparison(comparison: Comparison) -> Figure:
    """Zhang's layout: A, a row of scatter plots; B, a row of histograms."""
    areas = by_area(comparison.voxels)
    n_columns, n_bands = min(5, len(areas)), math.ceil(len(areas) / 5)
    figure = Figure((min(WIDTH, 2 + 2 * n_columns), (4.3 if n_columns > 1 else 6) * n_bands), layout="constrained")
    grid = figure.add_gridspec(2 * n_bands, n_columns)
    for i, (area, voxels) in enumerate(areas.items()):
        top, bottom = (figure.add_subplot(grid[2 * (i // 5) + row, i % 5]) for row in (0, 1))
        _draw_area(area, voxels, comparison.threshold, GREEN, top, bottom, "AB" if i % 5 == 0 else "")
    return figure


def plot_two_comparisons(first: Comparison, second: Comparison) -> Figure:
    """Xiao's layout: A and B against the first control, C and D against the second."""
    n_areas = len(first.summary)
    figure = Figure((WIDTH, 4.8), layout="constrained")
    axes = figure.subplots(2, 2 * n_areas)
    for half, (comparison, letters) in enumerate(((first, "AB"), (second, "CD"))):
        for i, (area, voxels) in enumerate(by_area(comparison.voxels).items()):
            top, bottom = axes[:, half * n_areas + i]
            _draw_area(area, voxels, comparison.threshold, BLUE, top, bottom, "" if i else letters)
    return figure


def _draw_area(
    area: str, voxels: pd.DataFrame, threshold: float, line: str, top: Axes, bottom: Axes, letters: str
) -> None:
    plot_scatter(voxels, threshold, line, top).set_title(area)
    plot_differences(voxels, threshold, bottom)
    for ax, text, label in zip((top, bottom), letters, (f"{voxels.columns[1]} (r)", "Voxels"), strict=False):
        letter(ax, text)
        ax.set_ylabel(label)
