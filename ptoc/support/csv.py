"""Reads CSV files as Excel and Windows save them.

Any encoding of `text.py`, `,` `;` tab or `|` between cells, title rows above the header, empty
rows, any letter case and spacing in the header, decimal commas and grouped digits.
"""

import csv
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import islice

from ptoc.support.diagnostics import Location
from ptoc.support.errors import InputError
from ptoc.support.numbers import PLAIN_NUMBER, evident_mark, respell
from ptoc.support.text import MAX_TEXT_BYTES, read_text

Names = Sequence[str]
"""The names that one column goes by."""

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50
_SAMPLED_ROWS = 500
_ABSENT = frozenset({"", "n/a", "na", "#n/a", "nan", "null", "none", "-"})

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def header_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Duration (µs)` is `durationus`."""
    return re.sub(r"[\W_]+", "", name.casefold().replace("μ", "u"))


@dataclass(slots=True)
class CsvRow:
    """One row. A column is an index from `CsvTable.column`; None reads as an empty cell."""

    table: "CsvTable"
    line: int
    cells: list[str]

    def text(self, column: int | None) -> str | None:
        """The cell without surrounding space; None if it is empty or says `N/A`."""
        if column is None:
            return None
        cell = self.cells[column].strip()
        return None if cell.casefold() in _ABSENT else cell

    def decimal(self, column: int | None) -> Decimal | None:
        """The cell as an exact number."""
        digits = self._digits(column)
        return None if digits is None else Decimal(digits)

    def number(self, column: int | None) -> float | None:
        digits = self._digits(column)
        return None if digits is None else float(digits)

    def integer(self, column: int | None) -> int | None:
        """The cell as a whole number, which may be written `4096.0` or `4,096`."""
        value = self.decimal(column)
        if value is not None and value != value.to_integral_value():
            raise self.cell_error(column, "is not a whole number")
        return None if value is None else int(value)

    def error(self, message: str) -> InputError:
        """An error, to be raised, that names this row's file and line."""
        return InputError(message, Location(self.table.name, self.line))

    def cell_error(self, column: int | None, problem: str) -> InputError:
        """The same for one cell: `problem` follows the cell's text and its column's name."""
        assert column is not None
        cell = self.cells[column].strip()
        return self.error(f"{cell[:60]!r} in column {self.table.header[column]!r} {problem}")

    def _digits(self, column: int | None) -> str | None:
        """The cell's number as Python writes it."""
        if column is None:
            return None
        cell, mark = self.cells[column], self.table.decimal_marks[column]
        if mark != "," and PLAIN_NUMBER.fullmatch(cell):
            return cell
        if (text := self.text(column)) is None:
            return None
        try:
            return respell(text, mark, is_certain=len(self.table.file_marks) == 1)
        except ValueError as problem:
            raise self.cell_error(column, str(problem)) from None


@dataclass(frozen=True)
class CsvTable:
    """A file's header, and its rows when iterated."""

    name: str
    header: tuple[str, ...]
    header_line: int
    delimiter: str
    body: str

    def column(self, *names: str) -> int | None:
        """The index of the first of `names` that the header has."""
        keys = [header_key(name) for name in self.header]
        for key in map(header_key, names):
            if keys.count(key) > 1:
                place = Location(self.name, self.header_line)
                raise InputError(f"two columns are named {self.header[keys.index(key)]!r}", place)
            if key in keys:
                return keys.index(key)
        return None

    def __iter__(self) -> Iterator[CsvRow]:
        """The rows, without empty ones and repeats of the header."""
        reader = csv.reader(_lines(self.body), delimiter=self.delimiter, skipinitialspace=True)
        line, header = self.header_line + 1, list(self.header)
        try:
            for cells in reader:
                if any(map(str.strip, cells)) and cells != header:
                    yield self._fitted(CsvRow(self, line, cells))
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"malformed CSV: {error}", Location(self.name, line)) from None

    @cached_property
    def line_count(self) -> int:
        return self.header_line + self.body.count("\n") + (not self.body.endswith("\n"))

    @cached_property
    def decimal_marks(self) -> list[str | None]:
        """Each column's `.` or `,`: by its first numbers, else by the file's, else None."""
        choices = (marks or self.file_marks for marks in self._evident_marks)
        return [min(marks) if len(marks) == 1 else None for marks in choices]

    @cached_property
    def file_marks(self) -> set[str]:
        """The decimal marks in use. With commas between its cells, a file has points by default."""
        return set().union(*self._evident_marks) or ({"."} if self.delimiter == "," else set())

    @cached_property
    def _evident_marks(self) -> list[set[str]]:
        rows = [row.cells for row in islice(self, _SAMPLED_ROWS)]
        return [
            {mark for cells in rows if (mark := evident_mark(cells[column].strip()))}
            for column in range(len(self.header))
        ]

    def _fitted(self, row: CsvRow) -> CsvRow:
        """`row` with a cell for every column. Some programs drop a row's last, empty cells."""
        count, width = len(row.cells), len(self.header)
        if count == width:
            return row
        if any(cell.strip() for cell in row.cells[width:]):
            raise row.error(f"the row has {count} cells, and the header {width}")
        if "\n" in row.cells[-1]:
            raise row.error("a quote is opened in this row, and not closed")
        is_unfinished = row.line == self.line_count and not self.body.endswith("\n")
        if is_unfinished and any(self.header[count:]):
            raise row.error(f"the file is cut short: its last row has {count} of {width} cells")
        return CsvRow(self, row.line, row.cells + [""] * (width - count))


def read_csv(
    path: str | os.PathLike[str], required: Sequence[Names], limit: int = MAX_TEXT_BYTES
) -> CsvTable:
    """The table under the first row that names every `required` column."""
    name = os.fspath(path)
    text = read_text(path, limit)
    if table := find_table(text, name, required):
        return table
    if not text.strip():
        raise InputError("the file is empty", Location(name))
    missing = min((_missing(cells, required) for *_, cells in _header_rows(text)), key=len)
    columns = ", ".join(repr(names[0]) for names in missing)
    raise InputError(f"no header row with the column(s) {columns}", Location(name))


def find_table(text: str, name: str, required: Sequence[Names]) -> CsvTable | None:
    """As `read_csv`, on the decoded text of file `name`. None if no row is such a header."""
    for line, end, delimiter, cells in _header_rows(text):
        if not _missing(cells, required):
            return CsvTable(name, tuple(map(str.strip, cells)), line, delimiter, text[end:])
    return None


def _header_rows(text: str) -> Iterator[tuple[int, int, str, list[str]]]:
    """Each way to read an early line as the header: its number, its end, a delimiter, its cells."""
    for line, found in enumerate(islice(_LINE.finditer(text), _MAX_TITLE_LINES), start=1):
        head = found[0][: csv.field_size_limit()]
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([head], delimiter=delimiter, skipinitialspace=True))
            yield line, found.end(), delimiter, cells


def _missing(cells: list[str], required: Sequence[Names]) -> list[Names]:
    keys = set(map(header_key, cells))
    return [names for names in required if keys.isdisjoint(map(header_key, names))]


def _lines(text: str) -> Iterator[str]:
    return (found[0] for found in _LINE.finditer(text))
