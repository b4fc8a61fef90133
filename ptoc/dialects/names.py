"""Keeps the names that values have in the source.

xDSL's name hints cannot be numbers and lose a suffix like `_13`, so such names are wrapped:
`%low_13` has the hint `$low_13$`. The results of `%9:2 = ...` share one hint.
"""

import re
from collections.abc import Iterator
from itertools import count, groupby

from xdsl.ir import Operation, OpResult, SSAValue

_NEEDS_WRAPPING = re.compile(r"\d+|.*_\d+|\$.*\$")


def set_name(value: SSAValue, name: str) -> None:
    """Names a value; `name` has no `%`."""
    value.name_hint = f"${name}$" if _NEEDS_WRAPPING.fullmatch(name) else name


def source_name(value: SSAValue) -> str | None:
    """The name that the value was given, without `%`."""
    hint = value.name_hint
    if hint and len(hint) > 2 and hint[0] == hint[-1] == "$":
        return hint[1:-1]
    return hint or None


def name_of(value: SSAValue) -> str:
    """The value as the source spells it: "%low_13", "%9#1". A new one is just "%<op name>"."""
    name = source_name(value)
    if not isinstance(value, OpResult):
        return f"%{name or '<argument>'}"
    if name is None:
        return f"%<{value.op.name}>"
    group = [result for result in value.op.results if result.name_hint == value.name_hint]
    return f"%{name}#{group.index(value)}" if len(group) > 1 else f"%{name}"


def result_groups(op: Operation) -> list[list[OpResult]]:
    """The runs of results that are written under one name."""
    return [list(group) for _, group in groupby(op.results, source_name)]


class Namer:
    """Chooses the names to print within one function: the source's, unless one would clash."""

    def __init__(self, function: Operation) -> None:
        self._function = function
        self._fresh: Iterator[int] | None = None
        self.visible: set[str] = set()

    def choose(self, value: SSAValue) -> str:
        name = source_name(value)
        while name is None or name in self.visible:
            if self._fresh is None:
                self._fresh = count(self._first_free_number())
            name = str(next(self._fresh))
        return name

    def _first_free_number(self) -> int:
        values: list[SSAValue] = []
        for op in self._function.walk():
            values += op.results
            values += (arg for region in op.regions for b in region.blocks for arg in b.args)
        names = filter(None, map(source_name, values))
        return max((int(name) + 1 for name in names if name.isdecimal()), default=0)
