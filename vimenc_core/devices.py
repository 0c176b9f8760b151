"""Choosing a device, and working within its memory and its operations."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch import Tensor
from torch.nn.functional import conv2d

from vimenc_core.errors import InputError
from vimenc_core.machine import free_main_memory, usable_cores
from vimenc_core.progress import tell


def get_device(name: str | torch.device | None) -> torch.device:
    """The named device, which must exist and work; with no name, the best one that does."""
    if name in (None, "auto"):
        return torch.device(working_devices()[0])
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, index = str(name).partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= counts.get(kind, 0):
        present = ", ".join(kind for kind, count in counts.items() if count)
        raise InputError(f"There is no device {name!r} here. This machine has: {present}.")
    if problem := _problem(str(name)):
        raise InputError(problem)
    return torch.device(str(name))


@cache
def working_devices() -> list[str]:
    """Every GPU that passes a trial, or else the CPU. Says why any GPU is left out."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    gpus += ["mps"] if torch.backends.mps.is_available() else []
    working = [name for name in [*gpus, "cpu"] if not _problem(name)]
    working = working[:-1] or working
    for name in gpus:
        if problem := _problem(name):
            tell(f"{problem} Going on with {', '.join(working)}.")
    return working


@cache
def _problem(name: str) -> str | None:
    """Why a device cannot be used. torch also counts cards that its build or the driver cannot run."""
    if name == "cpu":
        # torch starts a thread for each core of the machine, however few of them a container may use.
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        return None
    try:
        _try_out(name)
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = "Free its memory" if "memory" in cause else "Update the driver, or install a torch built for this card"
        return f"The GPU {name} does not work with torch {torch.__version__}: {cause.rstrip('.')}. {remedy}."
    return None


def _try_out(name: str) -> None:
    square = torch.ones(1, 1, 8, 8, device=name)
    conv2d(square @ square, square).item()


def device_name(device: torch.device) -> str:
    """The device in words."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()


def free_memory(device: torch.device) -> int:
    """Bytes that new tensors can take. Apple GPUs share the machine's memory."""
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    return free_main_memory()


def block_size(bytes_each: int, device: torch.device) -> int:
    """How many items to work on at once.

    A CPU gains nothing from large blocks, and a fixed size keeps its rounding the same from run to run.
    """
    budget = 2**27 if device.type == "cpu" else min(free_memory(device) // 4, 2**33)
    return max(1, budget // bytes_each)


def for_linalg(matrix: Tensor) -> Tensor:
    """Move a matrix to where it can be factorised: Apple GPUs lack float64 and most of `torch.linalg`."""
    return matrix.cpu() if matrix.device.type == "mps" else matrix


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Others emulate it, more slowly than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    cpu = torch.cpu.get_capabilities()
    return device.type == "cpu" and bool(cpu.get("avx512_bf16") or cpu.get("amx_bf16"))


@contextmanager
def fast_products(device: torch.device) -> Iterator[None]:
    """On AMD CPUs with AVX-512, give float32 matrix products to oneDNN, which is twice as fast there as MKL.

    torch's only switch for that also allows rounding to bfloat16. oneDNN rounds only on a CPU with AMX, so
    the products keep their precision.
    """
    cpu = torch.cpu.get_capabilities()  # Only AMD has SSE4a.
    if device.type != "cpu" or not (cpu.get("sse4a") and cpu.get("avx512_f")) or cpu.get("amx_tile"):
        yield
        return
    products = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, products.fp32_precision = products.fp32_precision, "bf16"
    try:
        yield
    finally:
        products.fp32_precision = before
