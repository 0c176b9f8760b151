from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import baselines
from tests.support import local_contrast
from vimenc_core import InputError, make_model
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.models.gabornet import GaborNet
from vimenc_core.models.layers import Core, Dense, Network, Readout
from vimenc_core.models.trainer import Trainer
from vimenc_core.profiles import PROFILES
from vimenc_core.replay import Replay
from vimenc_core.runs.fitting import Portion
from vimenc_core.runs.fitting_networks import EpochSelector, fit_network

SMALL = replace(PROFILES["quick"], net_pixels=32, source_epochs=12, readout_epochs=12)


def test_the_core_has_the_papers_sizes():
    core, maps = Core(128), torch.zeros(1, 1, 128, 128)
    assert [tuple((maps := layer(maps)).shape[1:]) for layer in core.children()] == [(128, s, s) for s in (62, 31, 16)]
    assert core(torch.zeros(1, 128, 128)).shape[1] == core.n_features(128) == 32_768


@pytest.mark.parametrize("squared", ["first", "second", "both", "neither", None])
def test_training_block_by_block_equals_plain_autograd_and_adam(squared, monkeypatch):
    monkeypatch.setattr(Dense, "block_rows", 40)
    torch.manual_seed(0)
    head = Readout(96, 4, 7, squared) if squared else Readout(96, 4, None)
    ours, images, targets = Network(Core(6), head).double(), torch.randn(9, 32, 32).double(), torch.randn(9, 4).double()
    trainer = Trainer(ours, images, rate=0.01, weight_decay=1e-3, noise=0, bfloat16=False, seed=0)
    plain = deepcopy(ours)
    adam = torch.optim.Adam(plain.parameters(), 0.01, weight_decay=1e-3)
    for _ in range(3):
        adam.zero_grad()
        plain.readout.scale.observe(features := baselines.core_forward(plain.core, images), 0.25)
        expected = -baselines.correlations(baselines.readout_forward(plain.readout, features), targets).pow(3).mean()
        expected.backward()
        adam.step()
        torch.testing.assert_close(trainer.step(images, targets), expected.detach())
    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    assert [name for name, _ in plain.core.gabor.named_parameters()] == ["omega", "theta", "sigma", "phase"]
    assert all(parameter.grad.abs().min() > 0 for parameter in plain.core.gabor.parameters())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("bfloat16", [False, True])
def test_recorded_steps_train_as_ordinary_ones_do(bfloat16, monkeypatch):
    torch.manual_seed(0)
    images, targets = torch.randn(40, 32, 32, device="cuda"), torch.randn(40, 4, device="cuda")
    network = Network(Core(8), Readout(128, 4, 16)).cuda()

    def train():
        trainer = Trainer(deepcopy(network), images, rate=0.01, weight_decay=1e-3, noise=0.1, bfloat16=bfloat16, seed=0)
        batches = list(zip(images.split(16), targets.split(16), strict=True))  # The last one is shorter.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            return [trainer.step(*batch) for batch in batches * 4], trainer.network.state_dict()

    recorded = train()
    monkeypatch.setattr(Replay, "__call__", lambda self, step, *arguments: step(*arguments))
    torch.testing.assert_close(recorded, train())


def test_decayed_weights_have_no_subnormal_squares():
    assert Dense(1, 1, True, 0.1).matrix(torch.logspace(-30, 0, 100)[:, None]).min() >= torch.finfo(torch.float32).tiny


@pytest.fixture(scope="module")
def ventral_stream():
    """V4's voxels are rectified sums of V1's signals."""
    rng = np.random.default_rng(0)
    images = dead_leaves(620, 32)
    v1 = np.stack([local_contrast(images, *rng.uniform(0.25, 0.75, 2)) for _ in range(30)], axis=1)
    v4 = (v1 @ (rng.uniform(size=(30, 20)) ** 8)).clip(0)
    responses = np.hstack([v1, v4 / v4.std(axis=0)]) + 0.5 * rng.standard_normal((620, 50))
    return images, responses, np.repeat(["V1", "V4"], [30, 20])


@pytest.mark.parametrize("name", ["s2v2v", "s2f2v"])
@pytest.mark.parametrize("shuffled", [False, True])
def test_v4_is_predicted_from_v1_unless_it_is_shuffled(ventral_stream, name, shuffled):
    images, responses, areas = ventral_stream
    if shuffled:
        responses = np.hstack([responses[:, :30], np.random.default_rng(1).permutation(responses[:, 30:])])
    model = make_model(name, profile=SMALL, source="V1", target="V4").fit(images[:500], responses[:500], areas)
    r = correlate(model.predict(images[500:]), responses[500:])
    assert np.isnan(r[:30]).all()
    assert abs(r[30:].mean()) < 0.15 if shuffled else r[30:].mean() > 0.5


def test_the_two_layer_control_tells_voxels_apart(ventral_stream):
    """A head that only followed overall contrast would score well, but alike on every voxel's responses."""
    images, responses = ventral_stream[0], ventral_stream[1][:, :30]
    model = make_model("gabornet", profile=replace(SMALL, source_epochs=30), head="two-layer")
    predicted = model.fit(images[:500], responses[:500]).predict(images[500:])
    assert (
        correlate(predicted, responses[500:]).mean()
        > correlate(np.roll(predicted, 1, axis=1), responses[500:]).mean() + 0.05
    )


@pytest.mark.parametrize(
    ("name", "own"), [("s2f2v", {"target": "V4"}), ("s2v2v", {"target": "V4"}), ("gabornet", {"head": "two-layer"})]
)
def test_every_two_layer_head_is_non_linear_in_fact(ventral_stream, name, own):
    images = ventral_stream[0]
    model = make_model(name, profile=SMALL, **own).fit(*ventral_stream)
    network = model.network()
    hidden = (
        network.readout.first(network.readout.scale(network.features(model._inputs(images)))) + network.readout.bias
    )
    switches = (hidden > 0).any(0) & (hidden < 0).any(0)
    assert switches.float().mean() > 0.2 and model.details()["switching"] > 0.1


def test_the_control_predicts_with_the_mean_of_its_final_features(ventral_stream):
    images, responses = ventral_stream[0][:190], ventral_stream[1][:190, :30]
    sizes = replace(SMALL, source_epochs=2)
    model = make_model("gabornet", profile=sizes, head="two-layer", hold_out=False, bfloat16=False)
    expected = model.fit(images, responses).core_features(images).mean(0)
    torch.testing.assert_close(model.network().readout.scale.mean, expected)


def test_raw_features_under_squared_weights_leave_the_head_linear(ventral_stream):
    model = make_model("s2f2v", profile=replace(SMALL, net_rate=0.001), target="V4", squared="both", input_scale="raw")
    assert model.fit(*ventral_stream).details()["switching"] == 0


def test_the_papers_protocol_trains_on_every_image_and_keeps_the_best_top_300(ventral_stream, monkeypatch):
    images, responses = ventral_stream[0], ventral_stream[1][:, :30].copy()
    responses[:, 10:] = np.random.default_rng(0).standard_normal((620, 20))
    data = Portion(images[:500], responses[:500], np.full(30, "V1"), np.arange(30), images[500:], responses[500:])
    seen, epochs, step, watch = [], [], Trainer.step, EpochSelector.__call__
    monkeypatch.setattr(Trainer, "step", lambda self, x, y: (seen.append(len(x)), step(self, x, y)))
    monkeypatch.setattr(EpochSelector, "__call__", lambda self, p, model: (epochs.append(p), watch(self, p, model)))
    stored = fit_network(
        make_model("gabornet", profile=replace(SMALL, source_epochs=25)), data, "test-selected", [], True
    )

    r = correlate(np.stack(epochs), responses[500:])
    best = np.sort(r)[:, -10:].mean(axis=1).argmax()
    assert sum(seen) == 25 * 500 and best != r.mean(axis=1).argmax() and stored["test-selected"]["epoch"] == best
    np.testing.assert_array_equal(stored["test-selected"]["predictions"], epochs[best])
    np.testing.assert_allclose(GaborNet.from_state(stored["model"]).predict(images[500:]), epochs[best], atol=1e-5)


def test_several_sources_are_joined(cortex):
    model = make_model("s2f2v", profile=replace(SMALL, source_epochs=1), source=["V1", "V2"], target="V4")
    model.fit(cortex.train_images, cortex.train_responses, cortex.areas)
    assert model.details()["dense"][0][0] == 2 * 12 * 4 * 4


def test_a_source_with_no_significant_voxel_says_so(cortex):
    noise = np.random.default_rng(0).standard_normal((160, 4))
    with pytest.raises(InputError, match="No voxel of low is predicted above the threshold"):
        make_model("s2v2v", profile=SMALL, source="low").fit(cortex.train_images, noise, ["low", "low", "high", "high"])


def test_an_unknown_area_is_named(cortex):
    with pytest.raises(InputError, match=r"source area 'MT'.*V1, V2"):
        make_model("s2f2v", source="MT").fit(cortex.train_images, cortex.train_responses, cortex.areas)
