"""What a fit takes: its arithmetic, the memory that it cannot do without, and its room in the store."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from vimenc_core.models.table import MODELS
from vimenc_core.profiles import Profile
from vimenc_core.runs.plan import Fit
from vimenc_core.scaled_sizes import sparsity_for

if TYPE_CHECKING:
    from vimenc_core.runs.run import Run

_FLOAT = 4  # Bytes.
_STEP_SECONDS = 0.002  # What Python and torch spend on a training step, however small its arithmetic.

# The speed of each model's arithmetic, as a share of a large matrix product's. They are set by eye from full-size fits
# to the replica of vim-1, on a CPU. They only shape the printed estimate, and never refuse a run.
_EFFICIENCY = {
    "gwp": 0.35,
    "dnn-linear": 0.4,
    "dnn-tl": 0.45,
    "cnn-em": 0.5,
    "gabornet": 0.8,
    "s2v2v": 0.35,
    "s2f2v": 0.4,
}
_OTHER_EFFICIENCY = 0.4


class Work(NamedTuple):
    """A fit, with the size of its data."""

    fit: Fit
    counts: Mapping[str, int]  # Usable voxels per area.
    n_train: int
    n_test: int

    @classmethod
    def of(cls, run: Run, fit: Fit) -> Work:
        """The work of one of a run's fits."""
        return cls(fit, run.data.counts, len(run.data.train_images), len(run.data.test_images))

    @property
    def n_voxels(self) -> int:
        """How many voxels are fitted."""
        return sum(self.counts[area] for area in self.fit.areas or self.counts)

    def seconds(self, sizes: Profile, flops_per_second: float, bfloat16: bool) -> float:
        """A rough time, on a device whose large matrix products run at this rate."""
        model = self.fit.variant.model
        flops, steps = self._network(sizes, bfloat16) if MODELS[model].is_network else self._regression(sizes)
        return flops / flops_per_second / _EFFICIENCY.get(model, _OTHER_EFFICIENCY) + steps * _STEP_SECONDS

    def least_memory(self, sizes: Profile) -> int:
        """Bytes that the device must hold at once. The true peak is higher, so a run that is refused could not work."""
        responses = _FLOAT * self.n_train * self.n_voxels
        is_network = MODELS[self.fit.variant.model].is_network
        return responses + (3 * _FLOAT * self._dense_weights(sizes) if is_network else 0)  # Adam keeps two moments.

    def least_disk(self, sizes: Profile) -> int:
        """Bytes in the store: the predictions, and the weights of a network that others read."""
        keeps_weights = self.fit.keeps_model and MODELS[self.fit.variant.model].is_network
        return _FLOAT * (self.n_test * self.n_voxels + (self._dense_weights(sizes) if keeps_weights else 0))

    def _regression(self, sizes: Profile) -> tuple[float, float]:
        """A product of an n x d and a d x v matrix takes 2 n d v operations, and an eigendecomposition about 9 n³."""
        n, v, model = self.n_train, self.n_voxels, self.fit.variant.model
        # Of AlexNet's eight layers, the five convolutions fill 60% of `max_features` on average.
        n_features, largest = 3 * sizes.max_features + 9000, sizes.max_features
        s = sparsity_for(n, sizes.sparsity)

        def romp(n_columns: float, n_spaces: int) -> float:
            """Two and a half rounds: correlations with every column, then the Gram matrix of a support of up to 2s."""
            return 0 if self.fit.variant.parameters else 2.5 * 2 * n * v * (n_columns + n_spaces * (2 * s) ** 2)

        if model == "gwp":
            return romp(8 * 4**sizes.pyramid_levels / 3, 1), 0
        if model == "dnn-linear":
            return 2 * romp(n_features, 8), 0  # Once to score the layers, and once on all the images.
        if model == "dnn-tl":
            # Eight depths stop after about a quarter of their epochs. The second layer takes three products a step.
            n_areas, epochs = len(self.fit.areas or self.counts), max(5, sizes.tl_epochs / 4)
            return 8 * epochs * 2 * n * sizes.tl_hidden * (n_areas * min(n, largest) + 3 * v), epochs * n / 32 * n_areas
        rank = min(n, largest)
        if model == "cnn-em":
            return n * rank * n_features + 8 * (9 * rank**3 + 2 * n * rank * v), 0
        if model == "fwrf":
            n_windows, rank = sum(side**2 for side in sizes.window_grids), min(n, 1000)
        else:  # RF-kernel fits parts of up to 2,500 images.
            n_windows, rank = sum(min(sizes.window_count, side**2) for side in sizes.window_sides), min(n, 2500)
        return n_windows * n * (9 * rank**2 + 2 * rank * v), 0

    def _network(self, sizes: Profile, bfloat16: bool) -> tuple[float, float]:
        """Training takes three products for each of the forward pass, or two where the inputs need no gradient."""
        channels, side = sizes.net_channels, sizes.net_pixels // 8
        # The three convolutions have 16, 4 and 1 times side² outputs, from kernels of 81, 9 c and 9 c weights.
        core = 2 * channels * side**2 * (16 * 81 + 5 * 9 * channels) / (2 if bfloat16 else 1)
        dense = 2 * self._dense_weights(sizes)
        per_image, epochs = (
            (2 * dense, sizes.readout_epochs) if self.fit.sources else (3 * (core + 2 * dense), sizes.source_epochs)
        )
        return epochs * self.n_train * per_image, epochs * self.n_train / 64

    def _dense_weights(self, sizes: Profile) -> int:
        v, n_inputs = self.n_voxels, sizes.net_channels * (sizes.net_pixels // 8) ** 2
        if self.fit.variant.model == "s2v2v":
            n_inputs = 1  # How many source voxels pass is not known beforehand.
        elif self.fit.sources:
            n_inputs *= len(self.fit.sources)
        elif self.fit.variant.parameters.get("head") != "two-layer":
            return n_inputs * v
        return (n_inputs + v) * min(v, sizes.net_hidden or v)
