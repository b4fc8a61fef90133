"""Where in a user's file an op was written."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import cast

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, LocationAttr, StringAttr
from xdsl.ir import BuiltinAttribute, Data, Operation
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ptoc.support.diagnostics import Location


@dataclass(frozen=True, eq=False)
class SourceText:
    """A file, or the part of one that starts at `first_line`."""

    text: str
    name: str
    first_line: int = 1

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
    attr: object = op.location
    if isinstance(attr, _Position):
        return attr.resolve()
    if isinstance(attr, FileLineColLoc):
        return Location(attr.filename.data, attr.line.data, attr.column.data)
    return None


def set_location(op: Operation, location: Location | tuple[SourceText, int]) -> None:
    """Takes a location, or an offset in a text."""
    op.location = cast(LocationAttr, _Position(location))
