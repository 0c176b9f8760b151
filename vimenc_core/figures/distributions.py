"""Histograms of responses and of what chance gives."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vimenc_core.data.dataset import Dataset
from vimenc_core.figures.style import BLUE, GREEN, GREY, ORANGE, RED, add_legend, panels


def plot_histogram(values: np.ndarray, bins: np.ndarray, ax: Axes, shade: str, label: str, fill: bool = False) -> Axes:
    """A density, ignoring NaN."""
    counts = np.histogram(values, bins)[0]
    ax.stairs(counts / max(1, counts.sum()) / np.diff(bins), bins, color=shade, label=label, fill=fill)
    return ax


def plot_response_spread(data: Dataset) -> Figure:
    """Each voxel's SD over the training and the test images."""
    figure, (ax,) = panels([""], height=2.6)
    train, test = (r[:, data.usable].std(axis=0) for r in (data.train_responses, data.test_responses))
    bins = np.linspace(0, 1.1 * max(train.max(), test.max()), 41)
    for values, shade, label in ((train, BLUE, "training images"), (test, ORANGE, "test images")):
        ax.stairs(np.histogram(values, bins)[0], bins, color=shade, label=label)
    ax.set(xlabel="SD of a voxel's responses", ylabel="Voxels")
    add_legend(figure, [ax])
    return figure


def plot_correlation_null(null: np.ndarray, observed: pd.Series, threshold: float) -> Figure:
    """Shuffled and real accuracies."""
    figure, (ax,) = panels([""], height=2.8)
    bins = np.linspace(min(-0.5, -threshold), 1, 61)
    plot_histogram(null, bins, ax, "0.8", "images shuffled", fill=True)
    plot_histogram(observed.to_numpy(), bins, ax, RED, str(observed.name))
    ax.axvline(threshold, color=GREEN, linestyle="--", label=f"threshold, {threshold:.2f}")
    ax.set(xlabel="Prediction accuracy (r)", ylabel="Density")
    add_legend(figure, [ax])
    return figure


def plot_advantage_nulls(nulls: Mapping[str, np.ndarray], observed: pd.Series) -> Figure:
    """Per area, the advantages that coin tosses give, and the one observed."""
    figure, axes = panels(list(nulls), share_y=True)
    for ax, (area, null) in zip(axes, nulls.items(), strict=True):
        plot_histogram(null, np.linspace(0, 100, 26), ax, "0.7", "swapped at random", fill=True)
        ax.axvline(observed[area], color=RED, label="observed")
        ax.set(xlabel="Advantage (%)", xlim=(-2, 102))
    axes[0].set_ylabel("Density")
    add_legend(figure, axes)
    return figure


def plot_noise(held_out: Sequence[pd.Series], test_selected: Sequence[pd.Series], threshold: float) -> Figure:
    """Per model, the accuracies of pure-noise voxels under each protocol."""
    figure, axes = panels([str(accuracy.name) for accuracy in held_out], height=2.1, columns=4, share_y=True)
    bins = np.linspace(-1, 1, 21) * min(1, 1.6 * threshold)
    for ax, fair, selected in zip(axes, held_out, test_selected, strict=True):
        plot_histogram(fair.to_numpy(), bins, ax, "0.8", "held-out", fill=True)
        plot_histogram(selected.to_numpy(), bins, ax, RED, "test-selected")
        ax.axvline(0, color=GREY, linewidth=0.7)
        ax.set_xlabel("r of noise voxels")
    axes[0].set_ylabel("Density")
    add_legend(figure, axes)
    return figure
