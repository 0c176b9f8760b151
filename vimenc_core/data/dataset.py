"""One subject's images and responses."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vimenc_core.digests import digest
from vimenc_core.errors import InputError
from vimenc_core.pixels import check_images
from vimenc_core.profiles import MIN_TEST_IMAGES, MIN_TRAIN_IMAGES, check_image_count

VISUAL_AREAS = ("V1", "V2", "V3", "V4", "LO")


def _no_text() -> np.ndarray:
    return np.array([], dtype=str)


@dataclass(eq=False, repr=False)
class Dataset:
    """Images, and the response of each voxel to each.

    Only the first four parameters are needed. A voxel that cannot be used keeps its place, with NaN for all
    its responses and an entry in `reasons`.

    Parameters
    ----------
    train_images : array of shape (n_train, height, width) or (n_train, height, width, 3)
        Pixels as uint8, uint16 or floats from 0 to 1.
    train_responses : array of shape (n_train, n_voxels)
        One row per image, in any unit. Kept as float32.
    test_images : array of shape (n_test, height, width) or (n_test, height, width, 3)
        Images that no model is fitted to.
    test_responses : array of shape (n_test, n_voxels)
        The responses that models are scored on.
    areas : array of str, shape (n_voxels,), default "all" for each
        The one area of each voxel. Networks are trained area by area.
    voxels : array of str, shape (n_voxels,), default "0", "1", ...
        The voxels' names.
    subject : str, default "S1"
        The subject's name.
    kind : str, default "study"
        "study", "simulated", "replica", "neuromatch", or "vim-1" for files that pass the archive's checksums.
    label : str, default "a study"
        The data as a sentence would mention it.
    reasons : array of str, shape (n_voxels,), default found from the responses
        Why a voxel cannot be used, and "" for one that can.
    notes : list of str, default empty
        What was decided while reading the files.
    checksums : dict of str, default empty
        The checksum of each file that was read.
    degrees : float, default None
        The width of an image in the visual field.
    ceiling : array of shape (n_voxels,), default None
        The best test correlation that each voxel's noise allows.
    volume : dict, default None
        The voxels' `positions` (n_voxels, 3) in a grid with this `shape` and `affine`.
    truth : dict of arrays, default None
        What a simulation planted.
    name : str, default "study"
        The data's plain name, such as that of a study's folder.
    train_names, test_names : array of str, shape (n_train,) and (n_test,), default "0", "1", ...
        Each image's file name.
    train_sessions, test_sessions : array of str, shape (n_train,) and (n_test,), default None
        The scan session that holds most of each image's trials; of equals, the first in which it was shown.
    regions : dict of bool arrays of shape (n_voxels,), default empty
        Named sets of voxels, which may overlap.
    features : dict, default empty
        The study's own features, as `{name: {"train": (n_train, n_features), "test": (n_test, n_features)}}`.
    surface : dict, default None
        For "left" and "right": which `columns` lie on which `vertices` of the hemisphere's `n_vertices`, and
        its `mesh`, which is None, "fsaverage", or a dict of `coordinates` and `faces`.
    pairs : list of str, default empty
        The first rows of a study's responses, each with the image that it was joined to.
    """

    train_images: np.ndarray
    train_responses: np.ndarray
    test_images: np.ndarray
    test_responses: np.ndarray
    areas: np.ndarray = field(default_factory=_no_text)
    voxels: np.ndarray = field(default_factory=_no_text)
    subject: str = "S1"
    kind: str = "study"
    label: str = "a study"
    reasons: np.ndarray = field(default_factory=_no_text)
    notes: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    degrees: float | None = None
    ceiling: np.ndarray | None = None
    volume: dict[str, Any] | None = None
    truth: dict[str, np.ndarray] | None = None
    name: str = "study"
    train_names: np.ndarray = field(default_factory=_no_text)
    test_names: np.ndarray = field(default_factory=_no_text)
    train_sessions: np.ndarray | None = None
    test_sessions: np.ndarray | None = None
    regions: dict[str, np.ndarray] = field(default_factory=dict)
    features: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    surface: dict[str, Any] | None = None
    pairs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.train_images, self.test_images = check_images(self.train_images), check_images(self.test_images)
        check_image_count(len(self.train_images) + len(self.test_images))
        train, test = (np.ascontiguousarray(r, np.float32) for r in (self.train_responses, self.test_responses))
        for name, images, responses, least in (
            ("training", self.train_images, train, MIN_TRAIN_IMAGES),
            ("test", self.test_images, test, MIN_TEST_IMAGES),
        ):
            if responses.shape != (len(images), train.shape[-1]):
                raise InputError(
                    f"The {name} responses are {responses.shape}. They need a row for each of the "
                    f"{len(images)} images, and the same voxels as columns in training and test."
                )
            if len(images) < least:
                raise InputError(f"There are {len(images)} {name} images; at least {least} are needed.")
        self._label_voxels(train.shape[1])
        self._label_images(len(train), len(test))

        # The extremes reveal NaN, infinity and constants without a temporary as large as the responses.
        low, high = train.min(axis=0), train.max(axis=0)
        missing = ~np.isfinite(np.stack([low, high, test.min(axis=0), test.max(axis=0)])).all(axis=0)
        found = np.select([missing, low == high], ["missing values", "constant"], "")
        known = self.reasons if len(self.reasons) else found
        self.reasons = np.where((found != "") & (known != ""), known, found)
        if not self.usable.any():
            raise InputError("No voxel is usable: each one is constant or has missing values.")
        self.train_responses, self.test_responses = (
            r if np.isnan(r[:, ~self.usable]).all() else np.where(self.usable, r, np.nan) for r in (train, test)
        )

    def _label_voxels(self, n: int) -> None:
        self.areas = _sized("areas", self.areas if _given(self.areas) else ["all"] * n, n, str)
        self.voxels = _sized("voxels", self.voxels if _given(self.voxels) else range(n), n, str)
        self.regions = {name: _sized(f"regions[{name!r}]", inside, n, bool) for name, inside in self.regions.items()}
        if self.ceiling is not None:
            self.ceiling = _sized("ceiling", self.ceiling, n, float)

    def _label_images(self, n_train: int, n_test: int) -> None:
        for side, n in (("train", n_train), ("test", n_test)):
            names, sessions = getattr(self, f"{side}_names"), getattr(self, f"{side}_sessions")
            # Numbers are counted afresh, so that `dataclasses.replace` can change the number of images.
            if not _given(names) or list(names) == [str(i) for i in range(len(names))]:
                names = range(n)
            setattr(self, f"{side}_names", _sized(f"{side}_names", names, n, str))
            if sessions is not None:
                setattr(self, f"{side}_sessions", _sized(f"{side}_sessions", sessions, n, str))
            for name, matrices in self.features.items():
                if len(shape := np.shape(matrices.get(side, ()))) != 2 or shape[0] != n:
                    raise InputError(f"features[{name!r}][{side!r}] must be ({n} images, n_features), not {shape}.")

    def __repr__(self) -> str:
        sizes = f"{len(self.train_images)} + {len(self.test_images)} images, {len(self.areas)} voxels"
        return f"<Dataset {self.subject} of {self.label}: {sizes}>"

    @property
    def usable(self) -> np.ndarray:
        """Which voxels can be fitted."""
        return self.reasons == ""

    @property
    def counts(self) -> dict[str, int]:
        """The usable voxels of each area. V1 to LO come in that order, and other areas as they first appear."""
        present = dict.fromkeys(self.areas[self.usable].tolist())
        ordered = [*(a for a in VISUAL_AREAS if a in present), *(a for a in present if a not in VISUAL_AREAS)]
        return {area: int((self.usable & (self.areas == area)).sum()) for area in ordered}

    @property
    def digest(self) -> str:
        """A hash of the images, responses and areas. It is never cached, since arrays can change in place."""
        return digest(self.train_images, self.train_responses, self.test_images, self.test_responses, self.areas)


def _given(labels: Any) -> bool:
    return labels is not None and len(labels) > 0


def _sized(name: str, values: Any, n: int, dtype: type) -> np.ndarray:
    array: np.ndarray = np.asarray(values, dtype=dtype)
    if array.shape != (n,):
        raise InputError(f"`{name}` must have {n} entries, to match the responses; its shape is {array.shape}.")
    return array
