"""Loading a pretrained network by name or from a file."""

import pickle
import re
from pathlib import Path
from typing import Any, NamedTuple

import torch
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from vimenc_core.errors import InputError
from vimenc_core.features.weights import checkpoint_folder, is_published, split_backbone

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SD = (0.229, 0.224, 0.225)
_UNREADABLE = (RuntimeError, EOFError, TypeError, pickle.UnpicklingError, SafetensorError)


class Network(NamedTuple):
    """A module, the input that it expects, and where its weights came from."""

    module: nn.Module
    name: str
    weights: str
    published: bool = False
    mean: tuple[float, ...] = IMAGENET_MEAN
    sd: tuple[float, ...] = IMAGENET_SD
    pixels: int | None = None  # None: any size.


def load_network(backbone: str, pixels: int) -> Network:
    """Load through timm if it knows the name, else through torchvision. `torchvision/NAME` insists."""
    import timm  # Each takes seconds to import.
    from torchvision import models

    name, path = split_backbone(backbone)
    with torch.random.fork_rng(devices=[]):
        if timm.is_model(name.removeprefix("timm/")):
            network = _from_timm(name.removeprefix("timm/"), path, pixels)
        elif name.removeprefix("torchvision/") in models.list_models(models):
            network = _from_torchvision(name.removeprefix("torchvision/"), path)
        else:
            raise InputError(
                f"Unknown backbone {name!r}. Give a timm or torchvision name, or NAME:FILE for saved weights."
            )
    if path is not None:
        try:
            safe = path.suffix == ".safetensors"
            state = load_file(path) if safe else torch.load(path, map_location="cpu", weights_only=True)
            network.module.load_state_dict(state)
        except _UNREADABLE as error:
            raise InputError(f"{path} is not a state dict for {name}: {str(error)[:300]}") from error
        network = network._replace(weights=f"weights from {path.name}", published=False)
    if not network.published and _looks_random(network.module):
        network = network._replace(weights="random weights")
    return network


def _from_timm(name: str, path: Path | None, pixels: int) -> Network:
    import timm

    try:
        config: Any = timm.get_pretrained_cfg(name)
    except RuntimeError as error:
        raise InputError(f"Unknown backbone {name!r}: {error}") from error
    size = None
    options: dict[str, Any] = {}
    if config.fixed_input_size:
        size = config.input_size[-1]
        # These resample their position embeddings. Part of a patch would be cropped, so it is rounded off.
        if path is None and (patch := re.match(r"(?:vit|deit3?)_.*patch(\d+)", name)):
            size = options["img_size"] = round(pixels / int(patch[1])) * int(patch[1])
    try:
        module = timm.create_model(name, pretrained=path is None, **options)
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(
            f"Could not get the weights of {name} from https://huggingface.co/{config.hf_hub_id} ({error}). "
            f"Download them by hand and give the backbone as {name}:FILE."
        ) from error
    return Network(module, name, f"weights {config.hf_hub_id}", True, config.mean, config.std, size)


def _from_torchvision(name: str, path: Path | None) -> Network:
    from torchvision import models

    weights = models.get_model_weights(name).DEFAULT
    stock = weights.transforms()
    module = models.get_model(name)
    cached = checkpoint_folder() / weights.url.rpartition("/")[2]
    published = False
    if path is None:
        cached.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(f"{cached}.lock"):
                module.load_state_dict(weights.get_state_dict(check_hash=True, weights_only=True))
        except (OSError, *_UNREADABLE) as error:
            raise InputError(
                f"Could not load the weights of {name} ({str(error)[:300]}). "
                f"Download {weights.url} by hand and put it in {cached.parent}."
            ) from error
        published = is_published(cached)
    origin = f"weights torchvision/{weights.name}" if published else "weights that fail their checksum"
    size = stock.crop_size[0] if name.startswith(("vit_", "maxvit")) else None
    return Network(module, name, origin, published, tuple(stock.mean), tuple(stock.std), size)


def _looks_random(module: nn.Module) -> bool:
    """Training makes the taps of the first convolution correlate; initial weights are independent."""
    first = next((m.weight for m in module.modules() if isinstance(m, nn.Conv2d)), None)
    if first is None or min(len(first), first[0].numel()) < 8:
        return False
    squares = torch.corrcoef(first.detach().flatten(1).T).square()
    off_diagonal = (squares.sum() - len(squares)) / (squares.numel() - len(squares))
    return bool(off_diagonal < 1.4 / (len(first) - 1))
