"""What a prepared op looks like. A handler prepares an op once; what it gives runs many times."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation

from ptoc.interpreter.engine.machine import Core

Action = Callable[..., Sequence[Any] | None]
"""Takes the core and then the op's operands. Gives its results, or None if it has none."""

Frame = dict[int, Any]
"""The values of one call of a function, by the id of the SSA value."""

Running = Generator[Operation | None, bool, Sequence[Any]]
"""Yields to let other cores run: the wait that blocks it, or None if it can go on at any time.

It is sent True if every core is blocked, and returns the op's results.
"""

Start = Callable[[Core, Frame, Sequence[Any]], Running]
"""Takes the core, the frame and the op's operands."""


@dataclass(frozen=True)
class Resumable:
    """An op that may have to wait for another core, or that holds such ops."""

    start: Start


Handler = Callable[[Operation], Action | Resumable]


def operand_groups(op: Operation) -> list[slice]:
    """Where each named operand lies, for an op that has several optional or variadic ones."""
    sizes: Any = op.get_attr_or_prop("operandSegmentSizes")
    groups, start = [], 0
    for size in sizes.get_values():
        groups.append(slice(start, start + size))
        start += size
    return groups
