"""What a comparison can hold: a model with a backbone and layers, or a study's own features."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from vimenc_core.data.dataset import Dataset
from vimenc_core.errors import InputError, check_choice
from vimenc_core.features.scaling import apply_scaling, fit_scaling
from vimenc_core.models.estimators import VoxelRidge
from vimenc_core.models.table import MODELS, make_model, model_parameters
from vimenc_core.runs.plan import RECOMMENDED, SEED_SPREAD, VARIANTS

_USUAL_BACKBONE = "resnet18"


class Pooled(NamedTuple):
    """A subject's training and test images as one set, with the usable voxels alone."""

    images: np.ndarray
    responses: np.ndarray
    areas: np.ndarray
    features: dict[str, np.ndarray]

    @classmethod
    def of(cls, data: Dataset) -> Pooled:
        """Training images first."""
        return cls(
            np.concatenate([data.train_images, data.test_images]),
            np.concatenate([data.train_responses[:, data.usable], data.test_responses[:, data.usable]]),
            data.areas[data.usable],
            {name: np.concatenate([sides["train"], sides["test"]]) for name, sides in data.features.items()},
        )


class Contestant(NamedTuple):
    """`predict` fits on some rows and predicts others. Those with one `backbone` can share a pass over the images."""

    label: str
    predict: Callable[[Pooled, np.ndarray, np.ndarray], np.ndarray]
    backbone: str = ""
    seed_spread: float = 0


def named_model(request: str, profile: Any, device: str | None) -> Contestant:
    """Read `NAME[:BACKBONE][@LAYER,...]`. A mistake in the name or the form is refused here, before any fit."""
    spec, at, layers = request.rpartition("@")
    if not at or "/" in layers or "\\" in layers:  # That sign was part of a file's path.
        spec, layers = request, ""
    name, _, backbone = spec.partition(":")
    check_choice("model", name, [*MODELS, *(name for name in VARIANTS if name not in MODELS)])
    variant, parameters = VARIANTS[name], {"profile": profile, "device": device}
    if MODELS[variant.model].has_backbone:
        backbone = backbone or (model_parameters(name)["backbone"] if name == RECOMMENDED else _USUAL_BACKBONE)
        parameters |= {"backbone": backbone, **({"layers": layers.split(",")} if layers else {})}
    elif backbone or layers:
        raise InputError(f"{name} has no backbone, so {request!r} cannot name one, or its layers.")
    model = make_model(variant.model, **variant.parameters, **parameters)

    def predict(data: Pooled, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        return model.set_params().fit(data.images[train], data.responses[train], data.areas).predict(data.images[test])

    return Contestant(request, predict, backbone, SEED_SPREAD.get(variant.model, 0))


def own_features(data: Dataset, device: str | None) -> Iterator[Contestant]:
    """Ridge regression on each of the study's feature matrices, scaled as CNN-EM scales a layer."""

    def predict(name: str, data: Pooled, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        features = torch.as_tensor(data.features[name], dtype=torch.float32)
        scaled = apply_scaling(features, fit_scaling(features[train])).numpy()
        return VoxelRidge(device=device).fit(scaled[train], data.responses[train]).predict(scaled[test])

    return (Contestant(f"features:{name}", partial(predict, name)) for name in data.features)
