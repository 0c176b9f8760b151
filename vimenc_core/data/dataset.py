"""One subject's images and responses."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vimenc_core.digests import digest
from vimenc_core.errors import InputError
from vimenc_core.pixels import check_images
from vimenc_core.profiles import MIN_TEST_IMAGES, MIN_TRAIN_IMAGES, check_image_count

VISUAL_AREAS = ("V1", "V2", "V3", "V4", "LO")


@dataclass(eq=False, repr=False)
class Dataset:
    """Images, and the response of each voxel to each.

    `train_images` and `test_images` are `(n, height, width)` or `(n, height, width, 3)`. `train_responses` and
    `test_responses` are `(n, n_voxels)`, and `areas` and `voxels` label their columns. A voxel that cannot be
    used keeps its place, with NaN for all its responses and an entry in `reasons`.
    """

    train_images: np.ndarray
    train_responses: np.ndarray
    test_images: np.ndarray
    test_responses: np.ndarray
    areas: np.ndarray
    voxels: np.ndarray
    subject: str = "S1"
    kind: str = "study"  # "vim-1" is kept for files that pass the archive's checksums.
    label: str = "a study"
    reasons: np.ndarray = field(default_factory=lambda: np.array([], dtype=str))
    notes: list[str] = field(default_factory=list)
    checksums: dict[str, str] = field(default_factory=dict)
    degrees: float | None = None  # The width of an image in the visual field.
    ceiling: np.ndarray | None = None  # The best test correlation that each voxel's noise allows.
    volume: dict[str, Any] | None = None  # `positions` (n_voxels, 3), `shape` and `affine`
    truth: dict[str, np.ndarray] | None = None  # What a simulation planted.

    def __post_init__(self) -> None:
        self.train_images, self.test_images = check_images(self.train_images), check_images(self.test_images)
        self.areas, self.voxels = np.asarray(self.areas, dtype=str), np.asarray(self.voxels, dtype=str)
        train, test = (np.array(r, np.float32, order="C") for r in (self.train_responses, self.test_responses))
        check_image_count(len(train) + len(test))
        for name, images, responses, least in (
            ("training", self.train_images, train, MIN_TRAIN_IMAGES),
            ("test", self.test_images, test, MIN_TEST_IMAGES),
        ):
            if responses.shape != (len(images), len(self.areas)) or len(self.voxels) != len(self.areas):
                raise InputError(
                    f"The {name} responses are {responses.shape}, for {len(images)} images, "
                    f"{len(self.voxels)} voxel names and {len(self.areas)} area labels."
                )
            if len(images) < least:
                raise InputError(f"There are {len(images)} {name} images; at least {least} are needed.")
        missing = ~(np.isfinite(train).all(axis=0) & np.isfinite(test).all(axis=0))
        found = np.select([missing, (train == train[0]).all(axis=0)], ["missing values", "constant"], "")
        known = self.reasons if len(self.reasons) else found
        self.reasons = np.where((found != "") & (known != ""), known, found)
        if not self.usable.any():
            raise InputError("No voxel is usable: each one is constant or has missing values.")
        train[:, ~self.usable] = test[:, ~self.usable] = np.nan
        self.train_responses, self.test_responses = train, test

    def __repr__(self) -> str:
        sizes = f"{len(self.train_images)} + {len(self.test_images)} images, {len(self.areas)} voxels"
        return f"<Dataset {self.subject} of {self.label}: {sizes}>"

    @property
    def usable(self) -> np.ndarray:
        """Which voxels can be fitted."""
        return self.reasons == ""

    @property
    def counts(self) -> dict[str, int]:
        """Usable voxels per area: V1 to LO in that order, then other areas as they first appear."""
        present = dict.fromkeys(self.areas[self.usable].tolist())
        ordered = [*(a for a in VISUAL_AREAS if a in present), *(a for a in present if a not in VISUAL_AREAS)]
        return {area: int((self.usable & (self.areas == area)).sum()) for area in ordered}

    @cached_property
    def digest(self) -> str:
        """A hash of all that a fit can depend on."""
        return digest(self.train_images, self.train_responses, self.test_images, self.test_responses, self.areas)
