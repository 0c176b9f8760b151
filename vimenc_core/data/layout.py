"""Which file of a study folder plays which part."""

from pathlib import Path

from vimenc_core.data.images import is_clutter, natural_key
from vimenc_core.data.tables import has_column, read_table
from vimenc_core.errors import InputError, listing

TABLES = (".csv", ".tsv", ".txt")
_NIFTI = (".nii", ".nii.gz")
ROLES = {
    "images": ("", ".zip", ".npy"),
    "responses": (*TABLES, ".npy", ".mat", *_NIFTI),
    "voxels": TABLES,
    "trials": TABLES,
    "mask": _NIFTI,
    "areas": TABLES,
}


def study_subjects(folder: Path) -> dict[str, dict[str, Path]]:
    """Each subject's files by role. A subject's own folder adds to, and overrides, the study's."""
    shared = _files(folder)
    if "responses" in shared:
        subjects = dict.fromkeys(_subjects_in(shared["responses"]), shared)
    else:
        folders = [p for p in folder.iterdir() if p.is_dir() and not is_clutter(p.name) and p not in shared.values()]
        subjects = {p.name: shared | own for p in folders if "responses" in (own := _files(p))}
    for role in ("responses", "images"):
        if not subjects or any(role not in files for files in subjects.values()):
            names = [role + (suffix or "/") for suffix in ROLES[role]]
            raise InputError(f"{folder} is not a study: it has none of {listing(names)}.")
    return {name: subjects[name] for name in sorted(subjects, key=natural_key)}


def _subjects_in(responses: Path) -> list[str]:
    if responses.suffix.lower() in TABLES and has_column(responses, "subject"):
        table = read_table(responses, "image")
        if table.column("subject"):
            return table.required("subject")
    return ["S1"]


def _files(folder: Path) -> dict[str, Path]:
    files = {}
    contents = sorted(folder.iterdir())
    for role, suffixes in ROLES.items():
        matches = [path for path in contents if path.name.lower() in [role + suffix for suffix in suffixes]]
        if len(matches) > 1:
            raise InputError(f"{folder} has both {matches[0].name} and {matches[1].name}. Keep one of them.")
        if matches:
            files[role] = matches[0]
    return files
