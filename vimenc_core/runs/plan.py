"""The results that the book has names for, and the list of fits behind them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vimenc_core.errors import InputError, check_choice
from vimenc_core.models.table import MODELS
from vimenc_core.runs.selection import HELD_OUT, PROTOCOLS, TEST_SELECTED


class Variant(NamedTuple):
    """A model with particular parameters. `reselect` lets the test-selected protocol choose its layers."""

    model: str
    title: str
    parameters: dict[str, Any]
    reselect: bool = True


PARTS = ("zhang", "xiao", "beyond")
SWEEP = {0.01: "dnn-tl-0.01", 0.005: "dnn-tl-0.005", 0.003: "dnn-tl", 0.001: "dnn-tl-0.001", 0.0005: "dnn-tl-0.0005"}
VARIANTS = {
    **{name: Variant("dnn-tl", f"DNN-TL, λ = {value}", {"penalty": value}) for value, name in SWEEP.items()},
    **{name: Variant(name, entry.title, {}) for name, entry in MODELS.items()},
    "gwp-stop-1": Variant("gwp", "GWP, stopped at s", {"stop_factor": 1}),
    "dnn-linear-stop-1": Variant("dnn-linear", "DNN-linear, stopped at s", {"stop_factor": 1}),
    "cnn-em": Variant("cnn-em", "CNN-EM", {}, reselect=False),  # Xiao says that training data chose the layer.
    "dnn-tl-static": Variant("dnn-tl", "DNN-TL, no dynamic loss", {"dynamic_loss": False}),
    "ridge": Variant("cnn-em", "Ridge", {"n_layers": 8, "choose_per": "voxel"}),
    "gabornet-control": Variant("gabornet", "GaborNet-VE control", {"head": "two-layer"}),
    "gabornet-joint": Variant("gabornet", "GaborNet-VE, all areas", {"joint": True}),
}
HIERARCHICAL = ("s2v2v", "s2f2v")
CONTROL = "gabornet-control"
COMPARED = tuple(name for name in MODELS if name not in HIERARCHICAL)  # Fitted to every voxel, on any data.
RECOMMENDED = "rf-kernel"
VENTRAL_STREAM = ("V1", "V2", "V4", "LO")
MAX_LEVELS = 4  # Pairs of areas grow with the square of this.
VERDICT_SEEDS = 3
# The SD between seeds of an area's mean accuracy, as a share of that mean. An interval assumes it where there are
# too few seeds to measure it. `python -m benchmarks.seeds` measures it on real fits.
SEED_SPREAD = {"dnn-linear": 0.03, "dnn-tl": 0.04, "gabornet": 0.14, "s2v2v": 0.08, "s2f2v": 0.08}
NEEDS_HIERARCHY = (
    "Xiao's models need two or more areas in a known order. Give areas in voxels.csv, and their order with --hierarchy."
)


@dataclass(frozen=True)
class Fit:
    """One training run: the unit that is stored, resumed and sent to a cluster.

    A regression serves both protocols. A network is trained for each, because the papers' protocol sets no
    images aside for validation.
    """

    name: str
    areas: tuple[str, ...] = ()  # Empty: all of them.
    sources: tuple[Fit, ...] = ()
    seed: int = 0
    noise: bool = False  # Put pure noise in the place of the areas' responses.
    protocols: tuple[str, ...] = PROTOCOLS
    changes: tuple[tuple[str, Any], ...] = ()  # Parameters of the user's.
    with_model: bool = False  # Store the weights, whatever the model.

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
        return self.with_model or self.name in ("gabornet", "gabornet-joint", RECOMMENDED)

    def __str__(self) -> str:
        words = [self.name, f"{self.source} ->" if self.sources else "", "+".join(self.areas)]
        words += ["on noise" if self.noise else "", f"seed {self.seed}" if self.seed else ""]
        words += [TEST_SELECTED if self.protocols == (TEST_SELECTED,) else "", *(f"{k}={v}" for k, v in self.changes)]
        return " ".join(word for word in words if word)


class Plan:
    """What the chapters ask for, given the usable voxels per area.

    `seeds` gives the number of training runs of each result that has more than one.
    """

    def __init__(
        self, counts: Mapping[str, int], hierarchy: str | None = None, seeds: Mapping[str, int] | None = None
    ) -> None:
        self.counts, self._seeds = dict(counts), dict(seeds or {})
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
        self.high_targets = high_targets(self.levels)
        self.noise_area = (self.levels or list(counts))[-1]

    def below(self, target: str) -> list[str]:
        """The areas that can be sources for a target."""
        return self.levels[: self.levels.index(target)]

    def seeds(self, name: str) -> range:
        """The seeds that a result is trained with."""
        return range(self._seeds.get(name, 1))

    def fits(
        self,
        name: str,
        protocol: str = HELD_OUT,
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
        if (source or joint) and name not in HIERARCHICAL and (source or name != "gabornet"):
            raise InputError(f"{name} has no source area.")
        if not MODELS[VARIANTS[name].model].is_network:
            return [Fit(name, (self.noise_area,) if noise else (), (), seed, noise)]

        def network(name: str, areas: Sequence[str], sources: tuple[Fit, ...] = (), noise: bool = False) -> Fit:
            return Fit(name, tuple(areas), sources, seed, noise, (protocol,))

        together = network("gabornet-joint", self.levels)
        if name == together.name or (joint and name == "gabornet"):
            return [together]
        targets = [self.noise_area] if noise else None if target is None else [target]
        if name not in HIERARCHICAL:
            default = self.counts if name == "gabornet" or not self.targets else self.targets
            return [network(name, [area], noise=noise) for area in targets or default]
        if not self.targets and not (source and target):
            raise InputError(NEEDS_HIERARCHY)
        sources = (together,) if joint else tuple(network("gabornet", [area]) for area in source or self.levels[:1])
        return [network(name, [area], sources, noise) for area in targets or self.targets]

    def everything(self, parts: Sequence[str] = PARTS) -> list[Fit]:
        """Every fit of these parts, each after its sources. Those that carry a verdict come first."""
        lists = {"zhang": self._zhang, "xiao": self._xiao, "beyond": self._beyond}
        fits = [fit for part in parts for fit in lists[part]()]
        return list(dict.fromkeys(needed for fit in fits for needed in (*fit.sources, fit)))

    @property
    def on_noise(self) -> list[str]:
        """The papers' models that are also fitted to pure noise."""
        return ["gwp", "dnn-linear", "dnn-tl", *([CONTROL, *HIERARCHICAL] if self.targets else [])]

    def _zhang(self) -> Iterator[Fit]:
        for name in ("gwp", "gwp-stop-1", "dnn-linear", "dnn-linear-stop-1", "ridge"):
            yield from self.fits(name)
        for seed in self.seeds("dnn-tl"):
            for name in dict.fromkeys(["dnn-tl", "dnn-tl-static", *SWEEP.values()]):
                yield from self.fits(name, seed=seed) if seed in self.seeds(name) else []

    def _xiao(self) -> Iterator[Fit]:
        yield from self.fits("cnn-em") + self.fits("ridge") if self.targets else []
        for protocol in (TEST_SELECTED, HELD_OUT):
            for seed in self.seeds(CONTROL):
                for target in self.targets:
                    yield from self.fits(CONTROL, protocol, target=target, seed=seed)
                    if target in self.high_targets:
                        yield from self.fits("gabornet", protocol, target=target, seed=seed)
                    # The target as its own source is the fair control, which has a finding and no verdict.
                    own = [target] if protocol == HELD_OUT and target in self.high_targets else []
                    for source in [*self.below(target), *own]:
                        for name in HIERARCHICAL:
                            yield from self.fits(name, protocol, source, target, seed)

    def _beyond(self) -> Iterator[Fit]:
        for name in (*COMPARED, "ridge"):
            yield from self.fits(name)
        for name in self.on_noise:
            for protocol in PROTOCOLS:
                yield from self.fits(name, protocol, noise=True)
        for name in HIERARCHICAL:
            for target in self.high_targets:
                yield from self.fits(name, target=target, joint=True)
                for source in [*self.below(target), self.below(target)]:
                    yield from self.fits(name, source=source, target=target)


def high_targets(levels: Sequence[str]) -> list[str]:
    """The targets that stand for Xiao's V4 and LO: the last two. Not V2, where Xiao finds the opposite."""
    return [area for area in levels[1:] if area != "V2"][-2:]


def planned_seeds(asked: int | None, is_papers_run: bool, subject: str) -> dict[str, int]:
    """How many seeds each result gets. Unless asked otherwise, those that carry a verdict on vim-1 get three."""
    trained = ["dnn-tl", "dnn-tl-static", *SWEEP.values(), "gabornet", CONTROL, *HIERARCHICAL]
    if asked is not None or not is_papers_run:
        return dict.fromkeys(trained, asked or 1)
    return dict.fromkeys(trained if subject == "S1" else ["dnn-tl"], VERDICT_SEEDS)
