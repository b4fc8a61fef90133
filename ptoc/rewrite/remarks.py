"""How a pass says what it changed, and why it left something alone."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.dialects.location import location_of
from ptoc.support.diagnostics import Diagnostic

Because = tuple[Operation, str]


class _Remark(NamedTuple):
    op: Operation
    message: str
    because: Because | None

    def diagnostic(self) -> Diagnostic:
        op, message, because = self
        notes = (Diagnostic("note", because[1], location_of(because[0])),) if because else ()
        return Diagnostic("remark", message, location_of(op), notes)


class Remarks:
    """Collects what a pass changed, and what it had to keep, with source positions."""

    def __init__(self, *, wanted: bool = True) -> None:
        self.wanted = wanted
        """False if nobody will read them, so that a pass can skip the work of explaining."""
        self._remarks: dict[int, _Remark] = {}
        self.count = 0
        """How many were ever made, which is the number of the next."""

    def add(self, op: Operation, message: str, because: Because | None = None) -> None:
        """Remarks on `op`. `because` adds a note that points at another op."""
        self._remarks[self.count] = _Remark(op, message, because)
        self.count += 1

    def retract(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._remarks.pop(number, None)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(dict.fromkeys(each.diagnostic() for each in self._remarks.values()))
