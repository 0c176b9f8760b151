"""The results that the book has names for, and the list of fits behind them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vimenc_core.errors import InputError, check_choice
from vimenc_core.models.table import MODELS


class Variant(NamedTuple):
    """A model with particular parameters. `reselect` lets the test-selected protocol choose its layers."""

    model: str
    title: str
    parameters: dict[str, Any]
    reselect: bool = True


SWEEP = {0.01: "dnn-tl-0.01", 0.005: "dnn-tl-0.005", 0.003: "dnn-tl", 0.001: "dnn-tl-0.001", 0.0005: "dnn-tl-0.0005"}
VARIANTS = {
    **{name: Variant("dnn-tl", f"DNN-TL, λ = {value}", {"penalty": value}) for value, name in SWEEP.items()},
    **{name: Variant(name, entry.title, {}) for name, entry in MODELS.items()},
    "cnn-em": Variant("cnn-em", "CNN-EM", {}, reselect=False),  # Xiao says that training data chose the layer.
    "dnn-tl-static": Variant("dnn-tl", "DNN-TL, no dynamic loss", {"dynamic_loss": False}),
    "ridge": Variant("cnn-em", "Ridge", {"n_layers": 8, "choose_per": "voxel"}),
    "gabornet-control": Variant("gabornet", "GaborNet-VE control", {"head": "two-layer"}),
    "gabornet-joint": Variant("gabornet", "GaborNet-VE, all areas", {"joint": True}),
}
HIERARCHICAL = ("s2v2v", "s2f2v")
COMPARED = tuple(name for name in MODELS if name not in HIERARCHICAL)  # Fitted to every voxel, on any data.
ON_NOISE = ("gwp", "dnn-linear", "dnn-tl", "cnn-em", "gabornet-control")
RECOMMENDED = "rf-kernel"
VENTRAL_STREAM = ("V1", "V2", "V4", "LO")
MAX_LEVELS = 4  # Pairs of areas grow with the square of this.
NEEDS_HIERARCHY = (
    "Hierarchical models need two or more areas in a known order. The area labels here are: {areas}. "
    "Give areas in `voxels.csv`, and their order with `--hierarchy`."
)


@dataclass(frozen=True)
class Fit:
    """One training run: the unit that is stored, resumed and sent to a cluster."""

    name: str
    areas: tuple[str, ...] = ()  # Empty: all of them.
    sources: tuple["Fit", ...] = ()
    seed: int = 0
    noise: bool = False  # Put pure noise in the place of the areas' responses.

    @property
    def variant(self) -> Variant:
        """The model and its parameters."""
        return VARIANTS[self.name]

    @property
    def source(self) -> str:
        """The source areas in words."""
        return "+".join("joint" if fit.name == "gabornet-joint" else fit.areas[0] for fit in self.sources)

    @property
    def keeps_model(self) -> bool:
        """Whether the weights are stored too. Most are gigabytes that nothing would read."""
        return self.name in ("gabornet", "gabornet-joint", RECOMMENDED)

    def __str__(self) -> str:
        words = [self.name, f"{self.source} ->" if self.sources else "", "+".join(self.areas)]
        words += ["on noise" if self.noise else "", f"seed {self.seed}" if self.seed else ""]
        return " ".join(word for word in words if word)


class Plan:
    """What the chapters ask for, given the usable voxels per area."""

    def __init__(self, counts: Mapping[str, int], hierarchy: str | None = None, seeds: int = 1) -> None:
        self.counts, self.seeds = dict(counts), seeds
        self.levels = [area for area in VENTRAL_STREAM if area in counts]
        if hierarchy:
            self.levels = [area.strip() for area in str(hierarchy).split(",")]
            for area in self.levels:
                check_choice("area in the hierarchy", area, counts)
            if len(set(self.levels)) != len(self.levels) or len(self.levels) < 2:
                raise InputError(f"The hierarchy needs two or more different areas, not {hierarchy!r}.")
        elif len(self.levels) < 2:
            self.levels = list(counts) if 2 <= len(counts) <= MAX_LEVELS else []
        self.targets = self.levels[1:]
        self.high_targets = self.targets[-2:]
        self.noise_area = (self.levels or list(counts))[-1]

    def below(self, target: str) -> list[str]:
        """The areas that can be sources for a target."""
        return self.levels[: self.levels.index(target)]

    def fits(
        self,
        name: str,
        source: str | Sequence[str] | None = None,
        target: str | None = None,
        seed: int = 0,
        noise: bool = False,
        joint: bool = False,
    ) -> list[Fit]:
        """The fits behind a named result. Networks are trained area by area, other models all at once."""
        check_choice("result", name, VARIANTS)
        source = [source] if isinstance(source, str) else source
        for area in [*(source or []), *([] if target is None else [target])]:
            check_choice("area", area, self.counts)
        if (source or joint) and name not in HIERARCHICAL:
            raise InputError(f"{name} has no source area.")
        together = Fit("gabornet-joint", tuple(self.levels), seed=seed)
        if name == together.name:
            return [together]
        targets = [self.noise_area] if noise else None if target is None else [target]
        if name in HIERARCHICAL:
            lowest = (self.levels or list(self.counts))[:1]
            sources = (together,) if joint else tuple(Fit("gabornet", (a,), seed=seed) for a in source or lowest)
            return [Fit(name, (area,), sources, seed, noise) for area in targets or self.targets or lowest]
        if VARIANTS[name].model == "gabornet":
            default = self.counts if name == "gabornet" or not self.targets else self.targets
            return [Fit(name, (area,), (), seed, noise) for area in targets or default]
        return [Fit(name, (self.noise_area,) if noise else (), (), seed, noise)]

    def everything(self) -> list[Fit]:
        """Every fit of the book, each after its sources."""
        names = [*COMPARED, *SWEEP.values(), "dnn-tl-static", "ridge", "gabornet-control"]
        fits = [fit for name in names for fit in self.fits(name)]
        fits += [fit for name in ON_NOISE for fit in self.fits(name, noise=True)]
        for name in HIERARCHICAL:
            fits += self.fits(name) + self.fits(name, noise=True)
            for seed in range(self.seeds):
                for target in self.targets:
                    fits += self.fits("gabornet-control", target=target, seed=seed)
                    for source in [*self.below(target), self.below(target)]:
                        fits += self.fits(name, source, target, seed)
            for target in self.high_targets:
                fits += self.fits(name, target, target) + self.fits(name, target=target, joint=True)
        return list(dict.fromkeys(needed for fit in fits for needed in (*fit.sources, fit)))
