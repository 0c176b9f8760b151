"""Real recordings, which are not ours to ship. `VIMENC_RECORDINGS` names the folder that holds them."""

import os
from pathlib import Path

import pytest

from vimenc_core import load_dataset, make_model
from vimenc_core.correlation import correlate

pytestmark = pytest.mark.skipif("VIMENC_RECORDINGS" not in os.environ, reason="VIMENC_RECORDINGS is not set")


@pytest.mark.parametrize(("name", "shape"), [("vim1-sample", (660, 20)), ("macaque-v4", (1080, 89))])
def test_gwp_predicts_real_responses(name, shape):
    data = load_dataset(Path(os.environ["VIMENC_RECORDINGS"]) / name)
    assert data.train_responses.shape == shape
    model = make_model("gwp", profile="quick").fit(data.train_images, data.train_responses)
    assert correlate(model.predict(data.test_images), data.test_responses).mean() > 0.2


def test_a_pretrained_network_beats_wavelets_in_macaque_v4():
    data = load_dataset(Path(os.environ["VIMENC_RECORDINGS"]) / "macaque-v4")
    models = make_model("gwp", profile="quick"), make_model("dnn-tl", profile="quick", backbone="resnet18")
    fitted = (model.fit(data.train_images[:400], data.train_responses[:400]) for model in models)
    gwp, dnn_tl = (correlate(model.predict(data.test_images), data.test_responses).mean() for model in fitted)
    assert dnn_tl > gwp + 0.1
