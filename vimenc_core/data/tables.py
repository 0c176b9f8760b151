"""Delimited text as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from vimenc_core.errors import InputError, listing

MAX_BYTES = 10**9
_HEADER_LINES = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER_START = re.compile(r"\W*\d")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass
class Table:
    """Cells as text, with the line of the file that each row came from."""

    path: Path
    header: list[str]
    rows: list[list[str]]
    lines: list[int]

    def column(self, name: str) -> list[str] | None:
        """The column of this name in any letter case, if there is one."""
        names = [cell.casefold() for cell in self.header]
        return [row[names.index(name)].strip() for row in self.rows] if name in names else None

    def required(self, name: str) -> list[str]:
        """A column that must exist and have no empty cell."""
        cells = self.column(name)
        if cells is None:
            raise InputError(f"{self.path} has no {name!r} column; it has {listing(self.header)}.")
        if "" in cells:
            raise InputError(f"{self.path}, line {self.lines[cells.index('')]}: {name!r} is empty.")
        return cells

    def is_text(self, column: int) -> bool:
        """Whether a column holds words and no cell that even starts as a number."""
        if any(_NUMBER_START.match(row[column]) for row in self.rows):
            return False
        return any(row[column].strip().casefold() not in _MISSING for row in self.rows)

    def numbers(self, columns: list[int]) -> np.ndarray:
        """(n_rows, n_columns), with NaN where a value is missing."""
        cells = [[row[column] for column in columns] for row in self.rows]
        try:
            return np.array(cells, dtype=float)
        except ValueError:
            self._check_commas(cells)
        values = np.full((len(cells), len(columns)), np.nan)
        for i, row in enumerate(cells):
            for j, cell in enumerate(row):
                try:
                    if cell.strip().casefold() not in _MISSING:
                        values[i, j] = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
                except ValueError:
                    where = f"{self.path}, line {self.lines[i]}, column {self.header[columns[j]]!r}"
                    raise InputError(f"{where}: {cell!r} is not a number.") from None
        return values

    def _check_commas(self, cells: list[list[str]]) -> None:
        """A comma is a decimal mark only if nothing suggests that it groups thousands."""
        commas = [(i, cell.strip()) for i, row in enumerate(cells) for cell in row if "," in cell]
        if commas and (
            any("." in cell for row in cells for cell in row)
            or all(_MAYBE_THOUSANDS.fullmatch(cell) for _, cell in commas)
        ):
            row, cell = commas[0]
            raise InputError(
                f"{self.path}, line {self.lines[row]}: the comma in {cell!r} is ambiguous. "
                "Save the numbers with one kind of decimal mark and no thousands separator."
            )


def has_column(path: Path, name: str) -> bool:
    """Whether the file's first lines name such a column. Reads no further."""
    return _find_header(_lines(path, _HEADER_LINES), name) is not None


def _lines(path: Path, most: int | None = None) -> list[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB for a table. Save it as an array.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            return list(islice(file, most))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _find_header(lines: list[str], key: str) -> tuple[int, str] | None:
    """The first line with `key` as a cell, and the delimiter next to it."""
    pattern = re.compile(rf'(?:^|([,;\t])) *"? *{key} *"? *(?:([,;\t])|$)', re.IGNORECASE)
    matches = ((number, pattern.search(line)) for number, line in enumerate(lines[:_HEADER_LINES]))
    return next(((number, match[1] or match[2] or ",") for number, match in matches if match), None)


def read_table(path: Path, key: str) -> Table:
    """Read the table whose header has a `key` column."""
    lines = _lines(path)
    if (found := _find_header(lines, key)) is None:
        raise InputError(f"{path} has no header with a column named {key!r}.")
    start, delimiter = found
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        numbered = [(start + reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from error
    (_, header), *body = numbered
    header = [cell.strip() for cell in header]
    while not header[-1]:
        header.pop()
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has more than one column named {listing(repeated)}.")
    if not body:
        raise InputError(f"{path} has no rows below its header.")
    for line, row in body:
        if len(row) < len(header) or any(cell.strip() for cell in row[len(header) :]):
            raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {len(header)}.")
    return Table(path, header, [row for _, row in body], [line for line, _ in body])
