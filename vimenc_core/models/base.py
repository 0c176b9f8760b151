"""What every encoding model shares: checks, units, unusable voxels and saving."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from vimenc_core import archive
from vimenc_core.devices import fast_products, get_device
from vimenc_core.errors import InputError
from vimenc_core.pixels import check_images, identities
from vimenc_core.profiles import MIN_TRAIN_IMAGES, Profile, check_image_count, get_profile, validation_size


@dataclass(kw_only=True, eq=False)
class EncodingModel:
    """Images in, responses out.

    A subclass writes `_fit` and `_predict`, which see z-scored responses of the usable voxels alone.
    What it learns goes into attributes that end in an underscore, as dicts, lists and arrays; those
    are what `save` writes.
    """

    name: ClassVar[str]
    profile: str | Profile = "paper"
    random_state: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.profile, dict):
            self.profile = Profile(**self.profile)
        self.sizes = get_profile(self.profile)
        self._device = get_device(self.device)
        if not isinstance(self.random_state, int | np.integer) or self.random_state < 0:
            raise InputError(f"random_state must be a whole number from 0 up, not {self.random_state!r}.")

    def fit(self, images: ArrayLike, responses: ArrayLike, areas: ArrayLike | None = None) -> Self:
        """Fit responses (n_images, n_voxels). Voxels with missing or constant responses predict NaN."""
        images, responses = check_images(images), np.asarray(responses, dtype=float)
        check_image_count(len(images))
        if responses.ndim != 2 or len(responses) != len(images):
            raise InputError(f"Responses must be ({len(images)} images, n_voxels), not {responses.shape}.")
        if len(images) < MIN_TRAIN_IMAGES:
            raise InputError(f"There are {len(images)} images; at least {MIN_TRAIN_IMAGES} are needed.")
        areas = np.full(responses.shape[1], "all") if areas is None else np.asarray(areas, dtype=str)
        if areas.shape != responses.shape[1:]:
            raise InputError(f"There are {areas.size} area labels for {responses.shape[1]} voxels.")
        self.usable_ = np.isfinite(responses).all(axis=0) & (responses != responses[0]).any(axis=0)
        if not self.usable_.any():
            raise InputError("No voxel is usable: each one is constant or has missing values.")
        responses = responses[:, self.usable_]
        self.means_, self.scales_ = responses.mean(axis=0), responses.std(axis=0)
        scored = np.ascontiguousarray((responses - self.means_) / self.scales_, dtype=np.float32)
        with fast_products(self._device):
            self._fit(images, self._send(scored), areas[self.usable_])
        return self

    def predict(self, images: ArrayLike) -> np.ndarray:
        """Responses (n_images, n_voxels), in the units of those fitted."""
        return self._in_user_units(self._predict, images)

    def state(self) -> dict[str, Any]:
        """The model as plain values and arrays."""
        self._check_fitted()
        parameters = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "device"}
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {"name": self.name, "parameters": parameters | {"profile": asdict(self.sizes)}, "fitted": fitted}

    def details(self) -> dict[str, Any]:
        """What the book's chapters show of a fitted model besides its predictions."""
        return {}

    def save(self, path: str | Path) -> None:
        """Write one safetensors file at `path`, for `load_model`."""
        archive.write(Path(path), model=self.state())

    def _fit(self, images: np.ndarray, responses: Tensor, areas: np.ndarray) -> None:
        raise NotImplementedError

    def _predict(self, images: np.ndarray) -> Tensor:
        raise NotImplementedError

    def _check_fitted(self) -> None:
        if not hasattr(self, "usable_"):
            raise InputError(f"This {self.name} model is not fitted. Call fit first.")

    @torch.no_grad()
    def _in_user_units(self, predict: Any, images: ArrayLike) -> np.ndarray:
        self._check_fitted()
        images = check_images(images)
        with fast_products(self._device):
            parts = [predict(images[start : start + 2048]).cpu() for start in range(0, len(images), 2048)]
        return self._in_place(torch.cat(parts, dim=-2).numpy() * self.scales_ + self.means_)

    def _in_place(self, values: Any) -> np.ndarray:
        """Spread (..., n_usable) over all the voxels, with NaN for the others."""
        spread = np.full((*values.shape[:-1], len(self.usable_)), np.nan, np.float32)
        spread[..., self.usable_] = values.cpu().numpy() if isinstance(values, Tensor) else values
        return spread

    def _send(self, tree: Any) -> Any:
        """Arrays, however nested, as tensors on this model's device."""
        if isinstance(tree, dict):
            return {key: self._send(value) for key, value in tree.items()}
        return torch.as_tensor(tree, device=self._device) if isinstance(tree, np.ndarray | Tensor) else tree

    def _split(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows to train on and rows to validate on. Repeats of a picture stay together."""
        pictures = identities(images)
        n_pictures = pictures.max() + 1
        if n_pictures < MIN_TRAIN_IMAGES:
            raise InputError(f"There are {n_pictures} different images; {MIN_TRAIN_IMAGES} are needed.")
        ranks = np.random.default_rng(self.random_state).permutation(n_pictures)
        held = ranks[pictures] < validation_size(n_pictures)
        return np.flatnonzero(~held), np.flatnonzero(held)


def shuffled_batches(rng: np.random.Generator, rows: np.ndarray, size: int, device: torch.device) -> list[Tensor]:
    """One epoch's batches. A last one of two rows or fewer is left out, since two points always correlate."""
    return [batch for batch in torch.as_tensor(rng.permutation(rows), device=device).split(size) if len(batch) > 2]


def to_host(tree: Any) -> Any:
    """Move what has been learned out of a GPU's memory, which the next step needs."""
    if isinstance(tree, dict):
        return {key: to_host(value) for key, value in tree.items()}
    return tree.cpu() if isinstance(tree, Tensor) else tree


def calibrate(predicted: Tensor, accuracy: Tensor) -> dict[str, Tensor]:
    """The line that maps validation predictions (..., n_images, n_voxels) onto z-scored responses.

    A loss on correlations leaves the offset and the scale free. The slope stays positive, so no
    correlation changes.
    """
    gain = accuracy.clamp_min(0.05)[..., None, :] / predicted.std(-2, keepdim=True).clamp_min(1e-12)
    return {"centre": predicted.mean(-2, keepdim=True), "gain": gain}
