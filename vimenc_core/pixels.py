"""The one convention for arrays of images."""

from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike

from vimenc_core.errors import InputError


def check_images(images: ArrayLike) -> np.ndarray:
    """Return images as uint8 or float32, shaped (n, height, width) or (n, height, width, 3)."""
    array = np.asarray(images)
    if not (array.ndim == 3 or (array.ndim == 4 and array.shape[-1] == 3)) or array.size == 0:
        raise InputError(f"Images must be (n, height, width) or (n, height, width, 3), not {array.shape}.")
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return array.astype(np.float32) / 65_535
    if array.dtype.kind != "f":
        raise InputError(f"Images must be uint8, uint16 or floats from 0 to 1, not {array.dtype}.")
    low, high = array.min(), array.max()
    if not (low >= -1e-5 and high <= 1 + 1e-5):
        raise InputError(f"Float images must lie in the range 0 to 1; these run from {low:g} to {high:g}.")
    return array.astype(np.float32, copy=False)


def as_float(images: np.ndarray) -> np.ndarray:
    """Checked images as float32 from 0 to 1."""
    return images.astype(np.float32) / 255 if images.dtype == np.uint8 else images


def identities(images: np.ndarray) -> np.ndarray:
    """Number the distinct pictures in order of appearance; repeats share a number."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(sha256(image.tobytes()).digest(), len(numbers)) for image in images])
