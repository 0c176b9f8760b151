"""Small charts that several chapters draw."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.figures.style import PALE, colour, panels, shades
from vimenc_core.pixels import as_float


def plot_image(image: np.ndarray, ax: Axes) -> Axes:
    """One stimulus."""
    ax.imshow(as_float(image).clip(0, 1), cmap="gray", vmin=0, vmax=1)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax


def plot_lines(table: pd.DataFrame, ax: Axes) -> Axes:
    """A labelled line for each row, over the columns."""
    for (name, row), shade, marker in zip(table.iterrows(), shades(len(table)), "os^Dv" * len(table), strict=False):
        ax.plot(list(map(str, table.columns)), row, marker=marker, color=shade, label=str(name), markersize=4)
    ax.tick_params(axis="x", rotation=30 * (sum(len(str(name)) for name in table.columns) > 40))
    return ax


def plot_intervals(rows: pd.DataFrame, ax: Axes, shade: str | None = None) -> Axes:
    """A dot and a line for each row's `mean`, `low` and `high`. By default, a model's row has its colour."""
    places, colours = np.arange(len(rows)), [shade or colour(name) for name in rows.index]
    ax.hlines(places, rows["low"], rows["high"], colors=colours)
    ax.scatter(rows["mean"], places, c=colours, s=22)
    ax.axvline(0, color=PALE, linewidth=0.8, zorder=0)
    ax.set(yticks=places, yticklabels=list(rows.index), ylim=(len(rows) - 0.5, -0.5))
    ax.locator_params(axis="x", nbins=3)
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:zg}".replace("-", "−"))  # Without trailing zeros, which collide.
    return ax


def plot_intervals_by_area(table: pd.DataFrame, label: str, marks: Mapping[str, float] | None = None) -> Figure:
    """A panel of intervals for each area, from a table indexed by a name and an area. `marks` are dashed lines."""
    areas, names = by_area(table), list(table.index.unique(0))
    longest = max(len(str(name)) for name in names)
    figure, axes = panels(list(areas), 1.1 + 0.26 * len(names), 5 if longest < 25 else 3, share_y=True)
    for ax, (area, rows) in zip(axes, areas.items(), strict=True):
        plot_intervals(rows.droplevel("area").reindex(names), ax).set_xlabel(label)
        if marks:
            ax.axvline(marks[area], color="black", linestyle="--", linewidth=1)
    return figure
