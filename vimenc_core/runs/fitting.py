"""Carrying out one fit, and what is stored of it."""

import platform
import time
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vimenc_core.correlation import correlate, pick
from vimenc_core.devices import device_name, get_device
from vimenc_core.runs.selection import HELD_OUT, TEST_SELECTED, select_layers

if TYPE_CHECKING:
    from vimenc_core.data.dataset import Dataset
    from vimenc_core.models.base import EncodingModel

Sections = dict[str, Any]


class Portion(NamedTuple):
    """The images, and the voxels that one fit covers."""

    train_images: np.ndarray
    train_responses: np.ndarray
    areas: np.ndarray
    voxels: np.ndarray
    test_images: np.ndarray
    test_responses: np.ndarray

    @classmethod
    def of(cls, data: Dataset, columns: np.ndarray, noise: bool) -> Portion:
        """With `noise`, the voxels' responses are replaced by some that have nothing to do with the images."""
        kept = slice(None) if columns.all() else columns  # A slice copies nothing.
        train, test = data.train_responses[:, kept], data.test_responses[:, kept]
        if noise:
            rng = np.random.default_rng(0)
            train, test = (0 * part + rng.standard_normal(part.shape, np.float32) for part in (train, test))
        return cls(data.train_images, train, data.areas[kept], data.voxels[kept], data.test_images, test)

    @property
    def training(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """All that a model's `fit` is given."""
        return self.train_images, self.train_responses, self.areas, self.voxels


def recorded(fit: Callable[[], Sections], data: Portion, device: str | None) -> Sections:
    """Carry out a fit. Adds each protocol's accuracies, and a record of what the fit was made with."""
    started = time.perf_counter()
    sections = fit()
    for protocol in {HELD_OUT, TEST_SELECTED} & sections.keys():
        sections[protocol]["accuracy"] = correlate(sections[protocol]["predictions"], data.test_responses)
    sections["about"] = {
        "seconds": time.perf_counter() - started,
        "date": datetime.now(UTC).date().isoformat(),
        "device": device_name(get_device(device)),
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in ("vimenc", "torch", "torchvision", "timm", "numpy")},
    }
    return sections


def fit_regression(model: EncodingModel, data: Portion, reselect: bool, keep_model: bool) -> Sections:
    """One fit serves both protocols. They differ only if the model has layers to choose from."""
    details = model.fit(*data.training).details()
    sections: Sections = {"model": model.state()} if keep_model else {}
    if reselect and hasattr(model, "predict_candidates"):
        candidates = model.predict_candidates(data.test_images)
        choice, selected = select_layers(candidates, data.test_responses)
        return sections | {
            HELD_OUT: {"predictions": pick(candidates, details["best_layers"]), **details},
            TEST_SELECTED: {"predictions": selected, **details, "best_layers": choice},
        }
    result = {"predictions": model.predict(data.test_images), **details}
    return sections | {HELD_OUT: result, TEST_SELECTED: result}
