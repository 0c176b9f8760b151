"""Several models at once: sorted accuracies, shares of voxels, and intervals."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from vimenc_core.analysis.accuracy import by_area, side_by_side
from vimenc_core.figures.style import BLUE, GREEN, GREY, ORANGE, PURPLE, YELLOW, add_legend, colour, panels


def plot_sorted(accuracies: Sequence[pd.Series], threshold: float) -> Figure:
    """Zhang's Fig. 5: each model's significant voxels, best first."""
    areas = by_area(side_by_side(accuracies))
    figure, axes = panels(list(areas), height=2.6, share_y=True)
    for ax, table in zip(axes, areas.values(), strict=True):
        for name, r in table.items():
            ranked = np.sort(r[r > threshold])[::-1]
            ax.plot(
                np.arange(len(ranked)) + 1, ranked, ".-" if len(ranked) < 5 else "-", color=colour(name), label=name
            )
        ax.set(xlabel="Voxels", xlim=(0, None))
        ax.locator_params(axis="x", integer=True, nbins=4)
    axes[0].set(ylabel="Prediction accuracy (r)", ylim=(threshold, max(axes[0].get_ylim()[1], threshold + 0.02)))
    add_legend(figure, axes)
    return figure


def plot_shares(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Zhang's Fig. 6: a panel of stacked percentages for each table of areas by models."""
    figure, axes = panels(list(tables), height=3.3, share_y=True)
    for ax, table in zip(axes, tables.values(), strict=True):
        bottom = np.zeros(len(table))
        for name, share in table.fillna(0).items():
            bars = ax.bar(table.index, share, bottom=bottom, color=colour(name), label=name)
            ax.bar_label(bars, [f"{v:.0f}" if v >= 6 else "" for v in share], label_type="center", color="white")
            bottom += share.to_numpy()
    axes[0].set(ylabel="Voxels best predicted (%)", ylim=(0, 100))
    add_legend(figure, axes)
    return figure


def plot_pies(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """Xiao's Fig. 5: a row of pies for each table of targets by models."""
    rows = [(f"{model}, target {area}", shares) for model, table in tables.items() for area, shares in table.iterrows()]
    figure, axes = panels([title for title, _ in rows], height=2.6, columns=len(rows) // len(tables))
    for ax, (_, shares) in zip(axes, rows, strict=True):
        shades = np.resize([BLUE, ORANGE, YELLOW, PURPLE, GREEN, GREY], len(shares))[shares > 0]
        shown = shares[shares > 0]
        ax.set_axis_off()
        if shown.empty:
            ax.text(0.5, 0.5, "no significant voxel", ha="center")
            continue
        wedges = ax.pie(shown, labels=[f"{v:.0f}%" for v in shown], colors=list(shades), startangle=90)[0]
        for wedge, name in zip(wedges, shown.index, strict=True):
            wedge.set_label(name)
    add_legend(figure, axes)
    return figure


def plot_intervals(table: pd.DataFrame, label: str) -> Figure:
    """Means with intervals, from a table indexed by a name and an area."""
    areas = by_area(table)
    names = list(table.index.unique(0))
    figure, axes = panels(list(areas), height=1.3 + 0.25 * len(names), share_y=True)
    for ax, rows in zip(axes, areas.values(), strict=True):
        rows = rows.droplevel("area").reindex(names)
        ax.hlines(range(len(names)), rows["low"], rows["high"], color=GREY)
        ax.plot(rows["mean"], range(len(names)), "o", color="black", markersize=4)
        ax.axvline(0, color="0.8", linewidth=0.8, zorder=0)
        ax.set(yticks=range(len(names)), yticklabels=names, ylim=(len(names) - 0.5, -0.5), xlabel=label)
        ax.locator_params(axis="x", nbins=3)
    return figure


def plot_bars(table: pd.DataFrame, label: str, reference: float | None = None) -> Figure:
    """One column of values, with a dashed line for a published one."""
    figure, (ax,) = panels([""], height=1.2 + 0.28 * len(table))
    values = table.iloc[:, 0].fillna(0)
    ax.bar_label(ax.barh(table.index, values, color=GREY), fmt="%.0f", padding=2)
    if reference is not None:
        ax.axvline(reference, color="black", linestyle="--", linewidth=1)
    ax.set(xlabel=label, xlim=(0, 105), ylim=(len(table) - 0.5, -0.5))
    return figure
