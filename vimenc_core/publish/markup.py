"""Values to MyST and CSV, such that users' text stays text."""

import re
import string
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from vimenc_core.digests import digest

PAGES = "book/pages"
MISSING = "–"


@dataclass(frozen=True)
class Marked:
    """A table's cell that is more than plain text: `markdown` is for the page, and `text` for the CSV file."""

    text: str
    markdown: str

    def __str__(self) -> str:
        return self.text


def label(subject: str | None, name: str) -> str:
    """The name by which other pages refer to a figure, table or claim."""
    return (name if subject is None else f"{slug(subject)}-{name}").lower()


def link(text: str, target: str) -> Marked:
    """A link to a `label`."""
    return Marked(text, f"[{escape(text)}](#{target})")


def with_unit(text: str, unit: str) -> str:
    """Say `neuron`, or whatever the unit is, in the place of `voxel`."""

    def word(match: re.Match[str]) -> str:
        chosen = _plural(unit) if match[2] else unit
        return chosen[0].upper() + chosen[1:] if match[1] == "V" else chosen

    return re.sub(r"(?<![`.\w])([Vv])oxel(s?)(?![`\w]|\.csv)", word, text)


def counted(number: int, noun: str) -> str:
    """`1 image` or `1,750 images`."""
    return f"{number:,} {noun if number == 1 else _plural(noun)}"


def _plural(noun: str) -> str:
    return {"vertex": "vertices"}.get(noun, f"{noun}s")


def escape(text: object) -> str:
    """Text that Markdown will show as it is."""
    return re.sub(r"([\\`*_{}\[\]<>#|$&~!:@^-])", r"\\\1", " ".join(str(text).split()))


def slug(name: str) -> str:
    """A subject's name as a folder's. Unusual names get a hash, so that two never share a folder."""
    plain = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40]
    return name if plain == name else f"{plain or 'subject'}-{digest(name)[:6]}"


def in_words(items: Iterable[object], none: str = "no area") -> str:
    """`V1, V2 and V3`."""
    *first, last = [str(item) for item in items] or [none]
    return f"{', '.join(first)} and {last}" if first else last


def _show(value: Any, spec: str) -> str:
    if isinstance(value, Marked):
        return value.markdown
    if isinstance(value, list | tuple):
        return escape(in_words(value))
    if isinstance(value, float | np.floating) and not np.isfinite(value):
        return MISSING
    return escape(format(value, spec))


class _Escaping(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return _show(value, format_spec)


def fill(template: str, **values: Any) -> str:
    """`str.format` into Markdown. Text is escaped, lists become phrases, and NaN becomes a dash."""
    return _Escaping().format(template, **values)


def flatten(table: pd.DataFrame) -> pd.DataFrame:
    """A named index as ordinary columns."""
    return table.reset_index(drop=not any(table.index.names))


def markdown_table(table: pd.DataFrame, digits: int | Mapping[str, int]) -> str:
    """A pipe table, with numbers to the right. Columns of percentages get one decimal."""

    def cells(name: Any, column: pd.Series) -> list[str]:
        if name == "p":
            return ["p", "--:", *("<\N{NO-BREAK SPACE}0.001" if p < 0.001 else _show(p, ".3f") for p in column)]
        places = 1 if "%" in str(name) else digits.get(name, 3) if isinstance(digits, Mapping) else digits
        spec = {"f": f"z.{places}f", "i": ","}.get(column.dtype.kind, "")
        return [escape(name), "--:" if spec else ":--", *(_show(value, spec) or MISSING for value in column)]

    rows = zip(*(cells(name, column) for name, column in flatten(table).items()), strict=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def to_csv(table: pd.DataFrame) -> bytes:
    """CSV in which no text can be taken for a spreadsheet's formula."""

    def defuse(value: Any) -> Any:
        value = value.text if isinstance(value, Marked) else value
        return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value

    table = flatten(table).rename(columns=defuse)
    for name, column in table.items():
        if column.dtype.kind == "O" and any(defuse(value) is not value for value in column.unique()):
            table[name] = column.map(defuse)
    return table.to_csv(index=False, lineterminator="\n").encode()
