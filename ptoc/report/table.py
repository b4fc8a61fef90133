"""Rows as aligned text, as CSV and as JSON."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence

Rows = Iterable[Sequence[object]]

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def format_text(columns: Sequence[str], rows: Rows, *, right: Collection[int] | None = None) -> str:
    """The columns listed in `right` are aligned right; by default, those that hold numbers."""
    rows = list(rows)
    if right is None:
        right = {i for row in rows for i, cell in enumerate(row) if isinstance(cell, int | float)}
    lines = [
        [printable("-" if cell is None else _plain(cell)) for cell in row]
        for row in (columns, *rows)
    ]
    widths = [max(map(_width, cells)) for cells in zip(*lines, strict=True)]

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - _width(cell))
        return space + cell if index in right else cell + space

    return "".join("  ".join(map(padded, range(len(line)), line)).rstrip() + "\n" for line in lines)


def format_csv(columns: Sequence[str], rows: Rows) -> str:
    """Text that a spreadsheet would run as a formula gets a `'` before it."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    writer.writerows(map(_inert, row) for row in rows)
    return output.getvalue()


def format_json(columns: Sequence[str], rows: Rows) -> str:
    """A list with an object for each row."""
    records = [dict(zip(columns, map(_plain, row), strict=True)) for row in rows]
    return json.dumps(records, indent=2) + "\n"


def printable(text: object) -> str:
    """On one line, and without the control characters that a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def percent_change(before: float, after: float) -> str:
    """Empty if the two are the same once rounded, or the first is zero."""
    return f"{after / before - 1:+.1%}" if before and round(before) != round(after) else ""


def _plain(cell: object) -> object:
    """Bytes and infinities, which SQL can give, have no JSON form."""
    if isinstance(cell, bytes):
        return cell.hex()
    return str(cell) if isinstance(cell, float) and not math.isfinite(cell) else cell


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return _plain(cell)
    text = f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
    return text.replace("\r", "\n")


def _width(text: str) -> int:
    """Chinese characters fill two cells of a terminal."""
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
