"""Which bytes of each register can reach memory.

%lo, %hi = pto.vintlv %a, %b
pto.vsts %lo, %p[%i], %all      # demands the low half of %a and %b, and none of %hi
"""

from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis._cells import Flags, is_mask, is_register, lane_cells, to_flags, to_set
from ptoc.analysis._control import Ctrl, CtrlStates
from ptoc.analysis._flow import first_passed_operand, incoming
from ptoc.analysis._masks import KnownMasks
from ptoc.analysis._structure import walk
from ptoc.semantics._describe import describe
from ptoc.semantics._kinds import (
    ALL_CELLS,
    CELLS,
    NOWHERE,
    Access,
    CellMap,
    Lanewise,
    Move,
    Reduction,
)

Needs = Iterator[tuple[int, int]]
"""Pairs of an operand's position and a set of its cells."""


class DemandedBytes:
    """The demanded bytes of every vector inside `root`, and the demanded bits of every mask."""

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
        return self._cells.get(value, 0)

    def reader(self, value: SSAValue) -> Operation | None:
        """An op that needs `value`: a store, a reduction, or an op that is not understood."""
        return self._readers.get(value)

    def _visit(self, op: Operation) -> None:
        passed = first_passed_operand(op)
        if passed is not None:
            # Carried masks stay whole, so that what is known of them stays true under rewriting.
            for position, operand in enumerate(op.operands):
                if is_mask(operand):
                    self._demand(op, position, ALL_CELLS, op)
            return
        reader = op
        if isinstance(describe(op), Move | Lanewise):
            reader = next(filter(None, map(self.reader, op.results)), op)
        for position, cells in self._needs(op):
            self._demand(op, position, cells, reader)

    def _demand(self, user: Operation, position: int, cells: int, reader: Operation) -> None:
        stack = [(user, position)]
        while stack:
            slot = stack.pop()
            value = slot[0].operands[slot[1]]
            self._uses[slot] = self._uses.get(slot, 0) | cells
            if not cells & ~self.of(value):
                continue
            self._cells[value] = self.of(value) | cells
            self._readers.setdefault(value, reader)
            owner = value.owner
            if (slots := incoming(value)) is not None:
                stack += slots
            elif (
                isinstance(owner, Operation) and owner in self._rank and owner not in self._pending
            ):
                self._again.add(owner)

    def _needs(self, op: Operation) -> Needs:
        semantics = describe(op)
        if isinstance(semantics, Access) and semantics.is_store:
            return self._store(op, semantics)
        if semantics is None or op.name == "pto.vmov":
            # Even a gather whose result is unused must keep its indices in range.
            return _everything(op)
        if not any(map(self.of, op.results)):
            return iter(())
        if isinstance(semantics, Move):
            return self._move(op, semantics)
        if isinstance(semantics, Lanewise):
            return self._lanewise(op, semantics)
        if isinstance(semantics, Reduction):
            return self._reduction(op, semantics)
        return _everything(op)

    def _possible(self, op: Operation, position: int) -> Flags:
        return to_flags(self._masks.of(op.operands[position]).possible)

    def _store(self, op: Operation, store: Access) -> Needs:
        for position, places in zip(store.registers, store.places, strict=True):
            written = places != NOWHERE
            if store.mask is not None and store.mask_bits is not None:
                yield store.mask, _set_of(store.mask_bits[written])
                written = written & self._possible(op, store.mask)[store.mask_bits]
            yield position, to_set(written)
        if store.mask is None:
            # The hardware ignores this mask, but a rewrite has no reason to bet on that.
            yield from ((at, ALL_CELLS) for at, each in enumerate(op.operands) if is_mask(each))

    def _move(self, op: Operation, move: Move) -> Needs:
        taken = np.zeros(CELLS * len(move.operands) + 1, np.bool_)
        for result, sources in zip(op.results, move.sources, strict=True):
            wanted = to_flags(self.of(result))
            if move.mask is not None and move.mask_bits is not None:
                yield move.mask, _set_of(move.mask_bits[wanted])
                if move.otherwise is not None:
                    ones = to_flags(self._masks.of(op.operands[move.mask]).ones)
                    yield move.otherwise, to_set(wanted & ~ones[move.mask_bits])
                wanted = wanted & self._possible(op, move.mask)[move.mask_bits]
            # NOWHERE lands in the spare last entry.
            taken[sources[wanted]] = True
        for index, position in enumerate(move.operands):
            yield position, to_set(taken[index * CELLS : (index + 1) * CELLS])

    def _lanewise(self, op: Operation, function: Lanewise) -> Needs:
        count = function.count
        wanted = [
            to_flags(self.of(op.results[lanes.position]))[lane_cells(lanes, count)]
            for lanes in function.outputs
        ]
        lanes_wanted = np.hstack(wanted).any(axis=1)
        active = np.full(count, not (function.masks and function.zeroes_inactive))
        for mask in function.masks:
            bits = lane_cells(mask, count)[:, 0]
            yield mask.position, _set_of(bits[lanes_wanted])
            active |= self._possible(op, mask.position)[bits]
        for lanes in function.inputs:
            cells = lane_cells(lanes, count)
            needed = lanes_wanted & active
            if function.bytewise:
                needed = wanted[0] & active[:, None]
            elif function.copies and self._ctrl.spares(function):
                copies = np.array(function.copies)
                needed = wanted[0][:, copies != NOWHERE] & active[:, None]
                cells = cells[:, copies[copies != NOWHERE]]
            yield lanes.position, _set_of(cells[needed])

    def _reduction(self, op: Operation, reduction: Reduction) -> Needs:
        groups = np.zeros(reduction.groups + 1, np.bool_)
        groups[reduction.group_of[to_flags(self.of(op.results[0]))]] = True
        wanted = groups[:-1].repeat(reduction.count // reduction.groups)
        data, mask = reduction.data, reduction.mask
        bits = lane_cells(mask, reduction.count)[:, 0]
        active = wanted & self._possible(op, mask.position)[bits]
        yield mask.position, _set_of(bits[wanted])
        yield data.position, _set_of(lane_cells(data, reduction.count)[active])
        yield from (
            need for need in _everything(op) if need[0] not in (data.position, mask.position)
        )


class Demand(DemandedBytes):
    """The same for the passes, which have the masks at hand and ask about single uses."""

    def __init__(self, root: Operation, masks: KnownMasks, ctrl: Ctrl) -> None:
        self._solve(root, masks, ctrl)

    def of_operand(self, op: Operation, position: int) -> int:
        return self._uses.get((op, position), 0)


def _everything(op: Operation) -> Needs:
    return ((at, ALL_CELLS) for at, operand in enumerate(op.operands) if is_register(operand))


def _set_of(cells: CellMap) -> int:
    flags = np.zeros(CELLS, np.bool_)
    flags[cells] = True
    return to_set(flags)
