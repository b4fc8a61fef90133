"""A vecscope as the vector core sees it: instructions on numbered values, in counted loops.

Programs are plain tuples, so equal programs share one simulation.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from ptoc.dialects.pto.types import AlignType, MaskType, VRegType
from ptoc.target.tables import BarrierTiming, OpTiming

File = Literal["vector", "mask", "align", "none"]
"""Where a value lives. It is text, as an Enum is slow to hash and to look up."""

FILES: dict[type, File] = {VRegType: "vector", MaskType: "mask", AlignType: "align"}
"""By the class of a value's type. Any other value takes no register of the vector core."""


USUAL_CLASH = 0.5
"""How likely a load and a store are to share a bank, when both walk through aligned registers."""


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
    """For one that the back end adds, why: "copy", "spill", "branch" or "address"."""
    stall: int = 0
    """Cycles for which it stops the front end."""
    clash: float = USUAL_CLASH
    """For a load, the chance that a store beside it uses one of its banks."""
    conflicts: bool = False
    """Its own addresses fall into the same banks."""


class Barrier(NamedTuple):
    origin: int
    timing: BarrierTiming
    waits_for: tuple[str, ...]
    holds: tuple[str, ...]
    """Like `waits_for`: "load", "store" or both."""
    added: str = ""
    """"spill", or "order" for one that the code lacks."""
    load_wait: int = 0
    """If set, it stands for `timing.wait` after a load."""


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


@lru_cache(maxsize=1 << 14)
def forwarding(writer: OpTiming, file: File, reader: OpTiming) -> int:
    """Cycles from the issue of a value's writer to the earliest issue of its reader."""
    return 1 if file == "align" else writer.delay_to(reader)


def executions(body: Body, times: int = 1) -> Iterator[tuple[Node, int]]:
    """Each node, loops too, and how often it runs."""
    for node in body:
        yield node, times
        if isinstance(node, Loop):
            yield from executions(node.body, times * node.trips)
