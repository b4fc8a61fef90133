"""How many lanes of a register matter, where only run-time values say so.

%mask, %rest = pto.plt_b32 %n
%sum = pto.vadd %x, %y, %all
pto.vsts %sum, %p[%i], %mask      # only the first %n lanes of %x and %y can reach memory
"""

from typing import NamedTuple

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.cells import is_mask
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.scalars.inequalities import Inequalities
from ptoc.analysis.scalars.integers import TAIL_OPS, signed_bounds
from ptoc.analysis.structure import constant_int, definition
from ptoc.dialects.loops import Loop, is_loop
from ptoc.semantics.describe import describe
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, Access, Lanewise, Move, Reduction

_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")
_DEEPEST = 200


class Tail(NamedTuple):
    """The first `lanes` lanes of `width` cells each; none if `lanes` is negative."""

    lanes: Affine
    width: int


Tails = frozenset[Tail]
"""The cells that lie in every one of these. With none, that is all cells."""


class TailMasks:
    def __init__(self, scalars: Inequalities) -> None:
        self._scalars = scalars
        self._demanded: dict[SSAValue, Tails] = {}

    def exactly(self, mask: SSAValue) -> Tail | None:
        """The lanes that `mask` makes active, if it is a `plt`."""
        if view := definition(mask, "pto.pbitcast"):
            return self.exactly(view.operands[0])
        op = definition(mask, *TAIL_OPS)
        lanes = self._count(op.operands[0]) if op else None
        return Tail(lanes, CELLS // TAIL_OPS[op.name]) if op and lanes is not None else None

    def at_most(self, mask: SSAValue) -> Tails:
        """Holds every true bit of `mask`."""
        if tail := self.exactly(mask):
            return frozenset([tail])
        op = definition(mask, "pto.pand", "pto.vcmp", "pto.vcmps")
        masks = filter(is_mask, op.operands if op else ())
        return frozenset(tail for each in masks if (tail := self.exactly(each)))

    def demanded(self, value: SSAValue, depth: int = 0) -> Tails:
        """Holds every cell of a register that can reach memory."""
        if value not in self._demanded:
            uses = value.uses if depth < _DEEPEST else ()
            needs = [self._need(use.operation, use.index, depth + 1) for use in uses]
            self._demanded[value] = frozenset.intersection(*needs) if needs else frozenset()
        return self._demanded[value]

    def _need(self, op: Operation, position: int, depth: int) -> Tails:
        """Of one operand. A lane of `width` cells must hold whole lanes of the op."""
        tails: Tails = frozenset()
        width = 1
        match describe(op):
            case Access(mask=int(mask), mask_bits=bits) as store if position in store.registers:
                assert bits is not None
                return frozenset(
                    tail
                    for tail in self.at_most(op.operands[mask])
                    if (bits // tail.width == CELL // tail.width).all()
                )
            case Lanewise() as function if len(op.results) == 1:
                width = CELLS // function.count
                if any(each.stride != width for each in function.inputs + function.outputs):
                    return tails
                tails = self.demanded(op.results[0], depth)
                governs = len(function.masks) == 1 and function.masks[0].stride == width
                if governs and function.zeroes_inactive and not is_mask(op.operands[position]):
                    tails |= self.at_most(op.operands[function.masks[0].position])
            case Reduction() as reduction if position == reduction.data.position:
                width = reduction.data.stride
                if reduction.mask.stride == width:
                    tails = self.at_most(op.operands[reduction.mask.position])
            case Move(sources=(sources,)) as move if (sources == CELL).all():
                if position in (*move.operands, move.otherwise):
                    tails = self.demanded(op.results[0], depth)
                if move.mask is not None and position in move.operands:
                    assert move.mask_bits is not None
                    width = int((CELL - move.mask_bits).max()) + 1
                    tails |= self.at_most(op.operands[move.mask])
        return frozenset(tail for tail in tails if tail.width % width == 0)

    def _count(self, value: SSAValue) -> Affine | None:
        """A sum that `value` equals, or that is negative where `value` is zero."""
        source, taken, room = _before_tails(value)
        count = self._carried(source)
        if (op := definition(source, "arith.maxsi")) and constant_int(op.operands[1]) == 0:
            count = self._scalars.exact(op.operands[0])
        if count is None:
            count = self._scalars.exact(source)
            if self._scalars.least(count) < 0:
                return None
        return count + -taken if self._scalars.bounds(count)[1] <= room else None

    def _carried(self, value: SSAValue) -> Affine | None:
        """The count that a loop hands from one `plt` to the next."""
        if not isinstance(value, BlockArgument) or not value.index:
            return None
        if not is_loop(loop := value.block.parent_op()):
            return None
        carried = Loop(loop).carrying(value)
        source, taken, room = _before_tails(carried.next)
        first = self._count(carried.initial) if source is value else None
        if first is None or self._scalars.bounds(first)[1] > room:
            return None
        return first + Affine(0, {loop: 1}) * -taken


def _before_tails(value: SSAValue) -> tuple[SSAValue, int, int]:
    """Goes back through casts and `plt`s. Also gives what they take, and the most that all hold."""
    taken, room = 0, signed_bounds(value.type)[1]
    while isinstance(value, OpResult) and (value.op.name in _CASTS or value.op.name in TAIL_OPS):
        taken += TAIL_OPS.get(value.op.name, 0)
        value = value.op.operands[0]
        room = min(room, signed_bounds(value.type)[1])
    return value, taken, room
