"""Two models against each other, voxel by voxel: Fig. 3 and 4 of both papers."""

import math
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.analysis.comparison import Comparison
from vimenc_core.figures.style import GREY, INK, PALE, WIDTH, add_legend, colour

_COLUMNS = 5


def plot_scatter(voxels: pd.DataFrame, threshold: float, ax: Axes) -> Axes:
    """One dot per voxel, in the better model's colour, or pale where neither model is significant."""
    (x, y), (model, control) = voxels.to_numpy().T, voxels.columns
    significant = np.fmax(x, y) > threshold
    for shown, shade, label in (
        (~significant, PALE, "neither significant"),
        (significant & (x <= y), colour(control), f"{control} better"),
        (significant & (x > y), colour(model), f"{model} better"),
    ):
        ax.plot(x[shown], y[shown], ".", color=shade, label=label, markersize=3 if len(x) > 300 else 5, rasterized=True)
    limits = min(-0.3, voxels.min().min() - 0.02), 1
    ax.plot(limits, limits, color=GREY, linewidth=0.7)
    ax.axvline(threshold, color=INK, linestyle="--", linewidth=0.7, label=f"threshold, r = {threshold:.2f}")
    ax.axhline(threshold, color=INK, linestyle="--", linewidth=0.7)
    ax.set(xlim=limits, ylim=limits, xlabel=f"{model} (r)", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return ax


def plot_differences(voxels: pd.DataFrame, threshold: float, ax: Axes) -> Axes:
    """The histogram of differences over voxels that both models predict, with each side's share and count."""
    both = voxels[(voxels > threshold).all(axis=1)].to_numpy()
    difference = (both[:, 0] - both[:, 1])[both[:, 0] != both[:, 1]]
    reach = max(0.3, math.ceil(10 * np.abs(difference).max(initial=0)) / 10)
    edges = np.linspace(0, reach, 13)
    for sign, name, side in ((1, voxels.columns[0], "right"), (-1, voxels.columns[1], "left")):
        better = sign * difference[sign * difference > 0]
        ax.stairs(np.histogram(better, edges)[0], sign * edges, fill=True, color=colour(name))
        if len(difference):
            share = f"{100 * len(better) / len(difference):.1f}%\n({len(better):,})"
            ax.text(0.5 + 0.47 * sign, 0.98, share, ha=side, va="top", size=9, transform=ax.transAxes)
    if not len(difference):
        ax.text(0.5, 0.6, "no voxel significant\nunder both", ha="center", transform=ax.transAxes, size=8)
    ax.axvline(0, color=GREY, linewidth=0.7)
    ax.set(xlim=(-reach, reach), ylim=(0, max(1, 1.4 * ax.get_ylim()[1])), xlabel="Difference in r")
    ax.locator_params(axis="y", integer=True, nbins=4)
    tick = round(2 * reach / 3, 1)
    ax.set_xticks([-tick, 0, tick], [f"−{tick}", "0", str(tick)])
    return ax


def plot_comparison(*comparisons: Comparison) -> Figure:
    """A scatter plot above a histogram for each area: A and B for the first comparison, C and D for a second."""
    columns = [
        (area, voxels, comparison.threshold, letters if not number else "")
        for comparison, letters in zip(comparisons, ("AB", "CD"), strict=False)
        for number, (area, voxels) in enumerate(by_area(comparison.voxels).items())
    ]
    n_columns, n_bands = min(_COLUMNS, len(columns)), math.ceil(len(columns) / _COLUMNS)
    figure = Figure(
        (min(WIDTH, 3 + 2 * n_columns), (4.4 if n_columns > 2 else 5.6) * n_bands + 0.5), layout="constrained"
    )
    grid = figure.add_gridspec(2 * n_bands, n_columns)
    for i, (area, voxels, threshold, letters) in enumerate(columns):
        top, bottom = (figure.add_subplot(grid[2 * (i // _COLUMNS) + row, i % _COLUMNS]) for row in (0, 1))
        plot_scatter(voxels, threshold, top).set_title("" if area == "all" else area)
        plot_differences(voxels, threshold, bottom)
        for ax, letter, label in zip(
            (top, bottom), letters, (fill(f"{voxels.columns[1]} (r)", 16), "Voxels"), strict=False
        ):
            ax.annotate(letter, (0, 1), (-40, 14), "axes fraction", "offset points", size=13, weight="bold")
            ax.set_ylabel(label)
    add_legend(figure)
    return figure
