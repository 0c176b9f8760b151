"""The options that every way of running the book shares."""

from dataclasses import dataclass, replace
from typing import Any

from vimenc_core.data.sources import NAMED_SOURCES, Source
from vimenc_core.errors import InputError, check_choice
from vimenc_core.features.weights import split_backbone
from vimenc_core.profiles import PROFILES
from vimenc_core.runs.selection import HELD_OUT, PROTOCOLS


@dataclass(frozen=True)
class Settings:
    """An empty `profile` or `backbone` takes the default of the data."""

    data: str = "demo"
    profile: str = ""
    backbone: str = ""
    protocol: str = HELD_OUT
    device: str | None = None
    seeds: int = 1
    hierarchy: str | None = None  # Areas from low to high, with commas between.
    all_images: bool = False

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        """Check the options, fill in defaults, and make paths hold from any working folder."""
        settings = cls(**{name: value for name, value in options.items() if value is not None})
        source = Source(settings.data)
        is_vim1 = source.format in ("vim-1", "neuromatch")
        profile = settings.profile or ("paper" if is_vim1 else "quick")
        architecture, weights = split_backbone(str(settings.backbone or ("alexnet" if is_vim1 else "resnet18")))
        check_choice("profile", profile, PROFILES)
        check_choice("protocol", settings.protocol, PROTOCOLS)
        if not isinstance(settings.seeds, int) or settings.seeds < 1:
            raise InputError(f"seeds must be a whole number from 1 up, not {settings.seeds!r}.")
        if not isinstance(settings.all_images, bool):
            raise InputError(f"all_images must be True or False, not {settings.all_images!r}.")
        return replace(
            settings,
            data=source.name if source.name in NAMED_SOURCES else str(source.path),
            profile=profile,
            backbone=f"{architecture}:{weights}" if weights else architecture,
        )
