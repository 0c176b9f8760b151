"""The one convention for arrays of images."""

from collections.abc import Iterator
from hashlib import sha256

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from vimenc_core.errors import InputError

_NEAR = 0.3  # Near copies differ by less than this share of their contrast. Unrelated pictures differ by 1.4.
_GAP = 3  # All other pictures are this many times further away, which the steps of a graded series are not.
_BRIGHTNESS = 0.06  # A copy may also be this much lighter or darker all over.
_MOST_COPIES = 64
_THUMBNAIL = 16


def check_images(images: ArrayLike) -> np.ndarray:
    """Return images as uint8 or float32, shaped (n, height, width) or (n, height, width, 3)."""
    array = np.asarray(images)
    if not (array.ndim == 3 or (array.ndim == 4 and array.shape[-1] == 3)) or array.size == 0:
        raise InputError(f"Images must be (n, height, width) or (n, height, width, 3), not {array.shape}.")
    if array.ndim == 3 and array.shape[2] in (1, 3, 4) and array.shape[1] >= 8:
        raise InputError(
            f"{array.shape} is one image with its channels last, not {len(array)} grey images. "
            "Pass `image[None]`, so that the first axis counts the images."
        )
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


def families(images: np.ndarray) -> np.ndarray:
    """Number the pictures in order of appearance; repeats and near copies share a number.

    A near copy is a picture that was compressed, resized or retouched. Splits and folds keep a family on one
    side, since a model that has seen one member has in effect seen them all.
    """
    numbers = identities(images)
    firsts = np.unique(numbers, return_index=True)[1]
    average = as_float(images[firsts[:: len(firsts) // 128 + 1]]).mean(axis=0)
    family = np.arange(len(firsts))
    for i, neighbours in enumerate(_close_neighbours(np.stack([_thumbnail(images[i]) for i in firsts]))):
        for j in neighbours:
            if family[i] != family[j]:
                # Thumbnails hide fine detail, so the whole pictures have the last word.
                pair = as_float(images[firsts[[i, j]]])
                difference = pair[0] - pair[1]
                difference -= difference.mean().clip(-_BRIGHTNESS, _BRIGHTNESS)
                if np.linalg.norm(difference) >= _NEAR * _contrast(pair, average).min():
                    break
                kept, joined = np.sort(family[[i, j]])
                family[family == joined] = kept
    return np.unique(family, return_inverse=True)[1][numbers]


def _thumbnail(image: np.ndarray) -> np.ndarray:
    pixels = image if image.dtype == np.uint8 else (255 * image).round().astype(np.uint8)
    size = min(pixels.shape[1], _THUMBNAIL), min(pixels.shape[0], _THUMBNAIL)
    planes = Image.fromarray(pixels).split()
    return np.dstack([np.asarray(plane.convert("F").resize(size, Image.Resampling.BOX)) for plane in planes])


def _contrast(images: np.ndarray, average: np.ndarray) -> np.ndarray:
    """How much of each image is neither its own mean colour nor a background that the whole set shares."""
    deviations = images - images.mean(axis=(1, 2), keepdims=True), images - average
    return np.min([np.linalg.norm(d.reshape(len(d), -1), axis=1) for d in deviations], axis=0)


def _close_neighbours(thumbnails: np.ndarray) -> Iterator[np.ndarray]:
    """For each picture, the others that are near it and stand apart from all the rest, nearest first."""
    average = thumbnails.mean(axis=0)
    limits = _NEAR * _contrast(thumbnails, average)
    points = (thumbnails - average).reshape(len(thumbnails), -1)
    points -= points.mean(axis=1, keepdims=True)
    squares = np.square(points).sum(axis=1)
    for start in range(0, len(points), 512):
        for i, products in enumerate(points[start : start + 512] @ points.T, start):
            distances = np.sqrt((squares[i] + squares - 2 * products).clip(0))
            distances[i] = np.inf
            nearest = np.argpartition(distances, min(_MOST_COPIES, len(points) - 1))[: _MOST_COPIES + 1]
            nearest = nearest[distances[nearest].argsort()]
            near, further = distances[nearest[:-1]], distances[nearest[1:]]
            gaps = np.flatnonzero((near < limits[i]) & (further > _GAP * near))
            yield nearest[: gaps.max(initial=-1) + 1]
