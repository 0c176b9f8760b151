from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.model_selection import KFold, cross_val_predict

from tests.support import command, local_contrast, small_network
from vimenc_core import InputError, archive, cli, load_model, make_model
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves
from vimenc_core.devices import get_device
from vimenc_core.features.wavelets import wavelet_table
from vimenc_core.models.table import MODELS
from vimenc_core.profiles import PROFILES

SMALL = replace(PROFILES["quick"], net_pixels=32, backbone_pixels=64, pyramid_levels=4)
FIELDS = np.array([(0.25, 0.25), (0.75, 0.3), (0.3, 0.7), (0.7, 0.75)])
GPUS = [
    name
    for name, present in [("cuda", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available())]
    if present
]


@pytest.fixture(scope="module")
def planted():
    """Images of 24 x 40 pixels; four voxels with known fields, in units far from z-scores; two bad voxels."""
    images = dead_leaves(420, 64)[:, 20:44, 12:52]
    signal = np.stack([local_contrast(images, x, y) for x, y in FIELDS], axis=1)
    responses = 100 + 20 * (signal + 0.2 * np.random.default_rng(0).standard_normal(signal.shape))
    responses = np.hstack([responses, np.ones((420, 1)), responses[:, :1]])
    responses[3, 5] = np.nan
    return images, responses


def build(name, backbone, **options):
    return make_model(name, profile=SMALL, **({"backbone": backbone} if MODELS[name].has_backbone else {}), **options)


@pytest.mark.parametrize("device", ["cpu", *GPUS])
@pytest.mark.parametrize("name", MODELS)
def test_fits_predicts_and_survives_saving(name, device, planted, backbone, tmp_path):
    images, responses = planted
    model = build(name, backbone, device=device).fit(images[:350], responses[:350])
    predicted = model.predict(images[350:])
    assert correlate(predicted, responses[350:])[:4].mean() > 0.4
    assert np.abs(predicted[:, :4] - responses[350:, :4]).mean() < 17  # The mean alone would be off by more.
    assert np.isnan(predicted[:, 4:]).all()
    model.save(tmp_path / "model")
    reloaded = load_model(tmp_path / "model", device="cpu").predict(images[350:])
    np.testing.assert_allclose(reloaded, predicted, rtol=1e-5 if device == "cpu" else 1e-2)


@pytest.mark.parametrize("name", ["dnn-tl", "gabornet"])
def test_the_seed_alone_decides_the_result(name, planted, backbone):
    images, responses = planted
    state = torch.get_rng_state()
    first, again, other = (
        build(name, backbone, random_state=seed, device="cpu").fit(images[:99], responses[:99]).predict(images[:5])
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first[:, :4], other[:, :4])
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(("name", "tolerance"), [("fwrf", 0.2), ("rf-kernel", 0.05)])  # fwRF's windows are 0.2 apart.
def test_planted_fields_are_recovered_in_the_right_place(name, tolerance, planted, backbone):
    details = build(name, backbone).fit(*planted).details()
    np.testing.assert_allclose(np.stack([details["x"], details["y"]], axis=1)[:4], FIELDS, atol=tolerance)


def test_rf_kernel_in_parts_and_with_repeats_still_predicts(planted, backbone, monkeypatch):
    monkeypatch.setattr("vimenc_core.models.rf_kernel.SHARD", 100)
    images, responses = planted
    twice = np.tile(np.arange(200), 2)
    model = build("rf-kernel", backbone).fit(images[twice], responses[twice])
    assert [shard["fit"]["duals"].shape[-1] for shard in model.shards_] == [100, 100]
    assert correlate(model.predict(images[350:]), responses[350:])[:4].min() > 0.6


def test_gwp_picks_wavelets_in_the_planted_fields(planted):
    details, table = build("gwp", None).fit(*planted).details(), wavelet_table(4)
    weights = details["weights"].numpy().clip(0) ** 2
    centres = [np.average(table[axis][details["support"]], axis=1, weights=weights) for axis in "xy"]
    np.testing.assert_allclose(np.transpose(centres), FIELDS, atol=0.12)


def test_a_users_own_module_is_needed_again_to_load(planted, tmp_path):
    images, responses = planted
    model = build("cnn-em", small_network()).fit(images[:99], responses[:99])
    model.save(tmp_path / "own")
    np.testing.assert_allclose(
        load_model(tmp_path / "own", backbone=small_network()).predict(images), model.predict(images), rtol=1e-5
    )
    with pytest.raises(InputError, match="backbone=module"):
        load_model(tmp_path / "own")
    with pytest.raises(InputError, match="not those this model was fitted on"):
        load_model(tmp_path / "own", backbone=small_network(seed=1)).predict(images)


def test_vimenc_predict_matches_python(planted, tmp_path):
    images, responses = planted
    model = build("gwp", None).fit(images, responses)
    model.save(tmp_path / "model")
    np.save(tmp_path / "new.npy", images[:3])
    rows = command("vimenc", "predict", tmp_path / "model", tmp_path / "new.npy").stdout.splitlines()
    np.testing.assert_allclose(np.genfromtxt(rows[1:], delimiter=",")[:, 1:], model.predict(images[:3]), rtol=1e-4)


def test_predict_takes_mixed_sizes_and_writes_an_array_or_named_columns(planted, tmp_path):
    images, responses = planted
    model = build("gwp", None).fit(images, pd.DataFrame(responses, columns=list("abcdef")))
    model.save(tmp_path / "model")
    (tmp_path / "new").mkdir()
    pictures = [images[0], images[1].repeat(2, 0).repeat(2, 1), images[2]]
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / "new" / f"{number}.png")
    expected = np.concatenate([model.predict(picture[None]) for picture in pictures])
    for name in ("out.npy", "out.csv"):
        assert command("vimenc", "predict", "model", "new", "--out", name, cwd=tmp_path).returncode == 0
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, rtol=1e-4)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")[list("abcdef")], expected, rtol=1e-4)


def test_an_interrupted_prediction_leaves_no_file(tmp_path, monkeypatch):
    def half(path, content):
        path.write_text("image,")
        raise OSError("No space left on device")

    monkeypatch.setattr("vimenc_core.publish.exports.predictions_file", lambda *_: b"")
    monkeypatch.setattr("pathlib.Path.write_bytes", half)
    with pytest.raises(OSError, match="No space"):
        cli.predict(tmp_path, tmp_path, tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_images_of_another_shape_are_refused(planted):
    model = build("gwp", None).fit(*planted)
    with pytest.raises(InputError, match="40 x 40 pixels, but the model was fitted on 40 x 24"):
        model.predict(np.zeros((2, 40, 40), np.uint8))
    with pytest.raises(InputError, match="one image"):
        model.predict(np.zeros((24, 40, 3), np.uint8))
    assert model.predict(np.zeros((2, 100, 167, 3), np.uint8)).shape == (2, 6)


@pytest.mark.parametrize("name", ["gwp", "dnn-tl", "s2f2v"])
def test_a_refit_that_is_interrupted_leaves_the_model_as_it_was(name, planted, backbone, monkeypatch):
    images, responses = (part[:60] for part in planted)
    model, unfitted = build(name, backbone).fit(images, responses), build(name, backbone)
    before, fit = model.predict(images), type(model)._fit

    def interrupted(*arguments, **keywords):
        fit(*arguments, **keywords)
        raise KeyboardInterrupt

    monkeypatch.setattr(type(model), "_fit", interrupted)
    for one in (model, unfitted):
        with pytest.raises(KeyboardInterrupt):
            one.fit(images, -1000 * responses[::-1])
    np.testing.assert_array_equal(model.predict(images), before)
    with pytest.raises(InputError, match="not fitted"):
        unfitted.predict(images)


def test_saving_replaces_only_a_model_and_understands_the_tilde(planted, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    model = build("gwp", None).fit(*planted)
    for _ in range(2):
        model.save("~/model")
    assert [path.name for path in tmp_path.iterdir()] == ["model"] and load_model("~/model").name == "gwp"
    (tmp_path / "notes.csv").write_text("mine")
    with pytest.raises(InputError, match="not a vimenc model"):
        model.save("notes.csv")
    assert (tmp_path / "notes.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["gwp", "cnn-em", "gabornet"])
def test_scikit_learn_cross_validates_a_model(name, planted, backbone):
    images, responses = planted[0][:80], planted[1][:80, :4]
    predicted = cross_val_predict(build(name, backbone), images, responses, cv=KFold(2))
    expected = build(name, backbone).fit(images[:40], responses[:40]).predict(images[40:])
    np.testing.assert_allclose(predicted[40:], expected, rtol=1e-5)


def test_damaged_and_later_files_are_refused(planted, tmp_path, monkeypatch):
    model = build("gwp", None).fit(*planted)
    model.save(path := tmp_path / "model")
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match="damaged"):
        load_model(path)
    with monkeypatch.context() as patch:
        patch.setattr(archive, "FORMAT_VERSION", 99)
        model.save(path := tmp_path / "later")
    with pytest.raises(InputError, match="later vimenc"):
        load_model(path)


def test_mistakes_are_named(planted):
    images, responses = planted
    for call, message in [
        (lambda: make_model("gpw"), "Unknown model 'gpw'"),
        (lambda: make_model("gwp", backbone="vgg16"), "Unknown parameter of gwp 'backbone'"),
        (lambda: make_model("gwp", profile="fast"), "Unknown profile 'fast'"),
        (lambda: get_device("cuda:99"), "no device 'cuda:99'"),
        (lambda: make_model("gwp").predict(images), "not fitted"),
        (lambda: make_model("gwp").fit(images, responses.T), "Responses must be"),
        (lambda: make_model("gwp").fit(images, responses, ["V1"]), "1 area labels for 6 voxels"),
        (lambda: make_model("gwp").fit(np.zeros((20_001, 1, 1), "u1"), responses), "limit is 20,000"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
