"""The options that every way of running the book shares."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from vimenc_core.data.dataset import Dataset
from vimenc_core.data.sources import NAMED_SOURCES, Source
from vimenc_core.errors import InputError, check_choice
from vimenc_core.features.weights import split_backbone
from vimenc_core.profiles import PROFILES, Profile, get_profile
from vimenc_core.runs.plan import PARTS
from vimenc_core.runs.selection import HELD_OUT, PROTOCOLS


@dataclass(frozen=True)
class Settings:
    """The options of `vimenc book`. An empty one takes the default of the data."""

    data: str = "demo"
    profile: str | Profile = ""
    backbone: str = ""
    protocol: str = HELD_OUT
    device: str | None = None
    seeds: int | None = None
    hierarchy: str | None = None  # Areas from low to high, with commas between.
    parts: tuple[str, ...] = PARTS
    unit: str | None = None  # What to call a column of the responses.
    all_images: bool = False

    @classmethod
    def of(cls, data: str | Path | Dataset = "demo", **options: Any) -> Settings:
        """Check the options, fill in defaults, and make paths hold from any working folder."""
        for name in options:
            check_choice("option", name, OPTIONS)
        settings = cls(**{name: value for name, value in options.items() if value is not None})
        if isinstance(data, Dataset):
            name, is_vim1 = "", data.kind in VIM1_KINDS
        else:
            source = Source(data)
            name = source.name if source.name in NAMED_SOURCES else str(source.path)
            is_vim1 = source.format in ("vim-1", "neuromatch")
        profile = settings.profile or ("paper" if is_vim1 else "quick")
        get_profile(profile)
        architecture, weights = split_backbone(str(settings.backbone or ("alexnet" if is_vim1 else "resnet18")))
        check_choice("protocol", settings.protocol, PROTOCOLS)
        parts = [settings.parts] if isinstance(settings.parts, str) else settings.parts or PARTS
        for part in parts:
            check_choice("part", part, PARTS)
        if settings.seeds is not None and (type(settings.seeds) is not int or settings.seeds < 1):
            raise InputError(f"seeds must be a whole number from 1 up, not {settings.seeds!r}.")
        if settings.unit is not None and not (str(settings.unit).isalpha() and len(settings.unit) <= 20):
            raise InputError(f"unit must be one word in the singular, such as 'neuron', not {settings.unit!r}.")
        if not isinstance(settings.all_images, bool):
            raise InputError(f"all_images must be True or False, not {settings.all_images!r}.")
        backbone = f"{architecture}:{weights}" if weights else architecture
        parts = tuple(part for part in PARTS if part in parts)
        return replace(settings, data=name, profile=profile, backbone=backbone, parts=parts)

    @property
    def sizes(self) -> Profile:
        """The profile's sizes."""
        return get_profile(self.profile)

    @property
    def profile_name(self) -> str:
        """A user's own profile is never shown under the name of the one that it was copied from."""
        return next((name for name, sizes in PROFILES.items() if sizes == self.sizes), "custom")

    def options(self) -> dict[str, Any]:
        """The settings as keywords for `Run`."""
        return {name: getattr(self, name) for name in OPTIONS}


OPTIONS = tuple(field.name for field in fields(Settings))
VIM1_KINDS = ("vim-1", "replica", "neuromatch")  # Data with vim-1's layout, whether or not it is genuine.
