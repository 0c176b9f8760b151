"""The look that all figures share, and the papers' colours."""

import math
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

RED, CYAN, BLUE, GREEN, PURPLE = "#e02020", "#00b8cc", "#2040d0", "#20a040", "#8e44ad"
ORANGE, YELLOW, GREY = "#f08020", "#f0c020", "#808080"
_COLOURS = {
    "DNN-TL": RED,
    "GWP": CYAN,
    "DNN-linear": BLUE,
    "DNN-TL, no dynamic loss": ORANGE,
    "S2V2V-EM": PURPLE,
    "S2F2V-EM": RED,
    "GaborNet-VE": GREEN,
    "GaborNet-VE control": GREEN,
    "CNN-EM": CYAN,
    "Ridge": GREY,
    "fwRF": "#8c564b",
    "RF-kernel": "#202020",
}
WIDTH = 9.0  # Inches.


def use_style() -> None:
    """Set matplotlib up for the book."""
    mpl.rcParams.update(
        {
            "font.size": 9,
            "axes.titlesize": 10,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "text.parse_math": False,  # A user's area may have dollar signs in its name.
            "pdf.fonttype": 42,
        }
    )


def colour(model: object) -> str:
    """A model's colour, by its title."""
    return _COLOURS.get(str(model), GREY)


def panels(
    titles: Sequence[str], height: float = 2.4, columns: int = 5, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with one titled panel each, wrapped into rows."""
    n_columns = min(columns, len(titles))
    n_rows = math.ceil(len(titles) / n_columns)
    figure = Figure((min(WIDTH, 2.2 + 3 * n_columns), height * n_rows), layout="constrained")
    axes = list(np.ravel(figure.subplots(n_rows, n_columns, sharey=share_y)))
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title)
    for ax in axes[len(titles) :]:
        ax.remove()
    return figure, axes[: len(titles)]


def letter(ax: Axes, text: str) -> None:
    """Label a panel as the papers do."""
    ax.annotate(text, (0, 1), (-34, 10), "axes fraction", "offset points", size=13, weight="bold")


def add_legend(figure: Figure, axes: Sequence[Axes]) -> None:
    """One legend beside the figure for all that its panels show."""
    entries = {label: handle for ax in axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside right center")
