"""A user's own experiment: joining images to responses, averaging repeats and splitting."""

from pathlib import Path

import numpy as np

from vimenc_core.data.dataset import VISUAL_AREAS, Dataset
from vimenc_core.data.images import ImageSet
from vimenc_core.data.recordings import Recording, read_recording
from vimenc_core.data.tables import Table, read_table
from vimenc_core.errors import InputError, listing
from vimenc_core.pixels import identities
from vimenc_core.profiles import MIN_TEST_IMAGES, MIN_TRAIN_IMAGES

_IS_TEST = {"train": False, "training": False, "trn": False, "test": True, "testing": True}


def read_study(files: dict[str, Path], subject: str, name: str) -> Dataset:
    """Read one subject. Images come in natural order, and identical pictures count as repeats."""
    image_set = ImageSet(files["images"])
    recording = read_recording(files, subject, len(image_set.names))
    rows = recording.rows
    places = image_set.find(rows.required("image"), rows.path) if rows else np.arange(len(image_set.names))
    shown, of_row = np.unique(places, return_inverse=True)
    images = image_set.read(shown)
    numbers = identities(images)
    images, of_row = images[np.unique(numbers, return_index=True)[1]], numbers[of_row]
    if len(images) < (least := MIN_TRAIN_IMAGES + MIN_TEST_IMAGES):
        raise InputError(f"{files['responses']} covers {len(images)} different images; {least} are needed.")

    repeats = np.bincount(of_row)
    means = np.zeros((len(images), recording.values.shape[1]))
    np.add.at(means, of_row, recording.values)
    means /= repeats[:, None]

    notes = list(recording.notes)
    if rows and rows.column("split"):
        test = _given_split(rows, of_row)
    else:
        n_test = min(120, max(MIN_TEST_IMAGES, len(images) // 5))
        test = np.random.default_rng(0).permutation(len(images)) < n_test
        notes.append(f"The study gives no split, so {n_test} test images were drawn with a fixed seed.")
    if len(shown) < len(image_set.names):
        notes.append(f"{len(image_set.names) - len(shown)} images have no responses and were left out.")
    if repeats.max() > 1:
        notes.append(f"{len(of_row)} presentations were averaged into {len(images)} images.")
    if test.all() or not test.any():
        raise InputError(f"{files['responses']}: the split needs both 'train' and 'test' rows.")
    voxels, areas = _label_voxels(recording, files.get("voxels"))
    return Dataset(
        train_images=images[~test],
        train_responses=means[~test],
        test_images=images[test],
        test_responses=means[test],
        areas=np.array(_unify_spelling(areas)),
        voxels=np.array(voxels),
        subject=subject,
        label=f"the study {name}",
        notes=notes,
        ceiling=_ceiling(recording.values - means[of_row], means, repeats, test),
        volume=recording.volume,
    )


def _given_split(rows: Table, of_row: np.ndarray) -> np.ndarray:
    first: dict[int, tuple[bool, int]] = {}
    for image, label, line in zip(of_row, rows.required("split"), rows.lines, strict=True):
        if label.casefold() not in _IS_TEST:
            raise InputError(f"{rows.path}, line {line}: the split must be 'train' or 'test', not {label!r}.")
        is_test, earlier = first.setdefault(image, (_IS_TEST[label.casefold()], line))
        if is_test != _IS_TEST[label.casefold()]:
            raise InputError(
                f"{rows.path}: lines {earlier} and {line} put the same picture on both sides of the split. "
                "Keep all its repeats on one side, or drop the split column."
            )
    return np.array([first[image][0] for image in range(len(first))])


def _ceiling(deviations: np.ndarray, means: np.ndarray, repeats: np.ndarray, test: np.ndarray) -> np.ndarray | None:
    """The correlation of the true signal with the test means, from the scatter among repeats."""
    freedom = repeats.sum() - len(repeats)
    if freedom < 10:
        return None
    with np.errstate(invalid="ignore"):
        noise = np.square(deviations).sum(axis=0) / freedom
        signal = (means.var(axis=0, ddof=1) - noise * np.mean(1 / repeats)).clip(0)
        return np.sqrt(signal / (signal + noise * np.mean(1 / repeats[test])))


def _label_voxels(recording: Recording, path: Path | None) -> tuple[list[str], list[str]]:
    n_voxels = recording.values.shape[1]
    voxels = recording.voxels or [str(i) for i in range(n_voxels)]
    if path is None:
        return voxels, recording.areas or ["all"] * n_voxels
    table = read_table(path, "voxel")
    names, areas = table.required("voxel"), table.required("area")
    if len(set(names)) < len(names):
        raise InputError(f"{path} lists {listing({n for n in names if names.count(n) > 1})} more than once.")
    if recording.voxels is None:
        if len(names) != n_voxels:
            raise InputError(f"{path} has {len(names)} rows, but the responses have {n_voxels} voxels.")
        # Numbers from 0 or 1 are the array's columns, however the table is sorted. Names follow its rows.
        for numbers in ([str(i + first) for i in range(n_voxels)] for first in (0, 1)):
            if set(numbers) == set(names):
                voxels = numbers
                break
        else:
            return names, areas
    pairs = list(zip(names, areas, strict=True))
    area_of = {name.casefold(): area for name, area in pairs} | dict(pairs)
    if missing := [voxel for voxel in voxels if voxel not in area_of and voxel.casefold() not in area_of]:
        raise InputError(f"{path} gives no area for {listing(missing)}.")
    return voxels, [area_of.get(voxel) or area_of[voxel.casefold()] for voxel in voxels]


def _unify_spelling(areas: list[str]) -> list[str]:
    """`v1` is V1. Other names keep the letter case in which they first appear."""
    spelling = {area.casefold(): area for area in VISUAL_AREAS}
    return [spelling.setdefault(area.casefold(), area) for area in areas]
