"""Reads tables of numbers from delimited text, as people, loggers and spreadsheets save them.

Cells may be separated by commas, semicolons, tabs or spaces. Titles, empty rows and `# ` comments are
skipped, and a unit may stand in a column's name or in a row below it. Whatever could be read in two ways
raises an `InputError` that says what to specify.
"""

import csv
import gzip
import math
import re
import unicodedata
import zlib
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quietloop.errors import InputError

MAX_CHARACTERS = 256_000_000
MAX_LINES = 4_000_000
MAX_COLUMNS = 2_000

# How headers spell units, and the factor to SI. The first spellings are the ones that messages offer.
TIME = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "μs": 1e-6, "sec": 1.0, "msec": 1e-3, "usec": 1e-6}
TIME |= {"seconds": 1.0, "milliseconds": 1e-3, "millis": 1e-3, "microseconds": 1e-6, "micros": 1e-6}
ANGLE = {"rad": 1.0, "radians": 1.0} | dict.fromkeys(("deg", "degrees", "°"), math.pi / 180)
VOLTAGE = {"v": 1.0, "mv": 1e-3, "volt": 1.0, "volts": 1.0}
_UNITS = TIME | ANGLE | VOLTAGE

_MISSING = {"", "-", "*", "nan", "na", "n/a", "#n/a", "null", "none", "lost", "timeout"}
_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_QUOTED = re.compile(r'(?<![^,;\t\n]) *"((?:[^"]++|"")*+)" *(?![^,;\t\n])')  # a whole cell
_PREAMBLE = 500  # lines in which the first row of numbers is looked for


@dataclass(frozen=True)
class Column:
    """A column's place and name: `Pitch angle [deg]` has the words (pitch, angle) and the unit deg."""

    index: int
    header: str
    words: tuple[str, ...]
    unit: str | None
    numeric: bool

    def __str__(self) -> str:
        return f'"{self.header[:60]}"' if self.header else str(self.index + 1)


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, which is unpacked if its name ends in .gz."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text: str = file.read(MAX_CHARACTERS + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if len(text) > MAX_CHARACTERS or text.count("\n") > MAX_LINES:
        limit = f"{MAX_CHARACTERS // 10**6} MB or {MAX_LINES:,} lines"
        raise InputError(f"{path}: holds more than {limit} of text; cut it to the part that you need")
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8 (in a spreadsheet: CSV UTF-8)")
    return text


class Table:
    """The layout of a text's table. Only the columns that are asked for have to hold numbers."""

    def __init__(self, text: str, path: Path) -> None:
        self.path = path
        self._lines = _lines(text)
        if max(map(len, self._lines)) > 50 * MAX_COLUMNS:
            raise InputError(f"{path}: a line is too long for a table; put each sample on a row of its own")
        filled = [i for i, line in enumerate(self._lines) if line.strip(' \t,;"')]
        body = [i for i in filled if not self._lines[i].startswith("# ")]
        probe = [self._lines[i] for i in body[:: len(body) // 200 + 1]]
        self._separator = _find_separator(probe)
        rows = [row for line in probe if any(map(_NUMBER.fullmatch, row := _split(line, self._separator)))]
        if not rows:
            raise InputError(f"{path}: has no rows of plain numbers (units belong in the header)")
        widths = Counter(map(len, rows))
        self._width = max(widths, key=lambda width: (widths[width], width))
        if self._width > MAX_COLUMNS:
            raise InputError(f"{path}: has more than {MAX_COLUMNS:,} columns; put each sample on a row")
        numeric = _numeric_columns([row for row in rows if len(row) == self._width])
        self._rows = body[self._first_row(body, numeric) :]
        above = [self._lines[i] for i in filled[: filled.index(self._rows[0])][-2:]]
        self.columns = [_column(i, name, i in numeric) for i, name in enumerate(self._headers(above))]

    def __len__(self) -> int:
        return len(self._rows)

    def error(self, row: int, problem: str) -> InputError:
        """An error that points at a row's line in the file."""
        return InputError(f"{self.path}: line {self._rows[row] + 1}: {problem}")

    def find(self, what: str, fits: Callable[[Column], bool], chosen: str | int | None, key: str) -> Column:
        """The column that the user has `chosen` by name or number with `key`, else the only one that fits."""
        if chosen is None:
            found = [column for column in self.columns if fits(column)]
            problem = f"{'several columns look' if found else 'no column looks'} like {what}"
        else:
            wanted = _column(0, str(chosen), numeric=True)
            found = [
                column
                for column in self.columns
                if str(chosen) == str(column.index + 1)
                or (column.words == wanted.words and wanted.unit in (None, column.unit))
            ]
            problem = f'{"several columns are" if found else "no column is"} called "{chosen}"'
        if len(found) == 1:
            return found[0]
        choices = ", ".join(map(str, (found or self.columns)[:30]))
        raise InputError(f"{self.path}: {problem}; set {key} to a column's name or number: {choices}")

    def scale(self, column: Column, units: dict[str, float], chosen: str | None, key: str) -> float:
        """The factor to SI, from the unit that the user has `chosen` with `key`, else from the header."""
        unit = _fold(chosen) if chosen else column.unit
        if unit in units:
            return units[unit]
        problem = f'an unknown unit, "{unit}"' if unit else "no unit"
        choices = ", ".join(list(units)[:4])
        raise InputError(f"{self.path}: column {column} has {problem}; set {key} to one of {choices}")

    def texts(self, column: Column) -> list[str]:
        """A column's cells as they are written."""
        return [self._row(row)[column.index].strip() for row in range(len(self))]

    def numbers(self, columns: Sequence[Column], *, gaps: bool = False) -> NDArray[np.float64]:
        """An array with one row for each of `columns`. With `gaps`, an empty or `n/a` cell gives NaN."""
        with suppress(ValueError):  # NumPy reads a clean file several times faster
            wanted = {column.index for column in columns}
            fields = [(str(i), "f8" if i in wanted else "U1") for i in range(self._width)]
            lines = (self._lines[i] for i in self._rows)
            read = np.loadtxt(lines, fields, comments=None, delimiter=self._separator, quotechar='"', ndmin=1)
            values = np.array([read[str(column.index)] for column in columns])
            if len(read) == len(self) and (np.isfinite(values) | (gaps & np.isnan(values))).all():
                return values
        return self._numbers_by_cell(columns, gaps)

    def _numbers_by_cell(self, columns: Sequence[Column], gaps: bool) -> NDArray[np.float64]:
        values = array("d")
        point = comma = False
        doubtful: tuple[int, str] | None = None
        for row in range(len(self)):
            cells = self._row(row)
            for column in columns:
                cell = cells[column.index].strip().replace("\u2212", "-")
                try:
                    value = float(cell.replace(",", "."))
                except ValueError:
                    value = math.nan
                if not math.isfinite(value) and not (gaps and cell.lower() in _MISSING):
                    raise self.error(row, f'column {column} holds "{cell[:40]}", which is not a number')
                values.append(value)
                point = point or "." in cell
                if not comma and "," in cell:
                    doubtful = doubtful or (row, cell)
                    comma = not _MAYBE_THOUSANDS.fullmatch(cell)
        if doubtful and (point or not comma):
            problem = f'the comma in "{doubtful[1]}" may mark decimals or thousands'
            problem += ", since other numbers have a point" if point else ""
            raise self.error(doubtful[0], f"{problem}; save with decimal points and no thousands separator")
        return np.frombuffer(values).reshape(len(self), -1).T.copy()

    def _row(self, row: int) -> list[str]:
        line = self._lines[self._rows[row]]
        if (cells := self._cells(line)) is None:
            if line.count('"') % 2:
                problem = "a quote is unmatched, or a quoted cell runs over several lines"
                raise self.error(row, f"{problem}; remove the quote or the line break: {line[:60]}")
            count = len(_split(line, self._separator))
            raise self.error(row, f'"{line[:60]}" has {count} cells where other rows have {self._width}')
        return cells

    def _cells(self, line: str) -> list[str] | None:
        """A line's cells, or None if it does not have the table's width."""
        cells = _split(line, self._separator)
        if len(cells) < self._width and self._separator is None:
            cells = line.split(" ")  # where one space separates, two enclose an empty cell
        return None if len(cells) < self._width or any(cells[self._width :]) else cells[: self._width]

    def _first_row(self, body: list[int], numeric: set[int]) -> int:
        """Where the data starts: at three clean rows, or at damaged ones just above, to be reported later."""
        rows = [self._cells(self._lines[i]) for i in body[:_PREAMBLE]]
        marks = [[_is_value(row[i]) for i in numeric] if row else [False] for row in rows]
        start = next((i for i in range(len(rows)) if all(map(all, marks[i : i + 3]))), None)
        if start is None:
            start = next((i for i, mark in enumerate(marks) if all(mark)), None)
        if start is None:
            raise InputError(f"{self.path}: has no row of numbers in its first {_PREAMBLE} lines")
        while start and _is_data(_split(self._lines[body[start - 1]], self._separator), numeric):
            start -= 1
        return start

    def _headers(self, above: list[str]) -> list[str]:
        """The columns' names from the two lines above the data. They are empty if there is no header."""
        rows = []
        for line in above:
            line = line.lstrip("#% ")
            if self._separator is None and len(_split(line, None)) > self._width:
                line = re.sub(r" (?=[(\[])", "", " ".join(line.split()))
            cells = _split(line, self._separator)
            if self._separator:  # a header may lack the empty cells that end each row
                cells += [""] * (self._width - len(cells))
            fits = len(cells) >= self._width and not any(cells[self._width :])
            rows.append(cells[: self._width] if fits else [""] * self._width)
        if len(rows) == 2 and all(rows[0][:2]) and _is_units_row(rows[1]):
            units = [cell.strip("()[]-") for cell in rows[1]]
            return [f"{name} ({unit})" if unit else name for name, unit in zip(rows[0], units, strict=True)]
        return rows[-1] if rows else [""] * self._width


def _lines(text: str) -> list[str]:
    """A row that line breaks in quoted cells have spread out is gathered on its first line. The rest are left empty.

    Not so if such a cell would hold a number between separators: its quotes may be stray ones, with rows between.
    """
    lines = text.split("\n")
    unmatched = [i for i, line in enumerate(lines) if line.count('"') % 2] if '"' in text else []
    for first, last in pairwise(unmatched):
        row = "\n".join(lines[first : last + 1])
        pieces = (piece for cell in _QUOTED.findall(row) if "\n" in cell for piece in re.split(r"[,;\t\n]", cell))
        if '"' not in _QUOTED.sub("", row) and not any(_NUMBER.fullmatch(piece.strip(' "')) for piece in pieces):
            lines[first : last + 1] = [row.replace("\n", " "), *[""] * (last - first)]
    return lines


def _split(line: str, separator: str | None) -> list[str]:
    if '"' in line:
        with suppress(csv.Error):
            quoted = csv.reader([line.strip(" ")], delimiter=separator or " ", skipinitialspace=True)
            return [cell.strip() for cell in next(quoted)]
    return [cell.strip() for cell in line.split(separator)] if " " in line else line.split(separator)


def _find_separator(lines: list[str]) -> str | None:
    """The separator that splits most rows of numbers. None stands for any run of spaces."""
    rows = [line for line in lines if re.search(r"\d", line)]
    for separator in ";\t,":
        if 2 * sum(len(_split(line, separator)) > 1 for line in rows) > len(rows):
            break
    else:
        return None if any(len(_split(line, None)) > 1 for line in rows[len(rows) // 2 :]) else ";"
    spaced = [cells for line in rows if all(map(_NUMBER.fullmatch, cells := line.split()))]
    if separator == "," and 2 * len(spaced) > len(rows):  # the commas may be decimal commas
        names = [line for line in lines if not all(map(_NUMBER.fullmatch, line.split()))]
        if len(spaced[-1]) > 1:
            return None
        if names and not any("," in line for line in names):
            return ";"  # one column, which nothing splits
    return separator


def _numeric_columns(rows: list[list[str]]) -> set[int]:
    """The columns in which most filled cells are numbers."""
    columns = [[cell for cell in cells if cell.lower() not in _MISSING] for cells in zip(*rows, strict=True)]
    return {i for i, cells in enumerate(columns) if 2 * sum(map(_is_value, cells)) > len(cells)}


def _is_value(cell: str) -> bool:
    return cell.lower() in _MISSING or bool(_NUMBER.fullmatch(cell))


def _is_data(cells: list[str], numeric: set[int]) -> bool:
    """Whether a row has numbers in at least half of the columns that hold numbers."""
    return 2 * sum(bool(_NUMBER.fullmatch(cells[i])) for i in numeric if i < len(cells)) >= len(numeric) > 0


def _is_units_row(cells: list[str]) -> bool:
    units = [cell for cell in cells if _fold(cell) in _UNITS or _BRACKETED.fullmatch(cell)]
    return 2 * len(units) >= len([cell for cell in cells if cell.strip("-")]) > 0


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _column(index: int, header: str, numeric: bool) -> Column:
    name = _fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", header))  # camelCase is two words
    notes = [note.strip().removeprefix("in ") for note in _BRACKETED.findall(name)]
    words = re.findall(r"(?:[^\W_]|\ufffd)+|°", _BRACKETED.sub(" ", name))
    units = [note for note in notes if note in _UNITS]
    if words and words[-1] in _UNITS:
        units.append(words.pop())
    if units and words[-1:] == ["in"]:
        words.pop()
    return Column(index, header, tuple(words), next(iter(units + notes), None), numeric)
