"""Receptive fields, preferred layers and brain maps."""

import gzip

import numpy as np
import pandas as pd

from vimenc_core.analysis.accuracy import by_area
from vimenc_core.data.dataset import Dataset
from vimenc_core.runs.run import Run


def receptive_fields(run: Run, name: str) -> pd.DataFrame:
    """The fields of the voxels that a model predicts.

    `x`, `y` and `radius` are fractions of the image, from its top left. `eccentricity` and `size` are in
    degrees where the data gives them, and otherwise in image widths.
    """
    table = pd.DataFrame({item: run.per_voxel(name, item) for item in ("x", "y", "radius")})
    scale = run.data.degrees or 1
    table = table.assign(
        eccentricity=scale * np.hypot(table["x"] - 0.5, table["y"] - 0.5), size=scale * table["radius"]
    )
    return table[run.accuracy(name) > run.threshold]


def size_lines(fields: pd.DataFrame) -> pd.DataFrame:
    """Per area, the least-squares line of size on eccentricity."""
    rows = {}
    for area, table in by_area(fields).items():
        enough = len(table) > 2 and table["eccentricity"].std() > 1e-6
        slope, intercept = np.polyfit(table["eccentricity"], table["size"], 1) if enough else (np.nan, np.nan)
        rows[area] = {
            "voxels": len(table),
            "median size": table["size"].median(),
            "intercept": intercept,
            "slope": slope,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("area")


def preferred_layers(run: Run, name: str) -> pd.DataFrame:
    """Per area, the percentage of its significant voxels that use each layer."""
    layers = run.details(name)["layers"]
    chosen = run.per_voxel(name, "best_layers").where(run.accuracy(name) > run.threshold)
    shares = {
        area: 100 * values.value_counts(normalize=True).reindex(range(len(layers)), fill_value=0)
        for area, values in by_area(chosen).items()
    }
    return pd.DataFrame(shares).T.set_axis(layers, axis=1).rename_axis("area")


def layer_scores(run: Run, name: str) -> pd.DataFrame:
    """Per area, the mean of the scores on training images by which a model chose among layers."""
    details = run.details(name)
    means = {area: np.nanmean(details["layer_scores"][:, run.data.areas == area], axis=1) for area in run.data.counts}
    return pd.DataFrame(means, details["layers"]).T


def at_voxels(values: np.ndarray, like: pd.Series | pd.DataFrame, name: str) -> pd.Series:
    """From one value per column of the data, those of the voxels in `like`."""
    return pd.Series(values[like.index.get_level_values("voxel")], like.index, name=name)


def to_volume(values: pd.Series, data: Dataset) -> np.ndarray:
    """Per-voxel values in the scanner's grid, with NaN elsewhere."""
    assert data.volume is not None
    volume = np.full(data.volume["shape"], np.nan, np.float32)
    volume[tuple(data.volume["positions"][values.index.get_level_values("voxel")].T)] = values
    return volume


def nifti_bytes(volume: np.ndarray, affine: np.ndarray, description: str) -> bytes:
    """A `.nii.gz` file. Its header is new, so it cannot inherit a mask's integer type."""
    import nibabel

    image = nibabel.Nifti1Image(volume, affine)
    image.header["descrip"] = description.encode("ascii", "replace")[:79]
    return gzip.compress(image.to_bytes(), mtime=0)
