"""What every pass is, and how it says what it did."""

from abc import abstractmethod
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ptoc.dialects.location import location_of
from ptoc.support.diagnostics import Diagnostic


class Remarks:
    """Collects what a pass changed, and what it had to keep, with source positions."""

    def __init__(self, *, wanted: bool = True) -> None:
        self.wanted = wanted
        """False if nobody will read them, so that a pass can skip the work of explaining."""
        self.diagnostics: list[Diagnostic] = []

    def add(
        self, op: Operation, message: str, because: tuple[Operation, str] | None = None
    ) -> None:
        """Remarks on `op`. `because` adds a note that points at another op."""
        notes = (Diagnostic("note", because[1], location_of(because[0])),) if because else ()
        self.diagnostics.append(Diagnostic("remark", message, location_of(op), notes))


@dataclass(frozen=True)
class Pass(ModulePass):
    """An xDSL pass that can make remarks. A subclass's docstring is its help text."""

    @abstractmethod
    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        """Changes `module` in place."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(op, Remarks(wanted=False))
