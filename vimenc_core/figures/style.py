"""The look that all figures share, with one colour for each model throughout the book."""

import math
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Models that meet in one figure differ in lightness or on the blue-yellow axis, which colour-blind readers see too.
_COLOURS = {
    "DNN-TL": "#d55e00",
    "DNN-TL, no dynamic loss": "#f0b35a",
    "DNN-linear": "#0060a8",
    "GWP": "#6cc0ee",
    "Ridge": "#2f3e46",
    "CNN-EM": "#ddc020",
    "GaborNet-VE": "#8fcf9a",
    "GaborNet-VE control": "#2a9d6a",
    "S2V2V-EM": "#a846b8",
    "S2F2V-EM": "#2c1a7a",
    "fwRF": "#b5803c",
    "RF-kernel": "#8c1446",
}
PALE, GREY, INK = "#c4c4c4", "#777777", "#222222"  # For what is not a model.
WIDTH = 9.0  # Inches.


def use_style() -> None:
    """Set matplotlib up for the book."""
    mpl.rcParams.update(
        {
            "font.size": 10,
            "axes.titlesize": 11,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "text.parse_math": False,  # A user's area may have dollar signs in its name.
            "pdf.fonttype": 42,
        }
    )


def colour(model: object) -> str:
    """A model's colour, by its title. A variant, such as "GWP, stopped at s", has its model's."""
    return _COLOURS.get(str(model)) or _COLOURS.get(str(model).partition(",")[0], GREY)


def shades(count: int) -> np.ndarray:
    """Colours for things in an order, such as areas or layers."""
    return mpl.colormaps["cividis"](np.linspace(0, 0.95, count))


def panels(
    titles: Sequence[str], height: float = 2.6, columns: int = 5, share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """A figure with one titled panel each, wrapped into rows."""
    n_columns = min(columns, len(titles))
    n_rows = math.ceil(len(titles) / n_columns)
    figure = Figure((min(WIDTH, 3.5 + 2.6 * n_columns), height * n_rows + 0.3), layout="constrained")
    axes = list(np.ravel(figure.subplots(n_rows, n_columns, sharey=share_y)))
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title("" if title == "all" else title)  # The one area of data that has none.
    for ax in axes[len(titles) :]:
        ax.remove()
    return figure, axes[: len(titles)]


def add_legend(figure: Figure) -> None:
    """One legend above the figure for all that its panels show."""
    entries = {
        label: handle for ax in figure.axes for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if entries:
        widest = max(map(len, entries))
        columns = max(1, int(13 * figure.get_figwidth() / (widest + 7)))
        figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns, markerscale=1.5)
