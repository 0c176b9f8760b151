"""Where voxels look, and where they lie."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.figures.style import BLUE, GREY, RED, panels


def plot_coverage(fields: pd.DataFrame) -> Figure:
    """Per area, each field as a circle of one SD on the image."""
    areas = by_area(fields)
    figure, axes = panels(list(areas), height=2.4)
    for ax, table in zip(axes, areas.values(), strict=True):
        size = 2 * table["radius"].to_numpy()
        options = {"offsets": table[["x", "y"]].to_numpy(), "offset_transform": ax.transData, "units": "xy"}
        ax.add_collection(EllipseCollection(size, size, 0, facecolors="none", edgecolors=BLUE, alpha=0.3, **options))
        ax.plot(table["x"], table["y"], ".", color="black", markersize=2)
        ax.set(xlim=(0, 1), ylim=(1, 0), xticks=[], yticks=[], aspect="equal")
        ax.spines[:].set_visible(True)
    return figure


def plot_size_by_eccentricity(fields: pd.DataFrame, lines: pd.DataFrame, unit: str) -> Figure:
    """Per area, each field and the fitted line."""
    areas = by_area(fields)
    figure, axes = panels(list(areas), share_y=True)
    for ax, (area, table) in zip(axes, areas.items(), strict=True):
        ax.plot(table["eccentricity"], table["size"], ".", color=GREY, markersize=3)
        ends = np.array([0, table["eccentricity"].max()])
        ax.plot(ends, lines["intercept"][area] + lines["slope"][area] * ends, color=RED)
        ax.set_xlabel(f"Eccentricity ({unit})")
    axes[0].set(ylabel=f"Size ({unit})", ylim=(0, None))
    return figure


def plot_against_truth(pairs: Mapping[str, tuple[pd.Series, pd.Series]]) -> Figure:
    """Recovered values against known ones."""
    figure, axes = panels(list(pairs), height=2.9)
    for ax, (known, found) in zip(axes, pairs.values(), strict=True):
        ax.plot(known, found, ".", color=BLUE, markersize=2.5, rasterized=True)
        ax.axline((0.2, 0.2), slope=1, color=GREY, linewidth=0.8)
        ax.set(xlabel=str(known.name), ylabel=str(found.name))
    return figure


def plot_slices(volume: np.ndarray, affine: Any) -> Figure:
    """Up to 18 slices along the third axis, cropped to the voxels that have a value."""
    filled = np.argwhere(np.isfinite(volume))
    (x0, y0, z0), (x1, y1, z1) = filled.min(axis=0), filled.max(axis=0)
    depths = np.unique(np.linspace(z0, z1, 18).round().astype(int))
    figure, axes = panels([f"slice {z}" for z in depths], height=1.8, columns=6)
    width, height = np.linalg.norm(np.asarray(affine)[:3, :2], axis=0)
    for ax, z in zip(axes, depths, strict=True):
        shown = ax.imshow(
            volume[x0 : x1 + 1, y0 : y1 + 1, z].T, origin="lower", cmap="magma", vmin=0, vmax=0.9, aspect=height / width
        )
        ax.set_axis_off()
    figure.colorbar(shown, ax=axes, label="r", shrink=0.7)
    return figure
