"""Data readers and visual encoding models behind the vimenc book."""

import os
from importlib import import_module
from typing import Any

# Asks torch for huge pages on Linux, as NumPy does by itself. Without them, faulting in each large
# temporary can take longer than the arithmetic on it.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

# Imported on first use, so that `vimenc --help` and pages that only draw never load torch.
_EXPORTS = {
    "Dataset": "data.dataset",
    "InputError": "errors",
    "RompRegressor": "models.estimators",
    "Run": "runs.run",
    "VoxelRidge": "models.estimators",
    "load_dataset": "data.sources",
    "load_model": "models.table",
    "make_model": "models.table",
    "simulate": "data.cortex",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
