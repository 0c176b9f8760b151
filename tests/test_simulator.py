import numpy as np
import pytest
from scipy.stats import kurtosis

from tests.support import local_contrast
from vimenc_core import simulate
from vimenc_core.correlation import correlate
from vimenc_core.data.scenes import dead_leaves


@pytest.fixture(scope="module")
def data():
    return simulate(counts={"V1": 800, "LO": 800}, images=dead_leaves(300, 64))


def test_scenes_have_natural_statistics():
    images = dead_leaves(30).astype(float)
    amplitude = np.abs(np.fft.rfft(images[:, 44:84] - 137, axis=2)) ** 2
    slope = np.polyfit(np.log(np.arange(4, 32)), np.log(amplitude.mean(axis=(0, 1))[4:32]), 1)[0]
    assert -2.5 < slope < -1  # A power spectrum of 1 / f^2 in the plane is 1 / f along a line.
    assert kurtosis(np.diff(images[:, 44:84, 44:84]).ravel()) > 2
    assert np.ptp(images[:, 0, 0]) == 0


def test_the_ceiling_is_what_the_true_signal_scores(data):
    r = correlate(data.truth["test_signal"], data.test_responses)
    assert np.abs(r - data.ceiling)[data.ceiling > 0.5].mean() < 0.06
    assert np.mean(data.ceiling[data.areas == "V1"] > 0.27) == pytest.approx(0.40, abs=0.05)
    assert np.mean(data.ceiling[data.areas == "LO"] > 0.27) == pytest.approx(0.22, abs=0.05)


def test_noise_has_vim1s_scale_and_is_shared_by_neighbours(data):
    silent = data.ceiling < 0.05
    np.testing.assert_allclose(data.train_responses.std(axis=0), 1, atol=1e-3)
    assert data.test_responses[:, silent].std() == pytest.approx(0.39, abs=0.01)
    centres = (data.truth["x"] + 1j * data.truth["y"])[silent]
    distances, noise = np.abs(centres - centres[:, None]), np.corrcoef(data.train_responses[:, silent].T)
    assert noise[(distances > 0) & (distances < 0.03)].mean() > 0.15 > 0.03 > noise[distances > 0.5].mean()


def test_v1_follows_contrast_in_its_own_field(data):
    voxels = np.flatnonzero((data.areas == "V1") & (np.abs(data.truth["x"] - 0.5) > 0.2) & (data.ceiling > 0.3))
    fields = [(data.truth["x"][v], data.truth["y"][v]) for v in voxels]
    own, mirrored = (
        np.transpose([local_contrast(data.test_images, abs(flip - x), y, 0.06) for x, y in fields]) for flip in (0, 1)
    )
    signal = data.truth["test_signal"][:, voxels]
    assert correlate(own, signal).mean() > correlate(mirrored, signal).mean() + 0.15


def test_the_seed_decides_everything():
    first, again, other = (simulate("S2", {"V4": 5}, dead_leaves(30, 16), 10, seed=s).digest for s in (0, 0, 1))
    assert first == again != other
