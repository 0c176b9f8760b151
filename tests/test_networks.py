from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks import baselines
from tests.support import local_contrast
from vimenc_core import InputError, make_model
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.models import layers
from vimenc_core.models.layers import Core, readout
from vimenc_core.profiles import PROFILES

SMALL = replace(PROFILES["quick"], net_pixels=32, source_epochs=12, readout_epochs=12)


def test_the_core_has_the_papers_sizes():
    core, maps = Core(128), torch.zeros(1, 1, 128, 128)
    assert [tuple((maps := layer(maps)).shape[1:]) for layer in core.children()] == [(128, s, s) for s in (62, 31, 16)]
    assert core(torch.zeros(1, 128, 128)).shape[1] == core.n_features(128) == 32_768


def test_outputs_and_gradients_equal_plain_autograd():
    torch.manual_seed(0)
    core, images = Core(6).double(), torch.randn(5, 32, 32, dtype=torch.float64)
    head = readout(core.n_features(32), 4, 7).double()
    ours, plain = head(core(images)), baselines.readout_forward(head, baselines.core_forward(core, images))
    torch.testing.assert_close(ours, plain)
    parameters = [*core.parameters(), *head.parameters()]
    gradients = [torch.autograd.grad(output.square().sum(), parameters) for output in (ours, plain)]
    torch.testing.assert_close(*gradients)
    assert [name for name, _ in core.gabor.named_parameters()] == ["omega", "theta", "sigma", "phase"]
    assert all(gradient.abs().min() > 0 for gradient in gradients[0][:4])


def test_a_weight_of_several_blocks_equals_plain_autograd(monkeypatch):
    monkeypatch.setattr(layers, "_block_rows", lambda weight: 4)
    torch.manual_seed(0)
    head, inputs = readout(11, 3, None).double(), torch.randn(5, 11, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(ours := head(inputs), plain := baselines.readout_forward(head, inputs))
    gradients = [torch.autograd.grad(output.square().sum(), [inputs, head[0].weight]) for output in (ours, plain)]
    torch.testing.assert_close(*gradients)


def test_decayed_weights_have_no_subnormal_squares():
    (squares,) = layers._squares(torch.logspace(-30, 0, 100)[:, None])
    assert squares.min() >= torch.finfo(torch.float32).tiny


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
