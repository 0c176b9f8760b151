"""A study's responses, one row per presentation, from a table, an array or a NIfTI file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vimenc_core.data.images import load_npy
from vimenc_core.data.layout import TABLES
from vimenc_core.data.matfile import read_mat
from vimenc_core.data.tables import Table, read_table
from vimenc_core.errors import InputError, listing

MAX_VALUES = 10**9
_NOT_VOXELS = {"image", "split", "subject", "session", "run", "trial", "repeat", "repetition", "index"}


@dataclass
class Recording:
    """Responses, with whatever their file says about rows and columns."""

    values: np.ndarray  # (n_presentations, n_voxels)
    rows: Table | None  # Names each row's image; without it rows follow the images' natural order.
    voxels: list[str] | None = None
    areas: list[str] | None = None
    volume: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


def read_recording(files: dict[str, Path], subject: str, n_images: int) -> Recording:
    """Read the responses of one subject."""
    path = files["responses"]
    if path.suffix.lower() in TABLES:
        return _from_table(_of_subject(read_table(path, "image"), subject))
    trials = _of_subject(read_table(files["trials"], "image"), subject) if "trials" in files else None
    n_rows = len(trials.rows) if trials else n_images
    expected = f"the {n_rows} rows of {trials.path.name}" if trials else f"the {n_rows} images"
    if ".nii" in path.name.lower():
        return replace(_from_nifti(files, n_rows, expected), rows=trials)
    if path.suffix.lower() == ".npy":
        array = load_npy(path)
    else:
        arrays = read_mat(path)
        named = [name for name in arrays if name.lower() == "responses"]
        fitting = named or [name for name, array in arrays.items() if n_rows in array.shape] or list(arrays)
        if len(fitting) != 1:
            raise InputError(f"{path} holds {listing(fitting) or 'no array'}. Name the responses 'responses'.")
        array = arrays[fitting[0]]
    _check_size(array.size, path)
    array = array[:, None] if array.ndim == 1 else array
    if array.dtype.kind not in "fiu" or array.ndim != 2 or n_rows not in array.shape:
        raise InputError(
            f"{path} is {array.dtype} {array.shape}; it must be a matrix of numbers with one axis for "
            f"{expected}. For repeats or a subset of the images, name each row's image in trials.csv."
        )
    if array.shape[0] == array.shape[1]:
        raise InputError(f"{path} is square, so either axis could be the images. Save it as responses.csv.")
    return Recording(np.array(array if len(array) == n_rows else array.T, dtype=float), trials)


def _check_size(n_values: int, path: Path) -> None:
    if n_values > MAX_VALUES:
        raise InputError(f"{path} holds {n_values:,} responses; the limit is {MAX_VALUES:,}.")


def _of_subject(table: Table, subject: str) -> Table:
    names = table.column("subject")
    if names is None or len(set(names)) == 1:
        return table
    kept = [i for i, name in enumerate(names) if name == subject]
    if not kept:
        raise InputError(f"{table.path} has no row for subject {subject!r}.")
    return replace(table, rows=[table.rows[i] for i in kept], lines=[table.lines[i] for i in kept])


def _from_table(table: Table) -> Recording:
    # pandas and R write row numbers under an empty first header.
    for i, name in enumerate(table.header):
        if i and not name and any(row[i].strip() for row in table.rows):
            raise InputError(f"{table.path}: column {i + 1} has values but no name.")
    columns = [
        i
        for i, name in enumerate(table.header)
        if name and name.casefold() not in _NOT_VOXELS and not name.startswith("Unnamed: ")
    ]
    text = [i for i in columns if table.is_text(i)]
    columns = [i for i in columns if i not in text]
    if not columns:
        raise InputError(f"{table.path} has no column of responses.")
    notes = (f"Columns of text were left out: {listing(table.header[i] for i in text)}.",) if text else ()
    return Recording(table.numbers(columns), table, [table.header[i] for i in columns], notes=notes)


def _from_nifti(files: dict[str, Path], n_rows: int, expected: str) -> Recording:
    import nibabel
    from nibabel.filebasedimages import ImageFileError

    path = files["responses"]
    if "mask" not in files:
        raise InputError(f"{path} needs mask.nii or mask.nii.gz, with a whole number for each area.")
    try:
        betas: Any = nibabel.load(path, keep_file_open=True)
        mask: Any = nibabel.funcs.squeeze_image(nibabel.load(files["mask"]))
        if betas.shape != (*mask.shape, n_rows) or len(mask.shape) != 3:
            raise InputError(f"{path} is {betas.shape}; it must be the mask's {mask.shape} by {expected}.")
        if not np.allclose(betas.affine, mask.affine, atol=1e-3):
            raise InputError(f"{path} and {files['mask'].name} have different affines. Resample the mask.")
        codes = np.nan_to_num(mask.get_fdata())
        if not np.allclose(codes, codes.round(), atol=1e-3):
            raise InputError(f"{files['mask']} holds fractions. Give each area a whole number, and 0 elsewhere.")
        inside = codes.round() != 0
        _check_size(int(inside.sum()) * n_rows, path)
        values = np.stack([np.asarray(betas.dataobj[..., row], dtype=float)[inside] for row in range(n_rows)])
    except (ImageFileError, OSError, EOFError) as error:
        raise InputError(f"{path} or its mask is not a readable NIfTI file ({error}).") from error
    areas = [str(int(code)) for code in codes[inside].round()]
    if "areas" in files:
        table = read_table(files["areas"], "label")
        names = dict(zip(table.required("label"), table.required("area"), strict=True))
        if missing := sorted(set(areas) - names.keys()):
            raise InputError(f"{files['areas']} gives no area for the mask's labels {listing(missing)}.")
        areas = [names[code] for code in areas]
    positions = np.argwhere(inside)
    voxels = ["_".join(map(str, position)) for position in positions]
    return Recording(values, None, voxels, areas, {"positions": positions, "shape": mask.shape, "affine": mask.affine})
