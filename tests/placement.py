"""Fits, stores and reloads every model on the pretend GPU, which needs a process of its own."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.pretend_gpu import DEVICE, pretend_gpu
from vimenc_core import PROFILES, RompRegressor, Run, VoxelRidge, load_model
from vimenc_core.models.table import MODELS

study, backbone, path = sys.argv[1:]
sizes = replace(PROFILES["quick"], net_pixels=32, backbone_pixels=32, window_grids=(1, 2))
run = Run(study, backbone=backbone, device="cpu", profile=sizes)
data = run.data
x, y = data.train_images[:, ::8, ::8].reshape(-1, 16) / 255, data.train_responses[:, data.usable]

with pretend_gpu():
    there = torch.ones(2, device=DEVICE)
    for mistake in (lambda: there + torch.ones(2), lambda: torch.ones(2)[there.bool()], there.numpy):
        with pytest.raises((RuntimeError, TypeError)):
            mistake()

for name in MODELS:
    which = {"target": "V4"} if name in ("gabornet", "s2v2v", "s2f2v") else {}
    with pretend_gpu() as card:
        run.model(name, **which).save(path)
        predicted = load_model(path).predict(data.test_images)
    assert card.peak > 0 and np.isfinite(predicted).any(), name
    np.testing.assert_allclose(load_model(path, "cpu").predict(data.test_images), predicted, atol=1e-3, err_msg=name)

for estimator in (RompRegressor(3), VoxelRidge()):
    with pretend_gpu():
        predicted = estimator.fit(x, y).predict(x)
    np.testing.assert_allclose(estimator.fit(x, y).predict(x), predicted, atol=1e-6)
