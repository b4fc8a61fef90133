"""Readers: the places where registers are needed, each with the ways in which it can be served."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ptoc.analysis.cells import Ids
from ptoc.analysis.flow import Slot
from ptoc.rewrite.editor import Editor


class Need(NamedTuple):
    goal: Ids
    type: Attribute
    at: Operation
    current: SSAValue | None = None
    """The value that meets it now, if it is unchanged."""


class Option(NamedTuple):
    needs: Sequence[Need]
    install: Callable[[Sequence[SSAValue], Editor], None]
    """Makes the reader use values that meet the needs."""
    ops: Sequence[str] = ()
    """The names of the ops that the reader is then made of."""
    is_leaner: bool = False
    """It needs less arithmetic than the first option, and not only another layout."""


class Reader(ABC):
    anchor: Operation
    """Where it stands, in the block that computes what it reads."""
    uses: Sequence[Slot]
    """The operands that an option replaces."""
    ops: Sequence[Operation] = ()
    """The ops that an option replaces."""
    invites_search = False
    """Whether another option could pay even if no shuffle feeds it."""

    @abstractmethod
    def options(self) -> Iterator[Option]:
        """The first asks for the same bytes in the same places."""

    def parts(self) -> Sequence["Reader"]:
        """The smaller readers that it joins, if any."""
        return ()


class Operands(Reader):
    """Uses that need given bytes in given places. Each entry is a goal, and the uses of a value."""

    def __init__(self, anchor: Operation, wanted: Sequence[tuple[Ids, Sequence[Slot]]]) -> None:
        self.anchor, self._wanted = anchor, wanted
        self.uses = [slot for _, slots in wanted for slot in slots]

    def options(self) -> Iterator[Option]:
        values = [slots[0][0].operands[slots[0][1]] for _, slots in self._wanted]
        needs = [
            Need(goal, value.type, self.anchor, value)
            for (goal, _), value in zip(self._wanted, values, strict=True)
        ]
        yield Option(needs, self._install)

    def _install(self, values: Sequence[SSAValue], editor: Editor) -> None:
        for (_, slots), value in zip(self._wanted, values, strict=True):
            replace_operands(slots, [value] * len(slots), editor)


def replace_operands(slots: Sequence[Slot], values: Sequence[SSAValue], editor: Editor) -> None:
    for (op, position), value in zip(slots, values, strict=True):
        if op.operands[position] is not value:
            editor.set_operand(op, position, value)
