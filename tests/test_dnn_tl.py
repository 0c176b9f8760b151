from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from benchmarks import baselines
from tests.support import small_network
from vimenc_core import make_model
from vimenc_core.correlation import correlate, critical_r
from vimenc_core.features.scaling import apply_scaling
from vimenc_core.models.dnn_tl import glorot
from vimenc_core.profiles import PROFILES
from vimenc_core.solvers.descent import Heads, dynamic_weights


@pytest.mark.parametrize("in_samples", [True, False])
@pytest.mark.parametrize("share", [0, 0.6, 2])
def test_descent_equals_ordinary_training(in_samples, share, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)  # The three networks then make two groups.
    torch.manual_seed(0)
    features, new, responses, first, second = (
        torch.randn(shape, dtype=torch.float64) * scale
        for shape, scale in [((48, 200), 0.07), ((9, 200), 0.07), ((48, 11), 1), ((200, 16), 0.5), ((16, 11), 0.3)]
    )
    ordinary = [baselines.DenseNetwork(first, second, rate=0.1, penalty=0.01) for _ in range(3)]
    inputs, new_inputs = ((x @ features.T if in_samples else x).expand(3, -1, -1) for x in (features, new))
    zeros = first.new_zeros
    heads = Heads(zeros(3, inputs.shape[2], 16), zeros(3, 1, 16), second.repeat(3, 1, 1), zeros(3, 1, 1) + 1)
    for _ in range(4):
        # Each network ignores other voxels, and another number of them.
        mus = torch.rand(3, 11, dtype=torch.float64) * (torch.rand(3, 11) < share / torch.tensor([[1], [2], [3]]))
        batches = list(torch.randperm(48).split(7))
        for (network, mu), rows in product(zip(ordinary, mus, strict=True), batches):
            network.step(features[rows], responses[rows], mu)
        heads.descend((features @ first).expand(3, -1, -1), inputs, responses, mus, batches, in_samples, 0.1, 0.01)
    predicted = heads.predict((new @ first).expand(3, -1, -1), new_inputs)
    torch.testing.assert_close(predicted, torch.stack([network(new) for network in ordinary]))


@pytest.mark.parametrize("dynamic_loss", [True, False])
def test_the_whole_model_equals_ordinary_training(cortex, dynamic_loss):
    images, responses = cortex.train_images, cortex.train_responses[:, cortex.areas == "V2"]
    sizes = replace(PROFILES["quick"], tl_epochs=3)
    model = make_model("dnn-tl", profile=sizes, backbone=small_network(), dynamic_loss=dynamic_loss, device="cpu")
    model.fit(images, responses)

    train, validation = model._split(images)
    features = apply_scaling(model._features(images)[3], model.bases_[3]["scaling"])
    targets = torch.tensor((responses - responses.mean(axis=0)) / responses.std(axis=0))
    network = baselines.DenseNetwork(glorot(features.shape[1], 64, 0, 3), glorot(64, 16, 0, 3, 1))
    rng, mu, history = np.random.default_rng(0), torch.ones(16), []
    for _ in range(3):
        for rows in torch.tensor(train[rng.permutation(len(train))]).split(32):
            network.step(features[rows], targets[rows], mu)
        r = correlate(network(features[validation]).detach().numpy(), responses[validation])
        history.append(r.mean())
        if dynamic_loss:
            mu = torch.tensor(np.clip(r / critical_r(len(validation)), 0, 1))
    np.testing.assert_allclose(model.networks_[0]["history"][:, 3], history, atol=1e-3)


def test_equation_2():
    weights = dynamic_weights(torch.tensor([-0.1, 0, 0.135, 0.27, 0.8]), 0.27)
    assert weights.tolist() == pytest.approx([0, 0, 0.5, 1, 1])


def test_the_papers_split_keeps_repeats_together():
    images = np.random.default_rng(0).integers(0, 256, (1750, 4, 4), dtype=np.uint8)
    model = make_model("gwp")
    assert [len(rows) for rows in model._split(images)] == [1630, 120]
    train, validation = model._split(np.concatenate([images, images]))
    assert not set(train % 1750) & set(validation % 1750)
