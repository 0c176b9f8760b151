"""Each path beside its peer or baseline, at vim-1's size: `python -m benchmarks.speed [--device D] [--only NAME]`.

Both sides run in one process on the same inputs, and must agree. A baseline that would take many minutes
is timed on a part of the work, which is the same for every voxel or step, and scaled up.
"""

import argparse
import copy
from collections.abc import Iterable, Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch
from torchvision.models import alexnet

from benchmarks import baselines
from benchmarks.measuring import timed
from vimenc_core import PROFILES, Profile, RompRegressor, VoxelRidge, simulate
from vimenc_core.analysis.nulls import permuted_correlations
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.devices import device_name, fast_products, get_device, has_bfloat16
from vimenc_core.features.gabor import gabor_features
from vimenc_core.features.reuse import reusing
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.dnn_tl import DNNTL, glorot
from vimenc_core.models.layers import Core, Network, Readout
from vimenc_core.models.trainer import Trainer, cubed_correlation_loss
from vimenc_core.solvers.descent import Heads

RNG = np.random.default_rng(0)
Timing = tuple[float, float, str]  # Ours, the other's, and how well they agree.


class Size(NamedTuple):
    """vim-1's sizes by default. The tests rehearse the benchmarks at others."""

    n_train: int = 1750
    areas: Mapping[str, int] = MappingProxyType({"V1": 1294, "V2": 2083, "V3": 1790, "V4": 1535, "LO": 928})
    profile: Profile = PROFILES["paper"]
    shrink: int = 1  # Divides the numbers of features.

    @property
    def n_voxels(self) -> int:
        return sum(self.areas.values())

    @property
    def steps(self) -> int:
        """Batches of 64 in an epoch."""
        return max(2, self.n_train // 64 - 1)


def repeats(device: torch.device) -> int:
    """For work that takes a CPU long. A GPU loads its kernels in the first try, so it gets more."""
    return 1 if device.type == "cpu" else 3


def regression(n_features: int, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Correlated features, and responses with a range of noise levels, for the training images and 120 more."""
    n, n_voxels = size.n_train + 120, size.n_voxels
    factors = RNG.standard_normal((n, 300), np.float32) / np.arange(1, 301, dtype=np.float32) ** 0.5
    features = factors @ RNG.standard_normal((300, n_features // size.shrink), np.float32)
    features += 2 * RNG.standard_normal(features.shape, np.float32)
    noise = RNG.standard_normal((n, n_voxels)) * RNG.uniform(2, 12, n_voxels)
    return features, (factors @ RNG.standard_normal((300, n_voxels)) + noise).astype(np.float32)


def ridge(device: torch.device, size: Size) -> Timing:
    """VoxelRidge, 9,216 features | himalaya's `KernelRidgeCV`, faster backend"""
    import himalaya  # `benchmarks.gpu` runs without it.
    from himalaya.kernel_ridge import KernelRidgeCV

    (x, y), n = regression(9216, size), size.n_train
    alphas = np.logspace(2, 9, 15)

    def score(model: Any) -> float:
        predicted = torch.as_tensor(model.fit(x[:n], y[:n]).predict(x[n:])).cpu().numpy()
        return correlate(predicted, y[n:]).mean()

    ours, r = timed(lambda: score(VoxelRidge(alphas, str(device))), 2)
    peers = []
    for backend in ("torch_cuda",) if device.type == "cuda" else ("numpy", "torch"):
        himalaya.backend.set_backend(backend)
        peers.append(timed(lambda: score(KernelRidgeCV(alphas, fit_intercept=True, warn=False)), repeats(device)))
    himalaya.backend.set_backend("numpy")
    theirs, peer_r = min(peers)
    assert abs(r - peer_r) < 0.005 * size.shrink**0.5
    return ours, theirs, f"mean test r {r:.4f} and {peer_r:.4f}"


def romp(device: torch.device, size: Size) -> Timing:
    """RompRegressor, 43,264 features | a NumPy loop, timed on 200 voxels"""
    x, y = (values[: size.n_train] for values in regression(43_264, size))
    sparsity, some = size.profile.sparsity, y[:, :200]
    ours, _ = timed(lambda: RompRegressor(sparsity, device=str(device)).fit(x, y), repeats(device))
    setup, _ = timed(lambda: baselines.romp(x, y[:, :0], sparsity), 3)
    theirs, expected = timed(lambda: baselines.romp(x, some, sparsity))
    found = RompRegressor(sparsity, device=str(device)).fit(x, some).coef_
    same = np.sum(((found != 0) == (expected != 0)).all(axis=1))
    assert same >= 0.975 * len(found)  # float32 can break a near tie either way.
    return ours, setup + (theirs - setup) * size.n_voxels / len(found), f"{same} of {len(found)} supports identical"


def dnn_tl(device: torch.device, size: Size) -> Timing:
    """DNN-TL, 80 networks, to the end | eager PyTorch, timed on 3 steps per depth"""
    # How many voxels Eq. 2 leaves out, and when training stops, depend on the responses. So these are realistic.
    data = simulate(counts=size.areas, images=dead_leaves(size.n_train + 120))
    model = partial(DNNTL, backbone=alexnet(), profile=size.profile, device=str(device))
    with reusing():
        layers = model()._features(data.train_images)  # Both sides start from these.
        arrays = data.train_images, data.train_responses, data.areas
        ours, models = timed(lambda: [model(dynamic_loss=loss).fit(*arrays) for loss in (True, False)])
    epochs = sum(len(network["history"]) for fitted in models for network in fitted.networks_)

    step, error = 0.0, 0.0
    targets = torch.randn(32, size.n_voxels // 5, device=device)
    for layer in layers:
        x = apply_scaling(layer[:32], fit_scaling(layer[:128])).to(device)
        w1, w2, mu = (
            glorot(x.shape[1], 1024, 0).to(device),
            glorot(1024, size.n_voxels // 5, 1).to(device),
            targets[0] ** 0,
        )
        network = baselines.DenseNetwork(w1, w2)
        step += timed(partial(network.step, x, targets, mu), 3)[0]
        heads = Heads(x.new_zeros(1, 32, 1024), x.new_zeros(1, 1, 1024), w2[None], x.new_ones(1, 1, 1))
        inputs = (x @ w1)[None], (x @ x.T)[None]
        heads.descend(*inputs, targets, mu[None], [torch.arange(32, device=device)] * 3, True, 0.1, 0.003)
        expected = network(x).detach()
        error = max(error, float((heads.predict(*inputs)[0] - expected).norm() / expected.norm()))
    assert error < 1e-2
    return ours, step * 51 * epochs, f"predictions within {error:.0e}"


def _networks(device: torch.device, frozen: bool, size: Size) -> Timing:
    """Both sides take the same steps on one batch. Ours is set up as `fit` sets it up."""
    n_voxels, core = size.areas["V4" if frozen else "V2"], Core(size.profile.net_channels).to(device)
    images, targets = (
        torch.randn(64, *[size.profile.net_pixels] * 2, device=device),
        torch.randn(64, n_voxels, device=device),
    )
    head = Readout(core.n_features(images.shape[1]), n_voxels, n_voxels if frozen else None).to(device)
    with fast_products(device):
        once, inputs = timed(lambda: core(images).detach() if frozen else images, 2)
        trainer = Trainer(Network(None if frozen else core, head), inputs, 1e-3, 1e-6, 0, has_bfloat16(device), 0)
        plain = copy.deepcopy(Network(core.requires_grad_(not frozen), head))
        ours, loss = timed(lambda: trainer.step(inputs, targets).item(), size.steps)
    optimiser = torch.optim.Adam(plain.parameters(), weight_decay=1e-6)

    def step() -> float:
        predicted = baselines.readout_forward(plain.readout, baselines.core_forward(plain.core, images))
        (loss := cubed_correlation_loss(predicted, targets)).backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    theirs, expected = timed(step, size.steps)
    assert abs(loss - expected) < 0.02 * abs(expected) + 1e-3
    steps = size.steps * (40 if frozen else 1)
    return steps * ours + size.steps * once, steps * theirs, f"loss {loss:.4f} and {expected:.4f}"


def gabornet(device: torch.device, size: Size) -> Timing:
    """GaborNet-VE, one epoch for V2 | eager float32 PyTorch"""
    return _networks(device, False, size)


def s2f2v(device: torch.device, size: Size) -> Timing:
    """S2F2V readout for V4, 40 epochs, from one | eager, running the frozen core each step"""
    return _networks(device, True, size)


def pyramid(device: torch.device, size: Size) -> Timing:
    """Gabor pyramid, 1,870 images | a dense matrix of wavelets, built beforehand"""
    levels = size.profile.pyramid_levels
    images, matrix = dead_leaves(size.n_train + 120, 2 ** (levels + 1)), baselines.wavelet_matrix(levels).to(device)
    ours, found = timed(lambda: gabor_features(images, levels, device), 3)
    theirs, expected = timed(
        lambda: baselines.gabor_energy(torch.tensor(images, device=device) / 255, matrix), repeats(device)
    )
    error = float((found[:, :-1] - expected).abs().max() / expected.max())
    assert error < 1e-3
    return ours, theirs, f"within {error:.0e}"


def permutations(device: torch.device, size: Size) -> Timing:
    """1,000 permutations of 7,630 voxels | `scipy.stats.permutation_test`, vectorised"""
    x, y = RNG.standard_normal((2, 120, size.n_voxels), np.float32)
    ours, null = timed(lambda: permuted_correlations(x, y), 3)
    theirs, expected = timed(lambda: baselines.permutation_null(x, y, 1000))
    found, expected = (np.quantile(values, 0.999) for values in (null, expected))
    assert abs(found - expected) < 0.2 / size.n_voxels**0.5
    return ours, theirs, f"thresholds {found:.4f} and {expected:.4f}"


PATHS = {path.__name__: path for path in (ridge, romp, dnn_tl, gabornet, s2f2v, pyramid, permutations)}


def print_table(device: torch.device, names: Iterable[str], size: Size) -> None:
    torch.manual_seed(0)
    print(f"{device_name(device)}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| Path | Against | Ours (s) | Theirs (s) | Ratio | Agreement |\n|---|---|--:|--:|--:|---|")
    for name in names:
        mine, other, agreement = PATHS[name](device, size)
        print(f"| {PATHS[name].__doc__} | {mine:.4g} | {other:.4g} | {other / mine:.1f} | {agreement} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--only", nargs="+", choices=PATHS, default=PATHS)
    arguments = parser.parse_args()
    print_table(get_device(arguments.device), arguments.only, Size())
