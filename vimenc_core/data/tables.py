"""Delimited text as people and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from pathlib import Path

import numpy as np

from vimenc_core.errors import InputError, listing

MAX_BYTES = 10**9
_HEADER_LINES = 50
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER_START = re.compile(r"\W*\d")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# What else labs call a column. Each name may also end as in `stim_file`, `unitID` or `run number`.
_SYNONYMS = {
    "image": "img|stimulus|stimuli|stim|picture|file",
    "subject": "subj|sub|participant|patient|animal|monkey",
    "session": "sess|ses|day|date|scan.?day",
    "run": "block|scan",
    "repeat": "repetition|rep|presentation",
    "voxel": "vox|vertex|unit|neuron|cell|cluster|channel|chan|ch|electrode|site|sensor|parcel",
    "area": "roi|region|brain.?area|visual.?area",
    "region": "roi|area",
    "hemisphere": "hemi",
    "ceiling": "noise.?ceiling",
}
_ENDINGS = "(?:[ _.-]?(?:id|idx|index|number|num|no|nr|name|label|file|path|from.[01]))*"


@dataclass
class Table:
    """Cells as text, with the line of the file that each row came from."""

    path: Path
    header: list[str]
    cells: np.ndarray
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> Table:
        """Some of the rows."""
        return replace(self, cells=self.cells[rows], lines=self.lines[rows])

    def find(self, name: str) -> list[int]:
        """The columns that go by this name or a synonym: the name itself first, then any that hold file names."""
        pattern = re.compile(_spellings(name), re.IGNORECASE)
        found = {i: cell.casefold() for i, cell in enumerate(self.header) if pattern.fullmatch(cell)}
        return sorted(found, key=lambda i: (found[i] != name, not re.search("file|path|name", found[i])))

    def column(self, name: str) -> list[str] | None:
        """The column that `find` puts first, if there is one."""
        return self.cells[:, found[0]].tolist() if (found := self.find(name)) else None

    def required(self, name: str) -> list[str]:
        """A column that must exist and have no empty cell."""
        cells = self.column(name)
        if cells is None:
            raise InputError(f"{self.path} has no {name!r} column; it has {listing(self.header)}.")
        if "" in cells:
            raise InputError(f"{self.path}, line {self.lines[cells.index('')]}: {name!r} is empty.")
        return cells

    def named(self) -> list[int]:
        """The columns that have a name. pandas and R write row numbers under an empty first header."""
        for i, name in enumerate(self.header):
            if i and not name and (self.cells[:, i] != "").any():
                raise InputError(f"{self.path}: column {i + 1} has values but no name.")
        return [i for i, name in enumerate(self.header) if name and not name.startswith("Unnamed: ")]

    def is_text(self, column: int) -> bool:
        """Whether a column holds words and no cell that even starts as a number."""
        if any(_NUMBER_START.match(cell) for cell in self.cells[:, column]):
            return False
        return any(cell.casefold() not in _MISSING for cell in self.cells[:, column])

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """(n_rows, n_columns), with NaN where a value is missing."""
        values, checked = np.empty((len(self), len(columns))), False
        for j, column in enumerate(columns):
            try:
                values[:, j] = self.cells[:, column].astype(float)
            except ValueError:
                if not checked:
                    self._check_commas(columns)
                    checked = True
                values[:, j] = [self._number(cell, row, column) for row, cell in enumerate(self.cells[:, column])]
        return values

    def _number(self, cell: str, row: int, column: int) -> float:
        if cell.casefold() in _MISSING:
            return np.nan
        try:
            return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            where = f"{self.path}, line {self.lines[row]}, column {self.header[column]!r}"
            raise InputError(f"{where}: {cell!r} is not a number.") from None

    def _check_commas(self, columns: Sequence[int]) -> None:
        """A comma is a decimal mark only if nothing suggests that it groups thousands."""
        commas, points = ((np.strings.find(self.cells, mark) >= 0)[:, columns] for mark in ",.")
        cells = (cell for j, column in enumerate(columns) for cell in self.cells[commas[:, j], column])
        if commas.any() and (points.any() or all(_MAYBE_THOUSANDS.fullmatch(cell) for cell in cells)):
            row, j = divmod(int(commas.argmax()), len(columns))
            raise InputError(
                f"{self.path}, line {self.lines[row]}: the comma in {self.cells[row, columns[j]]!r} is ambiguous. "
                "Save the numbers with one kind of decimal mark and no thousands separator."
            )


def has_column(path: Path, key: str, name: str) -> bool:
    """Whether the header that has a `key` column also has this one. Reads no further."""
    header = next(_rows(path, *found))[1] if (found := _find_header(path, key)) else []
    return any(re.fullmatch(_spellings(name), cell, re.IGNORECASE) for cell in header)


def read_table(path: Path, key: str) -> Table:
    """Read the table whose header has a `key` column."""
    if (found := _find_header(path, key)) is None:
        raise InputError(f"{path} has no header with a column named {key!r}.")
    rows = _rows(path, *found)
    header, first = next(rows)[1], list(islice(rows, 20))
    if not first:
        raise InputError(f"{path} has no rows below its header.")
    if all(len(row) == len(header) + 1 for _, row in first) and any(row[-1] for _, row in first):
        header.insert(0, "")  # R's write.table gives its row names no header cell.
    while not header[-1]:
        header.pop()
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path} has more than one column named {listing(repeated)}.")

    # NumPy's strings take a quarter of the memory of Python's, so rows are converted a batch at a time.
    body, width, cells, lines = chain(first, rows), len(header), [], []
    while batch := list(islice(body, 10**6 // width + 1)):
        for line, row in batch:
            if len(row) < width or any(row[width:]):
                raise InputError(f"{path}, line {line}: {len(row)} cells, but the header has {width}.")
            lines.append(line)
        cells.append(np.array([row[:width] for _, row in batch], np.dtypes.StringDType()))
    return Table(path, header, np.concatenate(cells), np.array(lines))


def _spellings(name: str) -> str:
    return f"(?:{name}|{_SYNONYMS[name]}){_ENDINGS}" if name in _SYNONYMS else name


def _lines(path: Path) -> Iterator[str]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES / 1e9:g} GB for a table. Save it as an array.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _rows(path: Path, start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(islice(_lines(path), start, None), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start + reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}.") from error


def _find_header(path: Path, key: str) -> tuple[int, str] | None:
    """The first line with `key` as a cell, and the delimiter next to it."""
    lines = list(islice(_lines(path), _HEADER_LINES))
    # Spaces and synonyms are tried last, since a title above the header could have either.
    for marks, name in product((",;\t", " "), (key, _spellings(key))):
        pattern = re.compile(rf'(?:^|([{marks}])) *"? *{name} *"? *(?:([{marks}])|$)', re.IGNORECASE)
        for number, line in enumerate(lines):
            if match := pattern.search(line):
                return number, match[1] or match[2] or ","
    return None
