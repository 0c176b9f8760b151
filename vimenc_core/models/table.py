"""The models by name."""

from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from vimenc_core import archive
from vimenc_core.errors import InputError, check_choice


class ModelEntry(NamedTuple):
    """What can be known about a model without importing torch."""

    title: str
    module: str
    class_name: str
    has_backbone: bool = False


MODELS = {
    "gwp": ModelEntry("GWP", "vimenc_core.models.gwp", "GWP"),
    "dnn-linear": ModelEntry("DNN-linear", "vimenc_core.models.dnn_linear", "DNNLinear", True),
    "dnn-tl": ModelEntry("DNN-TL", "vimenc_core.models.dnn_tl", "DNNTL", True),
    "cnn-em": ModelEntry("CNN-EM", "vimenc_core.models.cnn_em", "CNNEM", True),
    "gabornet": ModelEntry("GaborNet-VE", "vimenc_core.models.gabornet", "GaborNet"),
    "s2v2v": ModelEntry("S2V2V-EM", "vimenc_core.models.hierarchical", "S2V2V"),
    "s2f2v": ModelEntry("S2F2V-EM", "vimenc_core.models.hierarchical", "S2F2V"),
    "fwrf": ModelEntry("fwRF", "vimenc_core.models.fwrf", "FWRF", True),
    "rf-kernel": ModelEntry("RF-kernel", "vimenc_core.models.rf_kernel", "RFKernel", True),
}


def make_model(name: str, **parameters: Any) -> Any:
    """An unfitted model. All take `profile`, `random_state` and `device`; some take `backbone`."""
    check_choice("model", name, MODELS)
    model_class = getattr(import_module(MODELS[name].module), MODELS[name].class_name)
    for parameter in parameters:
        check_choice(f"parameter of {name}", parameter, [field.name for field in fields(model_class)])
    return model_class(**parameters)


def restore_model(state: dict[str, Any], **overrides: Any) -> Any:
    """A fitted model from what its `state()` returned."""
    model = make_model(state["name"], **(state["parameters"] | overrides))
    vars(model).update(state["fitted"])
    return model


def load_model(path: str | Path, device: str | None = None, backbone: Any = None) -> Any:
    """Open a saved model on any device.

    A backbone's weights are not in the file. Give `backbone` if they were a module of your own, or a
    file that has moved.
    """
    if not Path(path).is_file():
        raise InputError(f"There is no model file at {path}.")
    state = archive.read(Path(path), "model")
    if state is None:
        raise InputError(f"{path} holds no model.")
    return restore_model(state, device=device, **({} if backbone is None else {"backbone": backbone}))
