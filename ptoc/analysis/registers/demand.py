"""Which bytes of each register can reach memory.

%lo, %hi = pto.vintlv %a, %b
pto.vsts %lo, %p[%i], %all      # demands the low half of %a and %b, and none of %hi
"""

from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import is_mask, is_register
from ptoc.analysis.flow import first_passed_operand, incoming
from ptoc.analysis.registers.control import Ctrl, CtrlStates
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.needs import Needs, needs_of
from ptoc.analysis.structure import as_value, walk
from ptoc.dialects.interfaces import is_pure
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import (
    ALL_CELLS,
    Lanewise,
    Move,
    Semantics,
    Whole,
)
from ptoc.support.signatures import checks_types


class DemandedBytes:
    """The demanded bytes of every vector inside `root`, and the demanded bits of every mask."""

    @checks_types
    def __init__(self, root: Operation) -> None:
        self._solve(root, KnownMasks(root), CtrlStates(root).within(root))

    def _solve(self, root: Operation, masks: KnownMasks, ctrl: Ctrl) -> None:
        self._masks, self._ctrl = masks, ctrl
        self._cells: dict[SSAValue, int] = {}
        self._uses: dict[tuple[Operation, int], int] = {}
        self._readers: dict[SSAValue, Operation] = {}
        # Popped from the end, so users come before what they use.
        self._pending = {op: None for op in walk(root) if any(map(is_register, op.operands))}
        self._rank = {op: rank for rank, op in enumerate(self._pending)}
        self._again: set[Operation] = set()
        while self._pending:
            self._visit(self._pending.popitem()[0])
            if not self._pending:
                self._pending = dict.fromkeys(sorted(self._again, key=self._rank.__getitem__))
                self._again.clear()

    def of(self, value: SSAValue) -> int:
        """The set of demanded cells: bit k stands for byte k of a vector, or bit k of a mask."""
        return self._cells.get(as_value(value), 0)

    def reader(self, value: SSAValue) -> Operation | None:
        """An op that needs `value`: a store, a reduction, or an op that is not understood."""
        return self._readers.get(as_value(value))

    def _visit(self, op: Operation) -> None:
        if first_passed_operand(op) is not None:
            # Carried masks stay whole, so that what is known of them stays true under rewriting.
            for position, operand in enumerate(op.operands):
                if is_mask(operand):
                    self._demand(op, position, ALL_CELLS, op)
            return
        reader, semantics = op, describe(op)
        if isinstance(semantics, Move | Lanewise):
            reader = next(filter(None, map(self.reader, op.results)), op)
        for position, cells in self._needs(op, semantics):
            self._demand(op, position, cells, reader)

    def _demand(self, user: Operation, position: int, cells: int, reader: Operation) -> None:
        stack = [(user, position)]
        while stack:
            slot = stack.pop()
            value = slot[0].operands[slot[1]]
            self._uses[slot] = self._uses.get(slot, 0) | cells
            known = self._cells.get(value, 0)
            if not cells & ~known:
                continue
            self._cells[value] = known | cells
            self._readers.setdefault(value, reader)
            owner = value.owner
            if (slots := incoming(value)) is not None:
                stack += slots
            elif (
                isinstance(owner, Operation) and owner in self._rank and owner not in self._pending
            ):
                self._again.add(owner)

    def _needs(self, op: Operation, semantics: Semantics | None) -> Needs:
        masks = self._masks
        registers = tuple(
            (at, masks.of(operand) if is_mask(operand) else None)
            for at, operand in enumerate(op.operands)
            if is_register(operand)
        )
        if semantics is None or (isinstance(semantics, Whole) and not is_pure(op)):
            # Even with no user, a gather's indices must be in range, and `vsqz` leaves a count.
            return [(at, ALL_CELLS) for at, _ in registers]
        return needs_of(semantics, tuple(map(self.of, op.results)), registers, self._ctrl)


class Demand(DemandedBytes):
    """The same for the passes, which have the masks at hand and ask about single uses."""

    def __init__(self, root: Operation, masks: KnownMasks, ctrl: Ctrl) -> None:
        self._solve(root, masks, ctrl)

    def of_operand(self, op: Operation, position: int) -> int:
        return self._uses.get((op, position), 0)
