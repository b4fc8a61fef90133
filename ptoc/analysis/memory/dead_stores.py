"""The stores of one vecscope that nothing reads, given the bytes of UB that are live after it.

    scf.for %i ...
      pto.vsts %wide, %t[%i], %all                       # dead, if the upper half of %t is:
      pto.vsts %half, %t[%i], %all {dist = "PK_B32"}     # this overwrites the lower half, later

`Liveness` follows bytes through a whole kernel. This adds the order of iterations within a loop,
and is quick enough to ask of each form that a vecscope is tried in.
"""

from collections.abc import Iterator
from functools import reduce
from operator import or_

from xdsl.ir import Operation

from ptoc.analysis.cells import to_flags
from ptoc.analysis.memory.addresses import Footprint
from ptoc.analysis.memory.dependence import Dependences
from ptoc.analysis.memory.shapes import ALL_BYTES, UB_SPAN, byte_range, repeat
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_opaque
from ptoc.analysis.structure import ancestors, blocks_of, walk
from ptoc.dialects.loops import is_loop
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import NOWHERE, Access

_MOST_ACCESSES = 256
"""In one loop nest. Beyond that, comparing each with each would take too long."""


def dead_stores(dependences: Dependences, live: int) -> Iterator[Operation]:
    """Last first. The caller may remove each, with the loads that only it needed."""
    for top in [op for block in blocks_of(dependences.root) for op in block.ops][::-1]:
        if top.parent is None:
            continue
        ops = [top, *walk(top)]
        if any(map(is_opaque, ops)):
            live = ALL_BYTES
            continue
        accesses = [op for op in ops if op.name in VECTOR_LOADS or op.name in VECTOR_STORES]
        nest = _Nest(dependences, accesses)
        for store in nest.stores[::-1] if len(accesses) <= _MOST_ACCESSES else ():
            if not store.results and nest.is_dead(store, live):
                nest.stores.remove(store)
                yield store
        live &= ~reduce(or_, map(nest.must_write, nest.stores), 0)
        live |= reduce(or_, map(nest.may_touch, nest.loads()), 0)


class _Nest:
    def __init__(self, dependences: Dependences, accesses: list[Operation]) -> None:
        self._dependences = dependences
        self._ranks = {op: rank for rank, op in enumerate(accesses)}
        self.stores = [op for op in accesses if op.name in VECTOR_STORES]

    def loads(self) -> list[Operation]:
        return [op for op in self._ranks if op.name in VECTOR_LOADS and op.parent is not None]

    def is_dead(self, store: Operation, live: int) -> bool:
        wanted = self.may_touch(store) & live
        for other in self.stores:
            if other is not store and wanted & self.may_touch(other):
                wanted &= ~self.must_write(other) if not self._precedes(other, store) else ALL_BYTES
        return not wanted and not any(self._precedes(store, load) for load in self.loads())

    def _precedes(self, first: Operation, second: Operation) -> bool:
        """Whether `second` can touch a byte after `first` has."""
        between = self._dependences.between
        if self._ranks[first] < self._ranks[second] and between(first, second):
            return True
        loops = (op for op in self._around(first) if is_loop(op) and op.is_ancestor(second))
        return any(between(first, second, loop) for loop in loops)

    def _around(self, op: Operation) -> list[Operation]:
        around = list(ancestors(op))
        return around[: around.index(self._dependences.root)]

    def may_touch(self, op: Operation) -> int:
        footprint = self._dependences.footprint(op)
        return ALL_BYTES if footprint is None else self._swept(footprint, ALL_BYTES)

    def must_write(self, store: Operation) -> int:
        access, addresses = describe(store), self._dependences.addresses
        if not isinstance(access, Access):
            return 0
        around = self._around(store)
        if not all(is_loop(op) and addresses.trips(op)[0] for op in around):
            return 0
        start = addresses.start(store, access)
        fixed = [op for op in around if addresses.trips(op)[0] == addresses.trips(op)[1]]
        if any(unknown not in fixed for unknown in start.terms):
            return 0
        written: set[int] = set()
        for places in access.places:
            if access.mask is not None:
                sure = self._dependences.masks.of(store.operands[access.mask]).ones
                places = places[to_flags(sure)[access.mask_bits]]
            written.update(places[places != NOWHERE].tolist())
        if not written or len(written) != max(written) + 1:
            return 0
        return self._swept(Footprint(start, len(written)), 0)

    def _swept(self, footprint: Footprint, if_out_of_range: int) -> int:
        """The bytes of `footprint`, as its unknowns take all their values."""
        addresses = self._dependences.addresses
        lowest, highest = addresses.bounds(footprint.start)
        if lowest < 0 or highest >> 60:
            return if_out_of_range
        bytes_ = byte_range(0, footprint.size)
        for unknown, stride in footprint.start.terms.items():
            low, high = addresses.bounds_of_unknown(unknown)
            bytes_ = repeat(bytes_, abs(stride), high - low + 1) & ALL_BYTES
        return bytes_ << min(lowest, UB_SPAN) & ALL_BYTES
