"""What it takes for a measured value to agree with a published one."""

from collections.abc import Sequence
from dataclasses import dataclass

_ROUNDING = 1e-9  # So that a value exactly on the edge of a tolerance counts as inside.


@dataclass(frozen=True)
class Near:
    """Within `margin` of a value, or of the range from `low` to `high`."""

    low: float
    margin: float
    high: float | None = None
    unit: str = ""

    def holds(self, value: float) -> bool:
        """NaN agrees with nothing."""
        high = self.low if self.high is None else self.high
        return bool(self.low - self.margin - _ROUNDING <= value <= high + self.margin + _ROUNDING)

    def describe(self) -> tuple[str, str]:
        """The published value and the tolerance, in words."""
        span = f"{self.low:g}" if self.high is None else f"{self.low:g} to {self.high:g}"
        return span + self.unit, f"± {self.margin:g}{' points' if self.unit else ''}"


@dataclass(frozen=True)
class Above:
    """A percentage greater than a bound."""

    bound: float
    unit: str = "%"

    def holds(self, value: float) -> bool:
        """The bound itself is not enough."""
        return bool(value > self.bound)

    def describe(self) -> tuple[str, str]:
        """The published value and the tolerance, in words."""
        return "significant", f"above {self.bound:g}{self.unit}"


@dataclass(frozen=True)
class Same:
    """Exactly these items."""

    items: Sequence[str]
    unit: str = ""

    def holds(self, value: Sequence[str]) -> bool:
        """In any order."""
        return set(value) == set(self.items)

    def describe(self) -> tuple[str, str]:
        """The published value and the tolerance, in words."""
        return ", ".join(self.items), "the same"
