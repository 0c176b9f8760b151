"""A study's images: a folder, a zip or an array."""

import io
import os
import re
import threading
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from vimenc_core.errors import InputError, listing
from vimenc_core.pixels import as_float, check_images
from vimenc_core.profiles import check_image_count
from vimenc_core.progress import progress

MAX_SIDE = 256  # Larger files are shrunk as they are read: no model looks at more.
_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
_THREADS = min(os.cpu_count() or 1, 8)  # Each can hold a camera's whole frame.
_READING = threading.Lock()  # A zip's members share one file position.


def natural_key(name: str) -> list[Any]:
    """Sort 2.png before 10.png."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", _fold(name))]


def is_clutter(name: str) -> bool:
    """Whether an operating system or an editor, not the user, made this file or folder."""
    return name.startswith((".", "__MACOSX", "~$"))


def load_npy(path: Path) -> np.ndarray:
    """Map an array of numbers without reading it, so that its size can be checked first."""
    try:
        return np.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a NumPy array of numbers ({error}).") from error


class ImageSet:
    """Named images in natural order. Those of an array are named 0, 1, 2 and so on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._array = None
        self._files: dict[str, Any] = {}
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        if path.suffix.lower() == ".npy":
            self._array = load_npy(path)
        elif path.suffix.lower() in _SUFFIXES and path.is_file():
            self._files = {path.name: path}
        else:
            try:
                self._files = dict(_walk(path if path.is_dir() else zipfile.Path(path)))
            except zipfile.BadZipFile as error:
                raise InputError(f"{path} is not a readable zip file.") from error
        numbered = [] if self._array is None else [str(i) for i in range(len(self._array))]
        self.names = numbered or sorted(self._files, key=lambda name: (natural_key(name), name))
        if not self.names:
            raise InputError(f"{path} holds no images ({listing(sorted(_SUFFIXES))}).")

    def find(self, names: Sequence[str], table: Path) -> np.ndarray:
        """The place of each name, which may leave out the folder or the extension."""
        places: dict[str, set[int]] = defaultdict(set)
        for place, name in enumerate(self.names):
            path = PurePosixPath(_fold(name))
            for alias in (str(path), path.name, path.stem, str(path.with_suffix(""))):
                places[alias].add(place)
        exact = {name: {place} for place, name in enumerate(self.names)}
        found = {}
        for name in dict.fromkeys(names):
            path = PurePosixPath(_fold(name).replace("\\", "/"))
            tails = ("/".join(path.parts[start:]) for start in range(len(path.parts)))
            found[name] = exact.get(name) or next((places[tail] for tail in tails if tail in places), set())
        if missing := [name for name, matches in found.items() if not matches]:
            raise InputError(f"{table} names images that are not in {self.path}: {listing(missing)}.")
        for name, matches in found.items():
            if len(matches) > 1:
                options = listing(self.names[place] for place in sorted(matches))
                raise InputError(f"{table}: {name!r} could be any of {options}. Give its whole name.")
        return np.array([min(found[name]) for name in names])

    def read(self, places: Sequence[int] | np.ndarray | None = None) -> np.ndarray:
        """The pixels of some images, or of all."""
        chosen = np.arange(len(self.names)) if places is None else np.asarray(places)
        check_image_count(len(chosen))
        if self._array is not None:
            return _checked(self._array[chosen], str(self.path))
        names = [self.names[place] for place in chosen]
        images, sizes = [], []
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for name, (image, size) in zip(
                progress(names, "Reading images"), pool.map(self._decode, names), strict=True
            ):
                images.append(image)
                sizes.append(size)
                if size != sizes[0]:
                    raise InputError(
                        f"{self.path}: {name} is {size[0]} x {size[1]} pixels, but {names[0]} is "
                        f"{sizes[0][0]} x {sizes[0][1]}. Save all images at the size that they had on the screen."
                    )
        finally:
            pool.shutdown(cancel_futures=True)
        if any(image.dtype != np.uint8 for image in images):
            images = [as_float(image) for image in images]
        if any(image.ndim == 3 for image in images):
            images = [image if image.ndim == 3 else np.stack([image] * 3, axis=-1) for image in images]
        return np.stack(images)

    def _decode(self, name: str) -> tuple[np.ndarray, tuple[int, int]]:
        try:
            with _READING:
                content = self._files[name].read_bytes()
            with Image.open(io.BytesIO(content)) as opened:
                n_frames = 1 if opened.format == "MPO" else getattr(opened, "n_frames", 1)
                image = ImageOps.exif_transpose(opened)
        except (OSError, SyntaxError, zipfile.BadZipFile, Image.DecompressionBombError) as error:
            raise InputError(f"{self.path}: {name} is not a readable image ({error}).") from error
        if n_frames > 1:
            raise InputError(f"{self.path}: {name} holds {n_frames} frames. Save one image per file.")
        size = image.size
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(_checked(np.asarray(image)[None], f"{self.path}: {name}")[0])
        elif image.has_transparency_data:
            grey = Image.new("RGBA", size, (128, 128, 128))
            image = Image.alpha_composite(grey, image.convert("RGBA")).convert("RGB")
        elif image.mode not in ("L", "RGB"):
            image = image.convert("RGB")
        image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.BILINEAR, reducing_gap=None)
        pixels = np.asarray(image)
        is_grey = pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., i]) for i in (1, 2))
        return (pixels[..., 0] if is_grey else pixels), size


def _checked(images: np.ndarray, where: str) -> np.ndarray:
    try:
        return check_images(images)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _walk(folder: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for item in folder.iterdir():
        if is_clutter(item.name):
            continue
        if item.is_dir():
            yield from _walk(item, f"{prefix}{item.name}/")
        elif item.suffix.lower() in _SUFFIXES:
            yield prefix + item.name, item
