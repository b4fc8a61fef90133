"""What can go wrong in a run: hazards, which are reported, and faults, which stop it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.support.diagnostics import Diagnostic
from ptoc.support.errors import Error, InputError

HazardKind = Literal[
    "race",
    "mem-bar",
    "unwritten",
    "out-of-bounds",
    "reserved",
    "flag",
    "lock",
    "early-wait",
    "undefined",
    "misaligned",
]
FaultKind = Literal["misaligned", "out-of-bounds", "deadlock", "limit", "trap"]


def note(op: Operation, message: str) -> Diagnostic:
    return Diagnostic("note", message, location_of(op))


class ByteRange(NamedTuple):
    memory: str
    """Its name."""
    low: int
    high: int
    """One past the last byte."""

    def overlaps(self, other: "ByteRange") -> bool:
        return self.memory == other.memory and self.low < other.high and other.low < self.high


@dataclass(eq=False)
class Hazard:
    """Something that may go differently on a device than in this run. It prints as a warning."""

    kind: HazardKind
    diagnostic: Diagnostic
    op: Operation = field(repr=False)
    other: Operation | None = field(repr=False)
    """The second op involved, if there is one."""
    pipes: frozenset[str] = field(default=frozenset(), repr=False)
    """Those that the two ops run on."""
    ranges: set[ByteRange] = field(default_factory=set, repr=False)
    """One for every occurrence."""

    def __str__(self) -> str:
        return str(self.diagnostic)


class HazardLog:
    """Holds one hazard for each kind and pair of ops, however often a loop repeats it."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int], Hazard] = {}

    def report(
        self,
        kind: HazardKind,
        op: Operation,
        message: str,
        other: tuple[Operation, str] | None = None,
        place: ByteRange | None = None,
        pipes: Iterable[str] = (),
    ) -> None:
        other_op = other[0] if other else None
        key = (kind, id(op), id(other_op))
        if key not in self._found:
            notes = (note(*other),) if other else ()
            warning = Diagnostic("warning", f"{message} [{kind}]", location_of(op), notes)
            self._found[key] = Hazard(kind, warning, op, other_op, frozenset(pipes))
        if place:
            self._found[key].ranges.add(place)

    def extend(self, kind: HazardKind, op: Operation, other: Operation, place: ByteRange) -> bool:
        """Adds an occurrence to a hazard, if it has been reported."""
        if known := self._found.get((kind, id(op), id(other))):
            known.ranges.add(place)
        return known is not None

    def hazards(self) -> tuple[Hazard, ...]:
        return tuple(self._found.values())


class Fault(Error):
    """The program cannot go on with this input."""

    def __init__(
        self, kind: FaultKind, op: Operation, message: str, notes: Iterable[Diagnostic] = ()
    ) -> None:
        super().__init__(f"{message} [{kind}]", location_of(op), notes)
        self.kind = kind


class HazardError(Error):
    """The hazards of a strict run."""

    def __init__(self, hazards: Sequence[Hazard]) -> None:
        first, *rest = (replace(hazard.diagnostic, severity="error") for hazard in hazards)
        super().__init__(first.message, first.location, (*first.notes, *rest))
        self.hazards = tuple(hazards)


class UnsupportedError(InputError):
    """An op, or a form of one, that the interpreter has no semantics for."""

    def __init__(self, op: Operation, reason: str = "ptoc has no semantics for it") -> None:
        super().__init__(f"cannot run '{op.name}': {reason}", location_of(op))
