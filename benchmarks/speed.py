"""Each path beside its peer or baseline, at vim-1's size: `python -m benchmarks.speed [--device D] [--only NAME]`.

Both sides run in one process on the same inputs, and must agree. A baseline that would take many minutes
is timed on a part of the work, which is the same for every voxel or step, and scaled up.
"""

import argparse
import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import himalaya
import numpy as np
import torch
from himalaya.kernel_ridge import KernelRidgeCV
from torch import Tensor, nn
from torchvision.models import alexnet

from benchmarks import baselines
from benchmarks.measuring import timed
from vimenc_core import RompRegressor, VoxelRidge, simulate
from vimenc_core.analysis.nulls import permuted_correlations
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.devices import device_name, fast_products, get_device
from vimenc_core.features.gabor import gabor_features
from vimenc_core.features.reuse import reusing
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.dnn_tl import DNNTL, glorot
from vimenc_core.models.layers import Core, readout
from vimenc_core.models.training import cubed_correlation_loss
from vimenc_core.solvers.descent import Heads

AREAS = {"V1": 1294, "V2": 2083, "V3": 1790, "V4": 1535, "LO": 928}
N, N_VOXELS, STEPS = 1750, sum(AREAS.values()), 26
RNG = np.random.default_rng(0)
Timing = tuple[float, float, str]  # Ours, the other's, and how well they agree.


def regression(n_features: int, n_voxels: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated features, and responses with a range of noise levels, for 1,870 images."""
    factors = RNG.standard_normal((N + 120, 300), np.float32) / np.arange(1, 301, dtype=np.float32) ** 0.5
    features = factors @ RNG.standard_normal((300, n_features), np.float32)
    features += 2 * RNG.standard_normal(features.shape, np.float32)
    noise = RNG.standard_normal((N + 120, n_voxels)) * RNG.uniform(2, 12, n_voxels)
    return features, (factors @ RNG.standard_normal((300, n_voxels)) + noise).astype(np.float32)


def ridge(device: torch.device) -> Timing:
    """VoxelRidge, 9,216 features | himalaya's `KernelRidgeCV`, faster backend"""
    x, y = regression(9216, N_VOXELS)
    alphas = np.logspace(2, 9, 15)

    def score(model: Any) -> float:
        predicted = torch.as_tensor(model.fit(x[:N], y[:N]).predict(x[N:])).cpu().numpy()
        return correlate(predicted, y[N:]).mean()

    ours, r = timed(lambda: score(VoxelRidge(alphas, str(device))), 2)
    peers = []
    for backend in ("torch_cuda",) if device.type == "cuda" else ("numpy", "torch"):
        himalaya.backend.set_backend(backend)
        peers.append(timed(lambda: score(KernelRidgeCV(alphas, fit_intercept=True, warn=False))))
    theirs, peer_r = min(peers)
    assert abs(r - peer_r) < 0.005
    return ours, theirs, f"mean test r {r:.4f} and {peer_r:.4f}"


def romp(device: torch.device) -> Timing:
    """RompRegressor, 43,264 features | a NumPy loop, timed on 200 voxels"""
    x, y = (values[:N] for values in regression(43_264, N_VOXELS))
    ours, _ = timed(lambda: RompRegressor(100, device=str(device)).fit(x, y))
    setup, _ = timed(lambda: baselines.romp(x, y[:, :0], 100), 3)
    theirs, expected = timed(lambda: baselines.romp(x, y[:, :200], 100))
    found = RompRegressor(100, device=str(device)).fit(x, y[:, :200]).coef_
    same = np.sum(((found != 0) == (expected != 0)).all(axis=1))
    assert same >= 195  # float32 can break a near tie either way.
    return ours, setup + (theirs - setup) * N_VOXELS / 200, f"{same} of 200 supports identical"


def dnn_tl(device: torch.device) -> Timing:
    """DNN-TL, 80 networks, to the end | eager PyTorch, timed on 3 steps per depth"""
    # How many voxels Eq. 2 leaves out, and when training stops, depend on the responses. So these are realistic.
    data = simulate(counts=AREAS, images=dead_leaves(N + 120))
    model = partial(DNNTL, backbone=alexnet(), device=str(device))
    with reusing():
        layers = model()._features(data.train_images)  # Both sides start from these.
        arrays = data.train_images, data.train_responses, data.areas
        ours, models = timed(lambda: [model(dynamic_loss=loss).fit(*arrays) for loss in (True, False)])
    epochs = sum(len(network["history"]) for fitted in models for network in fitted.networks_)

    step, error = 0.0, 0.0
    targets = torch.randn(32, N_VOXELS // 5, device=device)
    for layer in layers:
        x = apply_scaling(layer[:32], fit_scaling(layer[:128])).to(device)
        w1, w2, mu = glorot(x.shape[1], 1024, 0).to(device), glorot(1024, N_VOXELS // 5, 1).to(device), targets[0] ** 0
        network = baselines.DenseNetwork(w1, w2)
        step += timed(partial(network.step, x, targets, mu), 3)[0]
        heads = Heads(x.new_zeros(1, 32, 1024), x.new_zeros(1, 1, 1024), w2[None], x.new_ones(1, 1, 1))
        inputs = (x @ w1)[None], (x @ x.T)[None]
        heads.descend(*inputs, targets, mu[None], [torch.arange(32, device=device)] * 3, True, 0.1, 0.003)
        expected = network(x).detach()
        error = max(error, float((heads.predict(*inputs)[0] - expected).norm() / expected.norm()))
    assert error < 1e-2
    return ours, step * 51 * epochs, f"predictions within {error:.0e}"


def _adam_steps(network: nn.Module, forward: Callable[[], Tensor], targets: Tensor, fused: bool) -> tuple[float, float]:
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=1e-6, fused=fused or None)

    def step() -> float:
        (loss := cubed_correlation_loss(forward(), targets)).backward()
        optimiser.step()
        optimiser.zero_grad()
        return loss.item()

    return timed(step, STEPS)


def _networks(device: torch.device, frozen: bool) -> Timing:
    n_voxels = AREAS["V4" if frozen else "V2"]
    images, targets = torch.randn(64, 128, 128, device=device), torch.randn(64, n_voxels, device=device)
    fast = nn.Sequential(Core(128).requires_grad_(not frozen), readout(32_768, n_voxels, n_voxels if frozen else None))
    plain = copy.deepcopy(fast.to(device))
    with fast_products(device):  # As `fit` does.
        once, features = timed(lambda: fast[0](images).detach(), 2)
        ours, loss = _adam_steps(fast, lambda: fast[1](features) if frozen else fast(images), targets, fused=True)
    theirs, expected = _adam_steps(
        plain, lambda: baselines.readout_forward(plain[1], baselines.core_forward(plain[0], images)), targets, False
    )
    assert abs(loss - expected) < 0.02 * abs(expected) + 1e-5
    epochs = 40 if frozen else 1
    return STEPS * (epochs * ours + frozen * once), STEPS * epochs * theirs, f"loss {loss:.5f} and {expected:.5f}"


def gabornet(device: torch.device) -> Timing:
    """GaborNet-VE, one epoch for V2 | eager float32 PyTorch"""
    return _networks(device, frozen=False)


def s2f2v(device: torch.device) -> Timing:
    """S2F2V readout for V4, 40 epochs, from one | eager, running the frozen core each step"""
    return _networks(device, frozen=True)


def pyramid(device: torch.device) -> Timing:
    """Gabor pyramid, 1,870 images | a dense matrix of wavelets, built beforehand"""
    images, matrix = dead_leaves(N + 120), baselines.wavelet_matrix(6).to(device)
    ours, found = timed(lambda: gabor_features(images, 6, device), 3)
    theirs, expected = timed(lambda: baselines.gabor_energy(torch.tensor(images, device=device) / 255, matrix))
    error = float((found[:, :-1] - expected).abs().max() / expected.max())
    assert error < 1e-3
    return ours, theirs, f"within {error:.0e}"


def permutations(device: torch.device) -> Timing:
    """1,000 permutations of 7,630 voxels | `scipy.stats.permutation_test`, vectorised"""
    x, y = RNG.standard_normal((2, 120, N_VOXELS), np.float32)
    ours, null = timed(lambda: permuted_correlations(x, y), 3)
    theirs, expected = timed(lambda: baselines.permutation_null(x, y, 1000))
    found, expected = (np.quantile(values, 0.999) for values in (null, expected))
    assert abs(found - expected) < 0.002
    return ours, theirs, f"thresholds {found:.4f} and {expected:.4f}"


if __name__ == "__main__":
    paths = {path.__name__: path for path in (ridge, romp, dnn_tl, gabornet, s2f2v, pyramid, permutations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--only", nargs="+", choices=paths, default=paths)
    arguments = parser.parse_args()
    chosen = get_device(arguments.device)
    torch.manual_seed(0)
    print(f"{device_name(chosen)}, {torch.get_num_threads()} threads, torch {torch.__version__}\n")
    print("| Path | Against | Ours (s) | Theirs (s) | Ratio | Agreement |\n|---|---|--:|--:|--:|---|")
    for name in arguments.only:
        mine, other, agreement = paths[name](chosen)
        print(f"| {paths[name].__doc__} | {mine:,.2f} | {other:,.1f} | {other / mine:.1f} | {agreement} |", flush=True)
