"""Rough operation counts and sizes of fits, good for telling minutes from hours."""

from typing import NamedTuple

from vimenc_core.profiles import Profile, sparsity_for
from vimenc_core.runs.plan import Fit, Plan


class Cost(NamedTuple):
    """`flops` are weighted by how far below a large matrix product's speed each kind of work runs."""

    flops: float
    steps: float  # Training steps, which cost a fixed time however small they are.
    memory: float  # Bytes that the device cannot do without.
    disk: float


def feature_count(sizes: Profile) -> float:
    """About how many features a backbone's eight layers have together."""
    return 3.2 * sizes.max_features + 9000


def extraction_flops(n_images: int, sizes: Profile) -> float:
    """Running a backbone of ResNet-18's size, once for all fits."""
    return 5e9 * (sizes.backbone_pixels / 224) ** 2 * n_images


def fit_cost(fit: Fit, plan: Plan, n: int, sizes: Profile) -> Cost:
    """The cost of one fit to `n` training images."""
    areas = fit.areas or tuple(plan.counts)
    v = sum(plan.counts[area] for area in areas)
    d = feature_count(sizes)
    s = sparsity_for(n, sizes.sparsity)
    stored = 2 * 4 * 130 * v

    def romp(n_features: float, n_spaces: int) -> float:
        return v * n * (6 * n_features + n_spaces * (250 * s**2 / 10 + 1500 * s))

    match fit.variant.model:
        case "gwp":
            return Cost(romp(8 * 4**sizes.pyramid_levels / 3, 1), 0, 8 * n * 11_000, stored + 72 * s * v)
        case "dnn-linear":
            return Cost(2 * romp(d, 8), 0, 12 * n * sizes.max_features, stored)
        case "dnn-tl":
            epochs, basis = min(sizes.tl_epochs, 15), min(n, sizes.max_features)
            flops = 24 * epochs * n * sizes.tl_hidden * (basis * len(areas) + 3 * v)
            return Cost(flops, epochs * n / 32 * len(areas), 32 * n * basis + 8 * n * sizes.max_features, stored)
        case "cnn-em":
            rank = min(n, sizes.max_features)
            return Cost(
                2 * n * rank * d + 8 * (12 * rank**3 + 3 * n * rank * v), 0, 12 * n * sizes.max_features, stored
            )
        case "gabornet" | "s2v2v" | "s2f2v":
            return _network_cost(fit, plan, n, v, sizes)
        case _:
            windows = sum(side**2 for side in sizes.window_grids)
            rank = min(n, 1000) if fit.variant.model == "fwrf" else n
            kept = 4 * n * (12 * v + 40_000) * fit.keeps_model
            return Cost(
                3 * windows * rank * (12 * rank**2 + 3 * n * v + 4000 * n), 0, 16 * n * rank + kept, stored + kept
            )


def _network_cost(fit: Fit, plan: Plan, n: int, v: int, sizes: Profile) -> Cost:
    c, side = sizes.net_channels, sizes.net_pixels // 8
    width: float = c * side**2
    core = 2 * c * side**2 * (81 * 16 + 9 * c * 5) * (1.5 + 50 / c)
    epochs = sizes.source_epochs
    if fit.sources:
        passed = sum(plan.counts[area] for source in fit.sources for area in source.areas) / 4
        width = passed if fit.name == "s2v2v" else width * len(fit.sources)
        core, epochs = 0, 2 * sizes.readout_epochs
    hidden = min(v, sizes.net_hidden or v)
    weights = width * v if fit.keeps_model else (width + v) * hidden
    flops = epochs * n * (2.2 * core + 12 * weights)
    return Cost(flops, epochs * n / 64, 16 * weights, 1040 * v + 8 * weights * fit.keeps_model)
