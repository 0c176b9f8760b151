"""Launching a training step's many small kernels at once, as a CUDA graph."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor


class Replay:
    """Carries out a step that is repeated with other values. On a CUDA GPU it records the step and plays it back.

    Python takes longer to launch a step's kernels than a large GPU takes to run them. A playback runs no Python, so
    the step must change its state in place, never read a value back to the host, and draw only from `generator`.
    """

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._tried: set[tuple[torch.Size, ...]] = set()
        self._recorded: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def __call__(self, step: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        shapes = tuple(argument.shape for argument in arguments)
        # The first step of each shape runs as usual: Adam and cuDNN set themselves up in it.
        if not arguments[0].is_cuda or shapes not in self._tried:
            self._tried.add(shapes)
            return step(*arguments)
        with torch.cuda.device(arguments[0].device):
            if shapes not in self._recorded:
                self._recorded[shapes] = self._record(step, [argument.clone() for argument in arguments])
            graph, places, result = self._recorded[shapes]
            for place, argument in zip(places, arguments, strict=True):
                place.copy_(argument)
            graph.replay()
            return result.clone()

    def _record(
        self, step: Callable[..., Tensor], places: list[Tensor]
    ) -> tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]:
        graph = torch.cuda.CUDAGraph()
        graph.register_generator_state(self._generator)
        # The recordings never run at once, so they can share their scratch memory.
        pool = next((earlier.pool() for earlier, _, _ in self._recorded.values()), None)
        with torch.cuda.graph(graph, pool, _stream(places[0].device)):
            result = step(*places)
        return graph, places, result


@cache
def _stream(device: torch.device) -> torch.cuda.Stream:
    """One for each GPU, since cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)
