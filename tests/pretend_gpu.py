"""A device that computes on the CPU but keeps a GPU's rules, so that placement and memory are checked without one.

Its tensors cannot meet the CPU's in one operation, or become NumPy arrays. It shows nothing of a real GPU's
rounding, speed or workspace. Importing this registers it with torch for good, so use a process of its own.
"""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("pretend")
DEVICE = torch.device("pretend", 0)
MEMORY = 7 * 10**9  # What a card of 8 GB has left beside the driver and its libraries.
_aten = torch.ops.aten
_INDEXING = (_aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_)


class _OnDevice(Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data: Tensor) -> _OnDevice:
        layout = {"strides": data.stride(), "storage_offset": data.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, data.shape, dtype=data.dtype, device=DEVICE, **layout)
        tensor.on_host = data
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *arguments: Any) -> None:
        raise RuntimeError("A tensor of the pretend GPU was used outside it.")


class Card(TorchDispatchMode):
    """Carries out the device's operations. `peak` is the most bytes that its tensors have held."""

    def __init__(self) -> None:
        super().__init__()
        self.peak = 0
        self._sizes: dict[int, int] = {}

    def used(self) -> int:
        return sum(self._sizes.copy().values())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        comes_from = any(isinstance(tensor, _OnDevice) for tensor in tensors)
        goes_to = kwargs["device"].type == DEVICE.type if kwargs.get("device") else comes_from
        if not (comes_from or goes_to):
            return func(*args, **kwargs)
        # From the CPU, a GPU takes only copies, single numbers, and indices into its own tensors.
        if func.overloadpacket not in (_aten.copy_, _aten._to_copy):
            operands = [args[0], *args[2:3]] if func.overloadpacket in _INDEXING else tensors
            if any(tensor.ndim and not isinstance(tensor, _OnDevice) for tensor in operands):
                raise RuntimeError(f"{func} was given tensors of two devices.")
        result = func(*tree_map(_to_host, args), **tree_map(_to_host, kwargs))
        if func.overloadpacket is _aten.copy_:
            return args[0]
        if not goes_to:
            return result
        return return_and_correct_aliasing(func, args, kwargs, tree_map_only(Tensor, self._place, result))

    def _place(self, data: Tensor) -> Tensor:
        storage = data.untyped_storage()
        if id(storage) not in self._sizes:
            self._sizes[id(storage)] = storage.nbytes()
            weakref.finalize(storage, self._sizes.pop, id(storage))
            self.peak = max(self.peak, self.used())
        return _OnDevice(data)


def _to_host(value: Any) -> Any:
    if isinstance(value, torch.device) and value.type == DEVICE.type:
        return torch.device("cpu")
    return value.on_host if isinstance(value, _OnDevice) else value


class _ThroughTheHost(TorchFunctionMode):
    """The few calls that bypass a dispatch mode."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return func(*args, **kwargs | {"device": None}).to(DEVICE)
        if func is Tensor.new_tensor:
            return func(_to_host(args[0]), *args[1:], **kwargs).to(args[0].device)
        if func is Tensor.tolist:
            return func(_to_host(args[0]))
        return func(*args, **kwargs)


class _Generator(torch.Generator):
    def __new__(cls, device: Any = None) -> _Generator:
        return super().__new__(cls)


@contextmanager
def pretend_gpu() -> Iterator[Card]:
    """Within this block, every model computes on the device, and sizes its blocks to what is left of `MEMORY`."""
    with ExitStack() as stack:
        card = Card()
        for module in ("models.base", "models.estimators", "runs.fitting"):
            stack.enter_context(patch(f"vimenc_core.{module}.get_device", lambda name: DEVICE))
        stack.enter_context(patch("vimenc_core.devices.free_memory", lambda device: MEMORY - card.used()))
        for context in (patch("torch.Generator", _Generator), _ThroughTheHost(), card):
            stack.enter_context(context)
        yield card
