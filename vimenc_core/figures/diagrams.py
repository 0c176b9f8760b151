"""The papers' diagrams, drawn with sizes read from the fitted modules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from vimenc_core.figures.style import GREEN, RED, WIDTH
from vimenc_core.pixels import as_float

# Grey for stimuli, blue for what is fixed, orange for what is trained, green for brain activity.
INPUT, FROZEN, TRAINED, BRAIN = "#eeeeee", "#cfe2f7", "#fcdcb8", "#d3ecd0"
_UNITS = 10  # The width of the drawing area.
Box = tuple[str, str]


def draw_chain(
    ax: Axes,
    y: float,
    boxes: Sequence[Box],
    links: Sequence[str] = (),
    span: tuple[float, float] = (0.2, 9.8),
    gap: float = 0.25,
) -> list[float]:
    """Boxes in a row with arrows between them. Returns their centres."""
    width = (span[1] - span[0] - gap * (len(boxes) - 1)) / len(boxes)
    centres = [span[0] + width / 2 + i * (width + gap) for i in range(len(boxes))]
    for i, (x, (text, shade)) in enumerate(zip(centres, boxes, strict=True)):
        ax.add_patch(FancyBboxPatch((x - width / 2, y - 0.28), width, 0.56, "round,pad=0.02", fc=shade, ec="0.4"))
        ax.text(x, y, text, ha="center", va="center", size=8.5 if width > 1.2 else 6.5)
        if i:
            _arrow(ax, (x - width / 2 - gap, y), (x - width / 2, y))
    for x, text in zip(centres, links, strict=False):
        ax.text(x + (width + gap) / 2, y + 0.06, text, ha="center", va="bottom", size=8, style="italic")
    return centres


def plot_encoding_models(n_wavelets: int, backbone: Mapping[str, Any], n_voxels: int) -> Figure:
    """Zhang's Fig. 1."""
    counts = [math.prod(shape) for _, shape in backbone["layers"]]
    layers = f"{backbone['name']}, {len(counts)} layers\n{min(counts):,} to {max(counts):,} features"
    rows = {
        "A  General form": ("Feature space", ["non-linear", "linear"]),
        "B  GWP": (f"Gabor wavelet pyramid\n{n_wavelets:,} features", ["fixed", "linear (ROMP)"]),
        "C  DNN-linear": (layers, ["pretrained", "linear (ROMP)"]),
        "D  DNN-TL": (layers, ["pretrained", "non-linear\n(two dense layers)"]),
    }
    figure, ax = _canvas(4.4)
    for i, (title, (features, links)) in enumerate(rows.items()):
        ends = ("Image", f"{n_voxels:,} voxels") if i else ("Input space", "Brain activity space")
        _heading(ax, 4.15 - 1.08 * i, title)
        draw_chain(ax, 3.7 - 1.08 * i, [(ends[0], INPUT), (features, FROZEN), (ends[1], BRAIN)], links, gap=1.5)
    return figure


def plot_dnn_tl(
    image: np.ndarray, backbone: Mapping[str, Any], areas: Sequence[str], head: Mapping[str, Any]
) -> Figure:
    """Zhang's Fig. 2. `head` is one area's entry among the model's `networks`."""
    figure, ax = _canvas(5)
    for x, text in ((0.2, "A  Stimulus"), (2, "B  Visual pathway"), (8, "C  Responses")):
        _heading(ax, 4.8, text, x)
    picture = ax.inset_axes((0.2, 3.6, 1.05, 1.05), transform=ax.transData)
    picture.imshow(as_float(image).clip(0, 1), cmap="gray", vmin=0, vmax=1)
    picture.set_axis_off()
    shown = [*areas[:4], "…"] if len(areas) > 5 else areas
    draw_chain(ax, 4.1, [(area, BRAIN) for area in shown], span=(2, 7.3))
    draw_chain(ax, 4.1, [("One value per\nvoxel and image", BRAIN)], span=(8, 9.8))
    _arrow(ax, (1.35, 4.1), (1.95, 4.1))
    _arrow(ax, (7.35, 4.1), (7.95, 4.1))
    _heading(ax, 3.2, f"D  One network per depth of {backbone['name']}, here for {head['area']}")
    n_hidden, n_voxels = head["shape"]
    layers = [(f"{name}\n{_size(shape)}", FROZEN) for name, shape in backbone["layers"]]
    centres = draw_chain(ax, 2.65, layers, gap=0.2)
    for y, box in ((1.55, (f"dense, ReLU\n{n_hidden:,}", TRAINED)), (0.55, (f"dense\n{n_voxels:,} voxels", TRAINED))):
        for x in centres:
            draw_chain(ax, y, [box], span=(x - 0.5, x + 0.5))
            _arrow(ax, (x, y + (0.8 if y > 1 else 0.7)), (x, y + 0.3))
    return figure


def plot_framework(levels: Sequence[str], counts: Mapping[str, int]) -> Figure:
    """Xiao's Fig. 1."""
    source, target = (f"{area}\n{counts[area]:,} voxels" for area in (levels[0], levels[-1]))
    figure, ax = _canvas(5)
    _heading(ax, 4.8, "A  From stimulus to voxel, one area at a time")
    general = [
        ("Stimulus", INPUT),
        ("Feature\nextraction", TRAINED),
        ("Feature space", FROZEN),
        ("Linear readout", TRAINED),
    ]
    draw_chain(ax, 4.25, [*general, (target, BRAIN)])
    _heading(ax, 3.55, "B  Through a lower area")
    first = draw_chain(ax, 3, [*general, (f"Source {source}", BRAIN)])
    second = [
        ("Representation\nspace, frozen", FROZEN),
        ("Hierarchical\nreadout", TRAINED),
        (f"Target {target}", BRAIN),
    ]
    centres = draw_chain(ax, 1.8, second, span=(4.14, 9.8))
    _arrow(ax, (first[2], 2.7), (centres[0], 2.1), RED)
    _arrow(ax, (first[4], 2.7), (centres[0] + 0.5, 2.1), GREEN)
    ax.text(0.2, 0.6, "Ventral stream", va="center")
    draw_chain(ax, 0.6, [(area, BRAIN) for area in levels], span=(2.2, 9.8), gap=0.8)
    return figure


def plot_gabornet(source: Mapping[str, Any], readouts: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Xiao's Fig. 2, from the details of a source model and of the voxel and feature readouts."""
    names = ("Image", "Gabor 9 × 9, ReLU", "Conv 3 × 3, ReLU", "Conv 3 × 3, ReLU")
    boxes = [
        (f"{name}\n{_size(shape)}", TRAINED if i else INPUT)
        for i, (name, shape) in enumerate(zip(names, source["maps"], strict=True))
    ]
    figure, ax = _canvas(4.1)
    _heading(ax, 3.9, "A  GaborNet-VE")
    top = draw_chain(ax, 3.35, [*boxes, (f"Dense\n{source['dense'][0][1]:,} voxels", BRAIN)])
    _heading(ax, 2.5, "B  Hierarchical readouts")
    for (name, details), y, origin, shade in zip(
        readouts.items(), (0.5, 1.5), (top[4], top[3]), (GREEN, RED), strict=True
    ):
        if "dense" not in details:
            ax.text(5, y, f"{name}: no source voxel passed the threshold", ha="center")
            continue
        (n_inputs, n_hidden), (_, n_voxels) = details["dense"]
        chain = [
            (f"{name}\n{n_inputs:,} inputs", FROZEN),
            (f"Dense², ReLU\n{n_hidden:,}", TRAINED),
            (f"Dense²\n{n_voxels:,} voxels", BRAIN),
        ]
        start = draw_chain(ax, y, chain, span=(0.8, 6.4))[0]
        ax.plot([origin, origin, start], [3.03, y + 0.55, y + 0.55], color=shade, linewidth=1.2)
        _arrow(ax, (start, y + 0.56), (start, y + 0.3), shade)
    return figure


def _canvas(height: float) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height * WIDTH / _UNITS), layout="constrained")
    ax = figure.add_subplot(xlim=(0, _UNITS), ylim=(0, height))
    ax.set_axis_off()
    return figure, ax


def _heading(ax: Axes, y: float, text: str, x: float = 0.2) -> None:
    ax.text(x, y, text, weight="bold", size=10, va="center")


def _arrow(ax: Axes, start: tuple[float, float], end: tuple[float, float], shade: str = "0.25") -> None:
    ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": shade, "shrinkA": 0, "shrinkB": 0})


def _size(shape: Sequence[int]) -> str:
    return f"{shape[0]:,}" if math.prod(shape[1:]) == 1 else " × ".join(map(str, shape))
