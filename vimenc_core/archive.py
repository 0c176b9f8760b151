"""One file format for models and results: nested values and arrays in safetensors, with no pickle."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from vimenc_core.errors import InputError

FORMAT_VERSION = 1


class DamagedArchive(InputError):
    """The file is cut short, or is not one of ours."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A folder, because safetensors writes through a private file of its own, which a kill would strand.
    with TemporaryDirectory(".part", f"{path.name}.", path.parent) as folder:
        (scratch := Path(folder) / path.name).touch()
        mode = scratch.stat().st_mode
        yield scratch
        scratch.chmod(mode)
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def write(path: Path, **sections: Any) -> None:
    """Save dicts, lists, JSON values, arrays and tensors. Each section can be read alone."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        if array.dtype.kind == "U":
            return {"__text__": array.tolist()}
        if array.dtype.kind == "O":
            raise TypeError(f"Cannot save a {type(value).__name__}.")
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = np.require(array, requirements="C")
        return {"__array__": name}

    metadata = {name: json.dumps(tree, default=set_aside) for name, tree in sections.items()}
    with replacing(path) as scratch:
        try:
            save_file(arrays, scratch, {**metadata, "vimenc_format": str(FORMAT_VERSION)})
        except SafetensorError as error:
            raise OSError(f"Could not write {path}: {error}") from error


def read(path: Path, section: str) -> Any:
    """Load one section, with arrays as NumPy; None if the file has no such section."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if int(metadata["vimenc_format"]) > FORMAT_VERSION:
                raise InputError(f"{path} was written by a later vimenc. Upgrade vimenc to open it.")

            def restore(node: dict[str, Any]) -> Any:
                if "__array__" in node:
                    return file.get_tensor(node["__array__"])
                return np.array(node["__text__"], dtype=str) if "__text__" in node else node

            return json.loads(metadata.get(section, "null"), object_hook=restore)
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise DamagedArchive(f"{path} is damaged, or is not a vimenc file ({error}).") from error
