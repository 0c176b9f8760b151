import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

from benchmarks import baselines
from tests.support import small_network
from vimenc_core import InputError, make_model
from vimenc_core.data.images import ImageSet
from vimenc_core.features.backbone import Backbone
from vimenc_core.features.gabor import gabor_features
from vimenc_core.features.reuse import reusing
from vimenc_core.features.wavelets import wavelet_table
from vimenc_core.features.weights import checkpoint_folder, weights_identity

CPU = torch.device("cpu")
IMAGES = np.random.default_rng(0).integers(0, 256, (3, 32, 32), dtype=np.uint8)


def test_pyramid_equals_dense_wavelets():
    expected = baselines.gabor_energy(torch.tensor(IMAGES / 255, dtype=torch.float32), baselines.wavelet_matrix(4))
    torch.testing.assert_close(gabor_features(IMAGES, 4, CPU)[:, :-1], expected, atol=2e-4, rtol=1e-4)


def test_pyramid_has_the_papers_size():
    assert gabor_features(IMAGES, 6, CPU).shape[1] == len(wavelet_table(6)["x"]) == 10_921


def test_the_table_names_the_wavelet_that_a_patch_drives():
    y, x = (np.mgrid[:64, :64] + 0.5) / 64
    angle, centre = 3 * np.pi / 8, (0.1875, 0.6875)
    wave = np.cos(16 * np.pi * (x * np.cos(angle) + y * np.sin(angle)))
    patch = 0.5 + 0.5 * wave * np.exp(-((x - centre[0]) ** 2 + (y - centre[1]) ** 2) / 0.01)
    best = int(gabor_features(patch[None].astype("f4"), 5, CPU).argmax())
    assert [column[best] for column in wavelet_table(5).values()] == pytest.approx([8, angle, *centre])


@pytest.fixture(scope="module")
def random_alexnet():
    """Random weights where torchvision would have put its download."""
    torch.manual_seed(0)
    network = torchvision.models.alexnet().eval()
    path = checkpoint_folder() / torchvision.models.AlexNet_Weights.DEFAULT.url.rpartition("/")[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(network.state_dict(), path)
    yield network
    path.unlink()


def test_alexnet_loads_through_torchvision_and_is_named_as_random(random_alexnet):
    backbone = Backbone("alexnet", 224, 65_536)
    described = backbone.describe()
    assert (described["weights"], described["published"]) == ("random weights", False)
    assert {name: np.prod(shape) for name, shape in described["layers"]} == {
        "conv1": 46_656, "conv2": 32_448, "conv3": 64_896, "conv4": 43_264, "conv5": 9216,
        "fc6": 4096, "fc7": 4096, "fc8": 1000,
    }  # fmt: skip
    assert len(weights_identity("alexnet")) == 2

    image = np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), dtype=np.uint8)
    stock = torchvision.models.AlexNet_Weights.DEFAULT.transforms(resize_size=224)
    expected = random_alexnet(stock(Image.fromarray(image[0]))[None])
    torch.testing.assert_close(backbone.maps(image, CPU)["fc8"].flatten(1), expected)


def test_missing_weights_give_the_address_and_the_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    weights = torchvision.models.SqueezeNet1_1_Weights.DEFAULT
    monkeypatch.setattr(weights.value, "url", "http://127.0.0.1:9/squeezenet1_1-b8a52dc0.pth")
    with pytest.raises(InputError, match=f"http://127.0.0.1:9/squeezenet.* put it in {tmp_path}"):
        Backbone("squeezenet1_1", 64, 1000)


def test_bad_backbones_are_named(tmp_path, backbone):
    (tmp_path / "resnet18.pth").write_text("<html>")
    for name, message in {
        "resnot": "Unknown backbone 'resnot'",
        str(tmp_path / "resnet18.pth"): "not a state dict",
        backbone.replace("test_resnet:", "resnet18:"): "not a state dict for resnet18",
        "resnet18:nowhere.pth": "does not exist",
    }.items():
        with pytest.raises(InputError, match=message):
            Backbone(name, 64, 1000)


def test_in_place_activations_leave_earlier_layers_alone():
    assert Backbone(small_network(), 64, 10**6).maps(IMAGES, CPU)["0"].min() < 0


def test_features_do_not_depend_on_the_batch():
    network = small_network().train()
    backbone = Backbone(network, 64, 1000)
    torch.testing.assert_close(backbone.maps(IMAGES[:1], CPU)["5"], backbone.maps(IMAGES, CPU)["5"][:1])
    assert network.training


def test_the_border_is_not_cropped(backbone):
    images = np.zeros((2, 128, 128), np.uint8)
    images[1], images[1, 6:-6, 6:-6] = 255, 0
    for maps in Backbone(backbone, 96, 4096).maps(images, CPU).values():
        assert not torch.equal(*maps)


def test_pixel_scale_is_never_guessed(tmp_path):
    Image.fromarray(IMAGES[0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    expected = gabor_features(IMAGES[:1], 4, CPU)
    for same in (IMAGES[:1].astype("f4") / 255, ImageSet(tmp_path).read()):
        torch.testing.assert_close(gabor_features(same, 4, CPU), expected)
    with pytest.raises(InputError, match="range 0 to 1"):
        make_model("gwp").fit(IMAGES.astype(float), np.zeros((3, 1)))


def test_each_image_is_processed_once_for_all_areas_and_models(cortex):
    seen = []
    network = small_network()
    network.register_forward_pre_hook(lambda _, inputs: seen.append(len(inputs[0])))
    with reusing():
        for name in ("dnn-tl", "cnn-em"):
            make_model(name, profile="quick", backbone=network).fit(
                cortex.train_images, cortex.train_responses, cortex.areas
            )
    assert sum(n for n in seen if n > 1) == len(cortex.train_images)
