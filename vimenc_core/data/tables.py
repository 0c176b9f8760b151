"""Delimited text as people and spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vimenc_core.errors import InputError, listing

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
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


def read_table(path: Path, key: str) -> Table:
    """Read the table whose header has a `key` column. The header's own line shows the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    lines = io.StringIO(text).readlines()
    pattern = re.compile(rf'(?:^|([,;\t])) *"? *{key} *"? *(?:([,;\t])|$)', re.IGNORECASE)
    headers = [(number, match) for number, line in enumerate(lines[:50]) if (match := pattern.search(line))]
    if not headers:
        raise InputError(f"{path} has no header with a column named {key!r}.")
    start, match = headers[0]
    reader = csv.reader(lines[start:], delimiter=match[1] or match[2] or ",", skipinitialspace=True)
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
