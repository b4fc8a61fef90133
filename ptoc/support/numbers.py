"""Numbers as spreadsheets write them: with a decimal point or comma, and with grouped digits."""

import re

_LONGEST_NUMBER = 40

PLAIN_NUMBER = re.compile(r"[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
# The digits before any fraction, in threes: the separator, and the groups after the first two.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ,.'’\xa0\u202f])\d{3}(\1\d{3})*(?![\d]|\1)")
# A mark that cannot be a thousands separator: 0,5 or 12,75 or 1234,567 or 1.234,567.
_FRACTION = re.compile(
    r"[-+]?(?:(?:0|\d{4,}|\d+(?:[ ,.'’\xa0\u202f]\d{3})+)(?=.\d{3}$)|[\d,.]*\d(?!.\d{3}$))([,.])\d+"
)


def evident_mark(cell: str) -> str | None:
    """The cell's decimal mark, if it has one that could not be taken for a thousands separator."""
    found = _FRACTION.fullmatch(cell) if len(cell) <= _LONGEST_NUMBER else None
    return found[1] if found and cell.count(found[1]) == 1 else None


def respell(cell: str, usual_mark: str | None, *, is_certain: bool) -> str:
    """The cell's number as Python writes it. A ValueError says what is wrong with it.

    `usual_mark` is the decimal mark of the cells around it. `1,234` shows none of its own, and is
    read as thousands only if that mark `is_certain`.
    """
    own_mark = evident_mark(cell)
    mark = own_mark or usual_mark
    grouped = _GROUPED.match(cell)
    if grouped and grouped[1] != (mark or "."):
        separator, more_groups = grouped.groups()
        could_be_fraction = separator in ",." and not (more_groups or own_mark)
        if could_be_fraction and not is_certain:
            raise ValueError(f"is ambiguous: is {separator!r} its decimal mark?")
        cell = cell.replace(separator, "")
    if mark == ",":
        cell = cell.replace(",", ".")
    if not PLAIN_NUMBER.fullmatch(cell):
        raise ValueError("is not a number")
    return cell
