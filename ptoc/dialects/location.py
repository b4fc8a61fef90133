"""Where in a user's file an op was written."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, cast

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, StringAttr
from xdsl.ir import BuiltinAttribute, Data, Operation
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import StringLiteral

from ptoc.support.diagnostics import Location

_STRING = r'"(?:[^"\\]|\\.)*"'
_ALIAS = re.compile(rf"{_STRING}|#[\w$.-]+")
_FILE_LINE_COLUMN = re.compile(rf"({_STRING})(?:\s*:\s*(\d{{1,9}})(?:\s*:\s*(\d{{1,9}}))?)?")
_DEEPEST_LOC = 64
_LONGEST_LOC = 1 << 14


@dataclass(frozen=True, eq=False)
class SourceText:
    """A file, or the part of one that starts at `first_line`."""

    text: str
    name: str
    first_line: int = 1
    locs: dict[int, str] = field(default_factory=dict)
    """What stands in the `loc(...)` of the op at each offset."""
    loc_aliases: dict[str, str] = field(default_factory=dict)
    spellings: dict[int, Any] = field(default_factory=dict)
    """How the op at each offset was written, if it was read as another."""

    def loc_of(self, offset: int) -> str | None:
        """With its aliases spelled out. None if there is none, or that would be too long."""
        text = self.locs.get(offset)
        for _ in range(_DEEPEST_LOC):
            if text is None or len(text) > _LONGEST_LOC:
                break
            text, before = _ALIAS.sub(lambda m: self.loc_aliases.get(m[0], m[0]), text), text
            if text == before:
                return text
        return None

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def locate(self, offset: int) -> Location:
        if offset >= len(self.text):
            offset = len(self.text.rstrip())  # The end of the input is that of its last word.
        index = bisect_right(self._line_starts, offset) - 1
        start, end = self._line_starts[index : index + 2]
        line_text = self.text[start : end - 1]
        return Location(self.name, self.first_line + index, offset - start + 1, line_text)


class _Position(Data[Location | tuple[SourceText, int]], BuiltinAttribute):
    """A location that keeps its line of text. Lines are counted only if one is asked for."""

    name = "ptoc.position"

    def resolve(self) -> Location:
        return self.data if isinstance(self.data, Location) else self.data[0].locate(self.data[1])

    def loc(self) -> str | None:
        return None if isinstance(self.data, Location) else self.data[0].loc_of(self.data[1])

    def print_builtin(self, printer: Printer) -> None:
        place = self.resolve()
        builtin = FileLineColLoc(StringAttr(place.file), IntAttr(place.line), IntAttr(place.column))
        builtin.print_builtin(printer)

    def print_parameter(self, printer: Printer) -> None:
        self.print_builtin(printer)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Location:
        parser.raise_error("positions are written as loc(...)")


def location_of(op: Operation) -> Location | None:
    """The first line of a file that the op's `loc(...)` names, as a DSL's; else its position."""
    attr: object = op.location
    if isinstance(attr, _Position) and (loc := attr.loc()):
        for quoted, line, column in _FILE_LINE_COLUMN.findall(loc):
            if line and int(line):
                name = StringLiteral(0, len(quoted), Input(quoted, "")).bytes_contents
                return Location(name.decode(errors="replace"), int(line), max(int(column or 1), 1))
    return position_of(op)


def loc_text(op: Operation) -> str:
    """What to print as the op's `loc(...)`: what it had, or else its position."""
    attr: object = op.location
    if isinstance(attr, _Position) and (loc := attr.loc()):
        return f"loc({loc})"
    return str(attr) if position_of(op) else "loc(unknown)"


def position_of(op: Operation) -> Location | None:
    """Where the op stands in the file that was read."""
    attr: object = op.location
    if isinstance(attr, _Position):
        return attr.resolve()
    if isinstance(attr, FileLineColLoc):
        return Location(attr.filename.data, attr.line.data, attr.column.data)
    return None


def spelling_of(op: Operation) -> Any:
    attr: object = op.location
    if isinstance(attr, _Position) and not isinstance(attr.data, Location):
        return attr.data[0].spellings.get(attr.data[1])
    return None


def set_location(op: Operation, location: Location | tuple[SourceText, int]) -> None:
    """Takes a location, or an offset in a text."""
    op.location = cast(LocationAttr, _Position(location))
