"""MATLAB files of either generation."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from vimenc_core.errors import InputError, listing


def read_mat(path: Path, names: Sequence[str] | None = None) -> dict[str, np.ndarray]:
    """The named numeric arrays, or all of them, with their axes as MATLAB shows them."""
    try:
        if h5py.is_hdf5(path):
            with h5py.File(path, "r", locking=False) as file:  # Locks fail on many shared drives.
                arrays = {
                    name: node[()].T
                    for name, node in file.items()
                    if isinstance(node, h5py.Dataset)
                    and node.attrs.get("MATLAB_class") != b"char"
                    and (names is None or name in names)
                }
        else:
            arrays = loadmat(path, variable_names=names)
    except (OSError, ValueError, IndexError, MatReadError) as error:
        raise InputError(f"{path} is not a readable MATLAB file; it may be incomplete ({error}).") from error
    numeric = {k: v for k, v in arrays.items() if isinstance(v, np.ndarray) and v.dtype.kind in "fiu"}
    if missing := [name for name in names or () if name not in numeric]:
        raise InputError(f"{path} lacks {listing(missing)}.")
    return numeric
