"""A vecscope as the vector core sees it: instructions on numbered values, in counted loops.

Programs are plain tuples, so equal programs share one simulation.
"""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from ptoc.cost_model._tables import BarrierTiming, OpTiming


class File(Enum):
    """Where a value lives."""

    VECTOR = "vector"
    MASK = "mask"
    ALIGN = "align"
    NONE = "none"


class Value(NamedTuple):
    number: int
    file: File


class Instruction(NamedTuple):
    origin: int
    """Which of the scope's ops it comes from."""
    timing: OpTiming
    reads: tuple[Value, ...]
    writes: tuple[Value, ...]
    overwrites: Value | None = None
    added: str = ""
    """For one that the back end adds, why: "copy" or "spill"."""


class Barrier(NamedTuple):
    origin: int
    timing: BarrierTiming
    waits_for: tuple[str, ...]
    holds: tuple[str, ...]
    """Like `waits_for`: "load", "store" or both."""
    added: str = ""


class Carried(NamedTuple):
    first: Value
    argument: Value
    next: Value
    result: Value


class Loop(NamedTuple):
    origin: int
    trips: int
    body: "Body"
    carried: tuple[Carried, ...]
    continues: bool = False
    """It is a later part of the loop before it, whose iterations differ."""


Node = Instruction | Barrier | Loop
Body = tuple[Node, ...]


def executions(body: Body, times: int = 1) -> Iterator[tuple[Node, int]]:
    """Each node, loops too, and how often it runs."""
    for node in body:
        yield node, times
        if isinstance(node, Loop):
            yield from executions(node.body, times * node.trips)
