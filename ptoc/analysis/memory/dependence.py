"""Which vector accesses touch the same bytes, so that their order matters.

    pto.vsts %x, %t[%i], %tail       # in one loop
    %y = pto.vlds %t[%i]             # in the next: it depends on that store

Only the bytes that a mask can let through, and the loaded bytes that can reach memory, count.
`Dependences` answers whether two accesses can meet, and `EvidentDependences` whether they are
meant to: the first decides what a pass may reorder, the second where a barrier is missing.
"""

from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import Ids, lane_width, to_flags
from ptoc.analysis.indices import indices_of
from ptoc.analysis.memory.addresses import (
    BLOCK_STRIDED,
    INDEXED,
    Addresses,
    Footprint,
    overlap,
    overlap_later,
    varies_in,
)
from ptoc.analysis.purity import VECTOR_STORES
from ptoc.analysis.registers.control import Ctrl, CtrlStates
from ptoc.analysis.registers.demand import Demand
from ptoc.analysis.registers.masks import KnownMasks
from ptoc.analysis.registers.terms import Terms
from ptoc.analysis.scalars.affine import Affine, Bounds, Unknown
from ptoc.analysis.scalars.integers import signed_bounds
from ptoc.analysis.structure import ancestors, constant_int, definition, walk
from ptoc.dialects.loops import Loop, is_loop
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.interpreter.hazards.memory import SPILL_AREA, UB_BYTES
from ptoc.semantics.accesses import BLOCK
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import ALL_CELLS, NOWHERE, Access

_USUAL_TRIPS = 16
"""How far a loop with no known bound is taken to run within one buffer."""
_MOST_GAPS = 2048


class _Pieces(NamedTuple):
    """`piece`, moved by each of `offsets`: the blocks of a `vsstb`, or the lanes of a scatter."""

    piece: Footprint
    offsets: Ids


class Dependences:
    """Of the accesses inside `root`, which may be a vecscope or hold several.

    Without `narrow`, masks and demand are not looked at, which is quicker and finds more.
    """

    _ignores_wrapping = False

    def __init__(self, root: Operation, *, narrow: bool = True) -> None:
        self.root, self._narrow = root, narrow
        self.addresses = Addresses(lambda m: self.masks.of(m).possible if narrow else ALL_CELLS)
        self.addresses.ignores_wrapping = self._ignores_wrapping
        self._footprints: dict[Operation, Footprint | None] = {}

    @cached_property
    def masks(self) -> KnownMasks:
        return KnownMasks(self.root)

    @cached_property
    def demand(self) -> Demand:
        return Demand(self.root, self.masks, Ctrl.VARYING)

    def footprint(self, op: Operation) -> Footprint | None:
        """The bytes that matter, or None if they may be any."""
        if op not in self._footprints:
            self._footprints[op] = self._find_footprint(op)
        return self._footprints[op]

    def extent(self, op: Operation) -> Bounds:
        """Two accesses whose extents are apart never meet."""
        return self.addresses.extent(op)

    def between(
        self, first: Operation, second: Operation, loop: Operation | None = None, nearest: int = 1
    ) -> bool:
        """Whether `second` can touch a byte that `first` did, and one of them is a store.

        `second` runs at least `nearest` iterations of `loop` later. With no `loop`, it runs in the
        same iteration of every loop around both.
        """
        if first.name not in VECTOR_STORES and second.name not in VECTOR_STORES:
            return False
        return self._meet(first, second, loop, nearest)

    def _meet(
        self, first: Operation, second: Operation, loop: Operation | None, nearest: int
    ) -> bool:
        one, other = self.footprint(first), self.footprint(second)
        bounds = self.addresses.bounds_of_unknown
        if loop is None:
            return overlap(one, other, bounds)
        if not is_loop(loop):
            (low, high), (other_low, other_high) = self.extent(first), self.extent(second)
            return low < other_high and other_low < high
        return overlap_later(one, other, loop, bounds, nearest=nearest)

    def _find_footprint(self, op: Operation) -> Footprint | None:
        whole, access = self.addresses.footprint(op), describe(op)
        if not self._narrow or whole is None or not isinstance(access, Access) or access.is_store:
            return whole
        demands = [self.demand.of(op.results[at]) for at in access.registers]
        if all(cells == ALL_CELLS for cells in demands):
            return whole
        places = np.concatenate(
            [each[to_flags(cells)] for each, cells in zip(access.places, demands, strict=True)]
        )
        places = places[places != NOWHERE]
        if not places.size:
            return Footprint(whole.start, 0)
        return Footprint(whole.start + int(places.min()), int(places.max() - places.min()) + 1)


class EvidentDependences(Dependences):
    """Leaves out the accesses that merely might alias. It takes run-time values to be sane.

    Index arithmetic does not wrap. A row ends before the next begins, and a buffer before the next.
    A gather reads the table that it points at. Pointers and offsets that differ by an unknown
    amount are apart, unless one access sweeps the buffer that the other points into.
    """

    _ignores_wrapping = True

    def extent(self, op: Operation) -> Bounds:
        if (footprint := self.footprint(op)) is None:
            return 0, 0
        if not all(isinstance(unknown, Operation) for unknown in footprint.start.terms):
            return -UB_BYTES << 32, UB_BYTES << 32
        low = high = footprint.start.constant
        for loop, stride in footprint.start.terms.items():
            reach = stride * self._last_iteration(loop, (footprint,), _USUAL_TRIPS)
            low, high = low + min(reach, 0), high + max(reach, 0)
        return max(low, -UB_BYTES), min(high + footprint.size, 2 * UB_BYTES)

    def _meet(
        self, first: Operation, second: Operation, loop: Operation | None, nearest: int
    ) -> bool:
        one, other = self.footprint(first), self.footprint(second)
        if one is None or other is None:
            return False
        meet = partial(self._meet_at, first, second, loop, nearest)
        if not meet(one, other):
            return False
        if not self._narrow:
            return True
        ones, others = self._pieces(first, one), self._pieces(second, other)
        if ones is None or others is None:
            return not (first is second and loop is not None and _has_new_indices(first, loop))
        gaps = np.unique(np.subtract.outer(ones.offsets, others.offsets)).tolist()
        start, size = ones.piece
        return len(gaps) > _MOST_GAPS or any(
            meet(Footprint(start + gap, size), others.piece) for gap in gaps
        )

    def _pieces(self, op: Operation, footprint: Footprint) -> _Pieces | None:
        """A footprint without its gaps; None if they are not known."""
        if op.name in BLOCK_STRIDED:
            _, stride, _, mask = op.operands[BLOCK_STRIDED[op.name] :]
            if footprint.size < BLOCK or (blocks := constant_int(stride)) is None:
                return None
            active = to_flags(self.masks.of(mask).possible).reshape(-1, BLOCK).any(axis=1)
            return _Pieces(
                Footprint(footprint.start, BLOCK), np.flatnonzero(active) * blocks * BLOCK
            )
        if op.name not in INDEXED:
            return _Pieces(footprint, np.zeros(1, np.int64))
        pointer, vector, mask = op.operands[INDEXED[op.name] :]
        assert isinstance(pointer.type, PtrType)
        size = element_bytes(pointer.type.element)
        indices = indices_of(vector, self) if size == lane_width(vector) else None
        active = to_flags(self.masks.of(mask).possible)[::size]
        if indices is None or not indices.known[active].all():
            return None
        start = footprint.start
        for scalar, factor in indices.factors.items():
            start += self.addresses.of(scalar) * (factor * size)
        # Without a scalar to make up for it, an index with its top bit set is a large one.
        offsets = indices.offsets if indices.factors else indices.offsets % (1 << 8 * size)
        return _Pieces(Footprint(start, size), offsets[active] * size)

    @cached_property
    def ctrl(self) -> Ctrl:
        return CtrlStates(self.root).within(self.root)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.root, self.masks, self.ctrl)

    def _as_later_trips(self, one: Footprint, other: Footprint) -> tuple[Operation, Affine] | None:
        """If `other` is in the tail of a loop of `one`: that loop, and `other`'s start in it."""
        for main, tail in product(_loops_of(one), _loops_of(other) - _loops_of(one)):
            head, rest, stride = Loop(main), Loop(tail), other.start.terms[tail]
            step = constant_int(head.step)
            if rest.lower is head.upper and step and step == constant_int(rest.step):
                done = self.addresses.of(rest.lower) - self.addresses.of(head.lower)
                moved = Affine(0, {main: stride, tail: -stride})
                start = other.start - done * (stride // step) + moved
                if done.terms and stride % step == 0 and start.terms == one.start.terms:
                    return main, start
        return None

    def _meet_at(
        self,
        first: Operation,
        second: Operation,
        loop: Operation | None,
        nearest: int,
        one: Footprint,
        other: Footprint,
    ) -> bool:
        if loop is None and (later := self._as_later_trips(one, other)):
            loop, other = later[0], Footprint(later[1], other.size)
        one_buffer = self._buffer(first) == self._buffer(second)
        unsettled = {
            unknown
            for unknown in (*one.start.terms, *other.start.terms)
            if isinstance(unknown, SSAValue)
            if one.start.terms.get(unknown) != other.start.terms.get(unknown)
            or (loop is not None and varies_in(unknown, loop))
        }
        if unsettled and not (one_buffer and _loops_of(one) != _loops_of(other)):
            return False
        pair = (one, other)

        def bounds(unknown: Unknown) -> Bounds:
            if isinstance(unknown, SSAValue):
                return 0, 0
            usual = _USUAL_TRIPS if one_buffer else 1
            if unknown is loop and all(loop not in each.start.terms for each in pair):
                usual = 2
            return 0, self._last_iteration(unknown, pair, usual)

        if loop is None or not is_loop(loop):
            return overlap(one, other, bounds)
        return overlap_later(one, other, loop, bounds, nearest=nearest)

    def _last_iteration(self, loop: Unknown, footprints: tuple[Footprint, ...], usual: int) -> int:
        assert isinstance(loop, Operation)
        least, most = self.addresses.trips(loop)
        if least == most:
            return max(most - 1, 0)
        for footprint in footprints:
            if stride := abs(footprint.start.terms.get(loop, 0)):
                rows = [each for each in _strides(footprint) if each > stride]
                if self._runs_along_row(loop, footprint):
                    rows = [min(_strides(footprint))]
                if rows:
                    most = min(most, -(-min(rows) // stride))
                elif most * stride > UB_BYTES or loop in self._unbounded:
                    most = usual
        return max(most, least, 1) - 1

    @cached_property
    def _unbounded(self) -> set[Operation]:
        loops = filter(is_loop, (*ancestors(self.root), self.root, *walk(self.root)))
        return set(filter(self._is_unbounded, loops))

    def _is_unbounded(self, loop: Operation) -> bool:
        """Whether nothing but the width of an integer, or the size of UB, limits its trips."""
        most = self.addresses.trips(loop)[1]
        for op in Loop(loop).work:
            if isinstance(access := describe(op), Access):
                stride = self.addresses.start(op, access).terms.get(loop, 0)
                if most * abs(stride) > SPILL_AREA:
                    return True
        return any(
            isinstance(unknown, SSAValue)
            and self.addresses.bounds_of_unknown(unknown)[1] == signed_bounds(unknown.type)[1]
            for unknown in self.addresses.of(Loop(loop).upper).terms
        )

    @staticmethod
    def _runs_along_row(loop: Operation, footprint: Footprint) -> bool:
        """Whether `loop` steps further than a loop around it: a row is shorter than one step."""
        terms = footprint.start.terms
        return any(
            outer is not loop and outer.is_ancestor(loop) and abs(terms[outer]) <= abs(terms[loop])
            for outer in _loops_of(footprint)
        )

    def _buffer(self, op: Operation) -> Affine:
        pointer = _pointer_of(op)
        while (step := definition(pointer, "pto.addptr")) is not None:
            pointer = step.operands[0]
        return self.addresses.of(pointer)

    def _find_footprint(self, op: Operation) -> Footprint | None:
        footprint = super()._find_footprint(op)
        if not isinstance(describe(op), Access):
            pointer = _pointer_of(op)
            if not isinstance(pointer.type, PtrType):
                return None
            if footprint is None or footprint.size >= 1 << 16:
                return Footprint(self.addresses.of(pointer), element_bytes(pointer.type.element))
        elif footprint is not None and self._narrow:
            # Where rows are shorter than a vector, a run-time mask is what keeps them apart.
            varying = [self.addresses.trips(loop) for loop in _loops_of(footprint)]
            if any(least != most for least, most in varying) and len(varying) > 1:
                return Footprint(footprint.start, min(footprint.size, *_strides(footprint)))
        return footprint


def _has_new_indices(op: Operation, loop: Operation) -> bool:
    return op.name in INDEXED and varies_in(op.operands[INDEXED[op.name] + 1], loop)


def _pointer_of(op: Operation) -> SSAValue:
    return next((value for value in op.operands if isinstance(value.type, PtrType)), op.operands[0])


def _loops_of(footprint: Footprint) -> set[Operation]:
    return {unknown for unknown in footprint.start.terms if isinstance(unknown, Operation)}


def _strides(footprint: Footprint) -> list[int]:
    return [abs(footprint.start.terms[loop]) for loop in _loops_of(footprint)]
