"""What a run did besides computing: its accesses and its synchronization, as a tree.

A trace is a list of `Stretch`es, with a `Branch` or a `Loop` between two where the run could not
tell which way it goes, or how often. AFTER's trace has the same tree as BEFORE's.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ptoc.semantics.flags import OVERLAPPING_PIPES, SCALAR
from ptoc.semantics.floats import Array

Port = Hashable
"""Something that can know that an access is complete: a pipe, a flag, a lock, or `issued(pipe)`."""

Region = tuple[tuple[int, int], ...]
"""The part of a GM address that is not a constant."""


def issued(pipe: str) -> Port:
    """Knows of every access that the pipe was given, as whatever waits for the pipe will."""
    return "issued", pipe


def known_to(pipe: str) -> frozenset[Port]:
    """An access on `pipe` starts after all that these know of."""
    return frozenset((pipe, SCALAR) if pipe in OVERLAPPING_PIPES else (pipe, SCALAR, issued(pipe)))


def drained(pipe: str) -> frozenset[Port]:
    """All that these know of is complete once the pipe is idle."""
    return frozenset((pipe, SCALAR, issued(pipe)))


class Edge(NamedTuple):
    """`target` learns what `sources` know. A wait also empties its flag, which is its source."""

    op: Operation
    sources: frozenset[Port]
    target: Port
    empties: bool = False


class Touch(NamedTuple):
    """Accesses to UB on one pipe. A set of bytes is an integer, with a bit for each."""

    op: Operation
    pipe: str
    reads: int
    writes: int
    doubt: Hashable = None
    """The symbols that decide whether they are made, or where. None if they always are."""
    needs: int = 0
    """The bytes that it reads and has not written itself."""


@dataclass(eq=False)
class Transfer:
    """An access to GM: `length` bytes at each of `rows`, which are offsets in `region`."""

    op: Operation
    pipe: str
    is_write: bool
    region: Region
    rows: Array
    length: int
    argument: int | None
    """The pointer that the address comes from, if that is known."""
    in_loop: bool
    matches: list["Transfer"] = field(default_factory=list)
    """For one of AFTER's, those of BEFORE that it stands for."""


class Hazard(NamedTuple):
    op: Operation
    reason: str
    bytes: int = 1


class Unfenced(NamedTuple):
    """Two accesses of a vecscope that share bytes, with nothing to order them."""

    op: Operation
    roles: tuple[str, str]
    low: int
    bytes: int
    """With bit 0 for the byte at `low`."""
    stored: tuple[int, Array, Array] | None
    """What the store among them wrote: an address, offsets from it, and a cell for each."""


class Claim(NamedTuple):
    """Cells of BEFORE and of AFTER that must be equal."""

    old: Array
    new: Array
    what: str
    op: Operation | None
    facts: tuple[tuple[int, bool], ...] = ()


Event = Edge | Touch | Transfer


@dataclass(eq=False)
class Stretch:
    """Straight-line execution."""

    events: list[Event] = field(default_factory=list)
    hazards: dict[Hashable, Hazard] = field(default_factory=dict)
    """By kind. One of AFTER's is no news if BEFORE has its kind here, on all of its bytes."""
    unfenced: dict[Hashable, list[Unfenced]] = field(default_factory=dict)
    claims: list[Claim] = field(default_factory=list)
    gm: Any = None
    """For one of BEFORE's, the history of each GM byte that it touched."""

    def report(self, kind: Hashable, op: Operation, reason: str, bytes_: int = 1) -> None:
        old = self.hazards.get(kind)
        if old is None or bytes_ & ~old.bytes:
            self.hazards[kind] = Hazard(op, reason, bytes_ | (old.bytes if old else 0))


@dataclass(eq=False)
class Branch:
    op: Operation
    condition: int
    arms: tuple["Trace", "Trace"]


@dataclass(eq=False)
class Loop:
    """One trip, from a state that stands for the start of every trip."""

    op: Operation
    bounds: Hashable
    trips_done: Any
    body: "Trace"
    first: "Changes"
    start: "Changes"
    end: "Changes"


class Changes(NamedTuple):
    """What a loop changes: bytes of UB, and the values that it carries."""

    addresses: Array
    cells: Array
    carried: list[Any]


Trace = list[Stretch | Branch | Loop]


def stretches(trace: Trace) -> list[Stretch]:
    found = []
    for step in trace:
        if isinstance(step, Stretch):
            found.append(step)
        else:
            for inner in step.arms if isinstance(step, Branch) else (step.body,):
                found += stretches(inner)
    return found
