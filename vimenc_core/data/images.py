"""A study's images: a folder, a zip or an array."""

import io
import re
import threading
import unicodedata
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import product
from pathlib import Path, PurePosixPath
from typing import Any, Literal, overload

import numpy as np
from PIL import Image, ImageOps

from vimenc_core.data.tables import Table
from vimenc_core.errors import InputError, listing
from vimenc_core.machine import usable_cores
from vimenc_core.pixels import as_float, check_images
from vimenc_core.profiles import check_image_count
from vimenc_core.progress import progress

# Files are shrunk as they are read: to 256 pixels, since no model looks at more, or until the set fits in memory.
_SIDES, _MAX_BYTES = (256, 224, 192, 160, 128, 96, 64), 1.6e9
_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif"}
_THREADS = 8  # At most, since each can hold a camera's whole frame.
_READING = threading.Lock()  # A zip's members share one file position.


def fold(name: str) -> str:
    """A name as a file system that ignores letter case sees it."""
    return unicodedata.normalize("NFC", name).casefold()


def natural_key(name: str) -> list[Any]:
    """Sort 2.png before 10.png."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", fold(name))]


def is_clutter(name: str) -> bool:
    """Whether an operating system or an editor, not the user, made this file or folder."""
    return name.startswith((".", "__MACOSX", "~$", "lost+found"))


def load_npy(path: Path) -> np.ndarray:
    """Map an array of numbers without reading it, so that its size can be checked first."""
    try:
        return np.lib.format.open_memmap(path, "r")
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
            if self._array.ndim < 3:
                _checked(self._array, str(path))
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

    def extend(self, other: ImageSet) -> None:
        """Append the files of another set."""
        self._files |= other._files
        self.names += other.names

    def matches(self, name: str) -> set[int]:
        """The images that a name could mean. It may lack folders, the extension or leading zeros, or add folders."""
        aliases, folders = self._index
        parts = PurePosixPath(fold(name).replace("\\", "/")).parts
        if found := aliases.get(("exact", name)) or aliases.get(("tail", "/".join(parts))):
            return found
        # `faces/3.png` must never stand in for `houses/3.png`, so only a file's whole path can follow other folders.
        for start in range(1, len(parts)):
            if (found := aliases.get(("whole", "/".join(parts[start:])))) and parts[start - 1] not in folders:
                return found
        number = re.fullmatch(r"(\d+)(\.0+)?", name)
        return aliases.get(("number", number[1].lstrip("0")), set()) if number else set()

    def find(self, table: Table) -> np.ndarray:
        """The place of the image that each row of a table names."""
        names = table.required("image")
        distinct = list(dict.fromkeys(names))
        if self._array is not None and self._counts_from_one(table, distinct):
            found = {name: self.matches(str(int(float(name)) - 1)) for name in distinct}
        else:
            found = {name: self.matches(name) for name in distinct}
        if missing := [name for name, matches in found.items() if not matches]:
            raise InputError(f"{table.path} names images that are not in {self.path}: {listing(missing)}.")
        claims: dict[int, str] = {}
        for name, matches in found.items():
            if len(matches) > 1:
                options = listing(self.names[place] for place in sorted(matches))
                raise InputError(f"{table.path}: {name!r} could be any of {options}. Give its whole name.")
            other = claims.setdefault(min(matches), name)
            if len({_folder_of(name), _folder_of(other)} - {""}) > 1:
                raise InputError(
                    f"{table.path}: both {other!r} and {name!r} would be {self.names[min(matches)]} in {self.path}. "
                    "Add the missing image, or give both rows one name."
                )
        return np.array([min(found[name]) for name in names])

    def order_notes(self, path: Path) -> list[str]:
        """Say which order the rows of an array were given, if another program might have chosen another."""
        plain = sorted(self.names)
        if self._array is not None or plain == self.names:
            return []
        row = next(i for i, name in enumerate(self.names) if name != plain[i])
        return [
            f"The rows of {path.name} were joined to the images in natural order, which differs from the text order "
            f"of sorted(), ls and MATLAB's dir: row {row + 1} is {self.names[row]}, not {plain[row]}. "
            "If they are in text order, name each row's image in a table such as trials.csv."
        ]

    @overload
    def read(self, places: Sequence[int] | np.ndarray | None = None, mixed: Literal[False] = False) -> np.ndarray: ...
    @overload
    def read(self, places: Sequence[int] | np.ndarray | None = None, *, mixed: Literal[True]) -> list[np.ndarray]: ...
    def read(self, places: Any = None, mixed: bool = False) -> Any:
        """The pixels of some images, or of all. With `mixed`, a list of images that may differ in size and colour."""
        chosen = np.arange(len(self.names)) if places is None else np.asarray(places)
        check_image_count(len(chosen))
        if self._array is not None:
            array = self._read_array(self._array, chosen)
            return list(array) if mixed else array
        names = [self.names[place] for place in chosen]
        pool = ThreadPoolExecutor(min(usable_cores(), _THREADS))
        try:
            decode = partial(self._decode, side=_side_for(len(names), 3))
            decoded = progress(pool.map(decode, names), "Reading images", total=len(names))
            return [image for image, _ in decoded] if mixed else self._stack(names, decoded)
        finally:
            pool.shutdown(cancel_futures=True)

    def _stack(self, names: list[str], decoded: Iterable[tuple[np.ndarray, tuple[int, int]]]) -> np.ndarray:
        """Fill one array as the images arrive. It turns colour, or float, with the first image that is."""
        for i, (image, size) in enumerate(decoded):
            if i == 0:
                stack, first = np.zeros((len(names), *image.shape), image.dtype), size
            if size != first:
                raise InputError(
                    f"{self.path}: {names[i]} is {size[0]} x {size[1]} pixels, but {names[0]} is "
                    f"{first[0]} x {first[1]}. Save all images at the size that they had on the screen."
                )
            if image.dtype != stack.dtype:
                stack, image = as_float(stack), as_float(image)
            if image.ndim == stack.ndim:
                stack = np.stack([stack] * 3, axis=-1)
            stack[i] = np.atleast_3d(image) if stack.ndim == 4 else image
        return stack

    @cached_property
    def _index(self) -> tuple[dict[tuple[str, str], set[int]], set[str]]:
        """The images by each kind of alias, and the names of their folders."""
        paths = [PurePosixPath(fold(name)).parts for name in self.names]
        # A zip often holds one folder, whose name the user never chose.
        skip = int(self.path.is_file() and len({parts[0] for parts in paths}) == 1 and len(paths[0]) > 1)
        aliases = defaultdict(set)
        for place, (name, parts) in enumerate(zip(self.names, paths, strict=True)):
            stem = PurePosixPath(parts[-1]).stem
            aliases["exact", name].add(place)
            if stem.isdecimal():
                aliases["number", stem.lstrip("0")].add(place)
            for start, last in product(range(len(parts)), (parts[-1], stem)):
                tail = "/".join([*parts[start:-1], last])
                aliases["tail", tail].add(place)
                if start <= skip:
                    aliases["whole", tail].add(place)
        return dict(aliases), {folder for parts in paths for folder in parts[skip:-1]}

    def _counts_from_one(self, table: Table, names: list[str]) -> bool:
        """Whether a table numbers the images of an array as MATLAB and R do."""
        header = table.header[table.find("image")[0]].casefold()
        if not all(re.fullmatch(r"\d+(\.0+)?", name) for name in names):
            return False
        if stated := re.search("from.([01])$", header):
            return stated[1] == "1"
        low, high = min(map(float, names)), max(map(float, names))
        if low > 0 and high < len(self.names):
            raise InputError(
                f"{table.path}: the image numbers, {low:g} to {high:g}, are ambiguous. The {len(self.names)} images of "
                f"{self.path.name} could be counted from 0 or from 1. Name the column image_from_0 or image_from_1."
            )
        return low > 0

    def _read_array(self, array: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        _checked(array[:1] if array.ndim == 4 or array.shape[-1] > 4 else array, str(self.path))
        pixel_bytes = (1 if array.dtype == np.uint8 else 4) * (3 if array.ndim == 4 else 1)
        if len(chosen) * array.shape[1] * array.shape[2] * pixel_bytes <= _MAX_BYTES:
            return _checked(array[chosen], str(self.path))
        side = _side_for(len(chosen), pixel_bytes)
        images = (_checked(array[place][None], str(self.path))[0] for place in progress(chosen, "Reading images"))
        return np.stack([_shrink(image, side) for image in images])

    def _decode(self, name: str, side: int) -> tuple[np.ndarray, tuple[int, int]]:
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
        image.thumbnail((side, side), Image.Resampling.BILINEAR, reducing_gap=None)
        pixels = np.asarray(image)
        is_grey = pixels.ndim == 3 and all(np.array_equal(pixels[..., 0], pixels[..., i]) for i in (1, 2))
        return (pixels[..., 0] if is_grey else pixels), size


def _side_for(n_images: int, pixel_bytes: int) -> int:
    return next(side for side in _SIDES if n_images * pixel_bytes * side**2 <= _MAX_BYTES)


def _shrink(pixels: np.ndarray, side: int) -> np.ndarray:
    if pixels.ndim == 3:
        return np.dstack([_shrink(pixels[..., channel], side) for channel in range(3)])
    image = Image.fromarray(pixels)
    image.thumbnail((side, side), Image.Resampling.BILINEAR, reducing_gap=None)
    return np.asarray(image)


def _folder_of(name: str) -> str:
    return PurePosixPath(fold(name).replace("\\", "/")).parent.name


def _checked(images: np.ndarray, where: str) -> np.ndarray:
    try:
        return check_images(images)
    except InputError as error:
        raise InputError(f"{where}: {error}") from error


def _walk(folder: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for item in folder.iterdir():
        if is_clutter(item.name):
            continue
        if item.is_dir():
            yield from _walk(item, f"{prefix}{item.name}/")
        elif item.suffix.lower() in _SUFFIXES:
            yield prefix + item.name, item
