"""Curves over epochs, layers and penalties."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from vimenc_core.figures.style import BLUE, RED, add_legend, panels


def plot_depth_curves(networks: Sequence[Mapping[str, Any]], layers: Sequence[str]) -> Figure:
    """DNN-TL's validation accuracy per area and depth, with a dot at the epoch that is kept."""
    figure, axes = panels([network["area"] for network in networks], height=2.6, share_y=True)
    shades = colormaps["viridis"](np.linspace(0, 0.92, len(layers)))
    for ax, network in zip(axes, networks, strict=True):
        for layer, curve, shade in zip(layers, network["history"].T, shades, strict=True):
            ax.plot(
                np.arange(len(curve)) + 1,
                curve,
                "o-",
                color=shade,
                label=layer,
                markevery=[curve.argmax()],
                markersize=3,
            )
        ax.set_xlabel("Epoch")
        ax.locator_params(axis="x", integer=True, nbins=5)
    axes[0].set_ylabel("Mean validation r")
    add_legend(figure, axes)
    return figure


def plot_stages(curves: Mapping[str, Mapping[str, Any]], starts: Mapping[str, int]) -> Figure:
    """Validation accuracy of each named network, from the epoch at which its stage begins."""
    figure, (ax,) = panels([""], height=3.2)
    figure.set_figwidth(8)
    for name, details in curves.items():
        if "history" in details:
            epochs = np.arange(len(details["history"])) + 1 + starts.get(name, 0)
            ax.plot(epochs, details["history"], "o-", label=name, markevery=[details["epoch"]], markersize=4)
    ax.set(xlabel="Epoch", ylabel="Mean validation r")
    ax.locator_params(axis="x", integer=True)
    add_legend(figure, [ax])
    return figure


def plot_lines(table: pd.DataFrame, x_label: str, y_label: str) -> Figure:
    """A line for each row, over the columns."""
    figure, (ax,) = panels([""], height=3)
    figure.set_figwidth(7)
    for name, row in table.iterrows():
        ax.plot([str(column) for column in table.columns], row, "o-", label=str(name), markersize=4)
    ax.set(xlabel=x_label, ylabel=y_label)
    add_legend(figure, [ax])
    return figure


def plot_voxel_weights(threshold: float, scores: np.ndarray) -> Figure:
    """Zhang's Eq. 2, over the validation accuracies to which it is applied."""
    figure, (ax,) = panels([""], height=2.6)
    counts, edges = np.histogram(scores, np.linspace(-0.5, 1, 31))
    ax.stairs(counts / max(1, counts.max()), edges, fill=True, color=BLUE, alpha=0.25, label="voxels (relative)")
    ax.plot([-0.5, 0, threshold, 1], [0, 0, 1, 1], color=RED, label="weight μ")
    ax.set(xlabel="Validation accuracy (r)")
    add_legend(figure, [ax])
    return figure
