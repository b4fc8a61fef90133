"""How many lanes of a register matter, where only run-time values say so.

%mask, %rest = pto.plt_b32 %n
%sum = pto.vadd %x, %y, %all
pto.vsts %sum, %p[%i], %mask      # only the first %n lanes of %x and %y can reach memory
"""

from typing import NamedTuple

import numpy as np
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ptoc.analysis.cells import is_mask
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.scalars.inequalities import Inequalities
from ptoc.analysis.scalars.integers import TAIL_OPS, signed_bounds
from ptoc.analysis.structure import constant_int, definition
from ptoc.dialects.loops import Loop, is_loop
from ptoc.semantics.describe import describe
from ptoc.semantics.form import CELL
from ptoc.semantics.kinds import CELLS, Access, CellMap, Lanes, Lanewise, Move, Reduction

_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci")
_DEEPEST = 100
_WIDTHS = (1, 2, 4, 8)


class Tail(NamedTuple):
    """The first `lanes` lanes of `width` cells each; none if `lanes` is negative."""

    lanes: Affine
    width: int


Tails = frozenset[Tail]
"""The cells that lie in every one of these. With none, that is all cells."""


_Thresholds = dict[Affine, CellMap]
"""For each count of lanes: the number that it must exceed, for each cell to matter."""


class TailMasks:
    def __init__(self, scalars: Inequalities) -> None:
        self._scalars = scalars
        self._demanded: dict[SSAValue, _Thresholds | None] = {}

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

    def demanded(self, value: SSAValue) -> Tails:
        """Holds every cell of a register that can reach memory."""
        found = set()
        for lanes, least in (self._thresholds(value, 0) or {}).items():
            if width := next((w for w in _WIDTHS if (least >= CELL // w).all()), 0):
                found.add(Tail(lanes, width))
        return frozenset(found)

    def _thresholds(self, value: SSAValue, depth: int) -> _Thresholds | None:
        """None for a value that nothing uses."""
        if value not in self._demanded:
            if is_mask(value) or depth > _DEEPEST:
                return {}
            needs = [self._need(use.operation, use.index, depth + 1) for use in value.uses]
            self._demanded[value] = _for_any(needs) if needs else None
        return self._demanded[value]

    def _need(self, op: Operation, position: int, depth: int) -> _Thresholds:
        """Of one operand."""
        match describe(op):
            case Access(mask=int(mask), mask_bits=bits) as store if position in store.registers:
                assert bits is not None
                return self._gate(op.operands[mask], bits)
            case Lanewise(outputs=(output,)) as function:
                cells = _cells(output, function.count)
                after = self._thresholds(op.results[0], depth) or {}
                by_lane = {lanes: least[cells].min(axis=1) for lanes, least in after.items()}
                if len(function.masks) == 1 and function.zeroes_inactive:
                    by_lane = _for_all(by_lane, self._lane_gate(op, function.masks[0], len(cells)))
                inputs = [each for each in function.inputs if each.position == position]
                if len(inputs) == 1 and position != function.merges:
                    return _handed_back(by_lane, _cells(inputs[0], function.count))
            case Reduction(data=data, count=count) as reduction if position == data.position:
                return _handed_back(self._lane_gate(op, reduction.mask, count), _cells(data, count))
            case Move() as move if position in (*move.operands, move.otherwise):
                results = (self._thresholds(result, depth) for result in op.results)
                needs = [
                    self._through(op, move, position, sources, after)
                    for sources, after in zip(move.sources, results, strict=True)
                    if after is not None
                ]
                return _for_any(needs) if needs else {}
        return {}

    def _through(
        self, op: Operation, move: Move, position: int, sources: CellMap, after: _Thresholds
    ) -> _Thresholds:
        if position == move.otherwise:
            return {} if position in move.operands else after
        if move.mask is not None:
            assert move.mask_bits is not None
            after = _for_all(after, self._gate(op.operands[move.mask], move.mask_bits))
        slots = [slot for slot, each in enumerate(move.operands) if each == position]
        taken = np.isin(sources // CELLS, slots)
        moved = {lanes: least[taken] for lanes, least in after.items()}
        return _handed_back(moved, sources[taken, None] % CELLS)

    def _gate(self, mask: SSAValue, bits: CellMap) -> _Thresholds:
        """For what is let through by these bits of `mask`."""
        return _for_all(*({tail.lanes: bits // tail.width} for tail in self.at_most(mask)))

    def _lane_gate(self, op: Operation, mask: Lanes, count: int) -> _Thresholds:
        return self._gate(op.operands[mask.position], _cells(mask, count)[:, 0])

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


def _cells(lanes: Lanes, count: int) -> CellMap:
    """A row for each lane."""
    return lanes.offset + lanes.stride * CELL[:count, None] + CELL[: lanes.width]


def _handed_back(thresholds: _Thresholds, cells: CellMap) -> _Thresholds:
    """Each entry reads a row of `cells`. A cell that none reads never matters."""
    found = {lanes: np.full(CELLS, CELLS) for lanes in thresholds}
    for lanes, least in thresholds.items():
        np.minimum.at(found[lanes], cells, least[:, None])
    return found


def _for_all(*conditions: _Thresholds) -> _Thresholds:
    """A cell matters only if it does by each."""
    found: _Thresholds = {}
    for lanes, least in (pair for each in conditions for pair in each.items()):
        found[lanes] = np.maximum(found.get(lanes, least), least)
    return found


def _for_any(needs: list[_Thresholds]) -> _Thresholds:
    shared = set(needs[0]).intersection(*needs)
    return {lanes: np.minimum.reduce([each[lanes] for each in needs]) for lanes in shared}


def _before_tails(value: SSAValue) -> tuple[SSAValue, int, int]:
    """Goes back through casts and `plt`s. Also gives what they take, and the most that all hold."""
    taken, room = 0, signed_bounds(value.type)[1]
    while isinstance(value, OpResult) and (value.op.name in _CASTS or value.op.name in TAIL_OPS):
        taken += TAIL_OPS.get(value.op.name, 0)
        value = value.op.operands[0]
        room = min(room, signed_bounds(value.type)[1])
    return value, taken, room
