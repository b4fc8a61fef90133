"""Stores that are safe only because their data depends on a load of the same bytes.

    %x = pto.vlds %p[%i]
    %y = pto.vabs %x, %all
    pto.vsts %y, %p[%i], %all   # needs no mem_bar, as long as %y comes from %x

The hardware does not order such a pair by itself, so a rewrite must not lose the dependence.
"""

from collections.abc import Hashable, Iterable, Iterator

from xdsl.ir import Operation, SSAValue

from ptoc.analysis._addresses import Addresses, Footprint
from ptoc.analysis._cells import is_register
from ptoc.analysis._flow import arguments_of, incoming_values
from ptoc.analysis._purity import VECTOR_LOADS, VECTOR_STORES
from ptoc.analysis._structure import ancestors, walk
from ptoc.dialects._build import text_of

_BUCKET = 512
_MOST_BUCKETS = 4
_MOST_PAIRS = 256

_Pair = tuple[Operation, Operation]


def is_plainly_ordered(root: Operation) -> bool:
    """Whether every store depends on each load whose bytes it may overwrite. False if unsure."""
    now = _Dependences(root)
    return len(now.loads) * len(now.stores) <= _MOST_PAIRS and all(
        now.depends(store, load) or not now.may_meet(load, store)
        for store in now.stores
        for load in now.loads
    )


class LoadOrder:
    """Made before rewriting `root`, and asked afterwards."""

    def __init__(self, root: Operation) -> None:
        self._root = root
        self._before = before = _Dependences(root)
        addresses = before.addresses
        self._protected = [
            (load, store, addresses.footprint(load), addresses.footprint(store))
            for store in before.stores
            for load in before.loads_behind(store)
            if before.may_meet(load, store)
        ]

    def holds(self) -> bool:
        """Whether each such store, or what replaced it, still depends on the loads that remain."""
        if not self._protected:
            return True
        now = _Dependences(self._root)
        new_loads, new_stores = (
            _ByAddress([op for op in ops if op not in self._before.ranks], now.addresses)
            for ops in (now.loads, now.stores)
        )
        pairs: set[_Pair] = set()
        for load, store, read, written in self._protected:
            loads = [load] * (load in now.ranks) + new_loads.overlapping(read)
            stores = [store] * (store in now.ranks) + new_stores.overlapping(written)
            pairs.update((each, other) for each in loads for other in stores)
        return all(
            now.depends(store, load) or not now.may_meet(load, store) for load, store in pairs
        )


class _Dependences:
    def __init__(self, root: Operation) -> None:
        ops = walk(root)
        self.addresses = Addresses()
        self.loads = [op for op in ops if op.name in VECTOR_LOADS]
        self.stores = [op for op in ops if op.name in VECTOR_STORES]
        self.ranks = {op: rank for rank, op in enumerate(ops)}
        self._bits = {load: 1 << index for index, load in enumerate(self.loads)}
        self._behind: dict[SSAValue, int] = {}
        while self.stores and self._sweep(ops):
            pass

    def depends(self, store: Operation, load: Operation) -> bool:
        return bool(self._of(store.operands) & self._bits[load])

    def loads_behind(self, store: Operation) -> Iterator[Operation]:
        bits = self._of(store.operands)
        while bits:
            yield self.loads[bits.bit_length() - 1]
            bits ^= 1 << bits.bit_length() - 1

    def may_meet(self, load: Operation, store: Operation) -> bool:
        """Whether the store may later write what the load read."""
        if self.ranks[load] < self.ranks[store] and self.addresses.may_alias(load, store):
            return True
        loops = (op for op in ancestors(load) if op in self.ranks and op.is_ancestor(store))
        return any(
            loop.name == "scf.while"
            or (loop.name == "scf.for" and self.addresses.may_alias_across(load, store, loop))
            for loop in loops
        )

    def _of(self, values: Iterable[SSAValue]) -> int:
        bits = 0
        for value in values:
            bits |= self._behind.get(value, 0)
        return bits

    def _sweep(self, ops: list[Operation]) -> bool:
        """True if a value that enters or leaves a region changed, so that its users may too."""
        changed, stored, fenced = False, 0, 0
        for op in ops:
            if op.name in VECTOR_STORES:
                stored |= self._of(op.operands)
            elif op.name == "pto.mem_bar" and text_of(op, "kind") in ("VST_VLD", "VV_ALL"):
                # Later loads wait for the stores so far, and so for the loads behind those.
                fenced = stored
            elif not op.regions:
                bits = self._of(op.operands) | (self._bits[op] | fenced if op in self._bits else 0)
                self._behind.update(dict.fromkeys(filter(is_register, op.results), bits))
        for op in ops:
            for value in filter(
                is_register, (*arguments_of(op), *op.results) if op.regions else ()
            ):
                bits = self._of(incoming_values(value) or ())
                changed |= bits != self._behind.get(value, 0)
                self._behind[value] = bits
        return changed


class _ByAddress:
    """Finds the accesses near a footprint without trying them all."""

    def __init__(self, accesses: list[Operation], addresses: Addresses) -> None:
        self._addresses, self._all = addresses, accesses
        self._buckets: dict[Hashable, list[Operation]] = {}
        for op in accesses:
            for key in _buckets(addresses.footprint(op)) or [None]:
                self._buckets.setdefault(key, []).append(op)

    def overlapping(self, footprint: Footprint | None) -> list[Operation]:
        """Those that may replace an access with `footprint`: they keep its base address."""
        keys = _buckets(footprint)
        near = (
            [op for key in (*keys, None) for op in self._buckets.get(key, ())]
            if keys
            else self._all
        )
        return [
            op
            for op in near
            if self._addresses.may_overlap(self._addresses.footprint(op), footprint)
        ]


def _buckets(footprint: Footprint | None) -> list[Hashable]:
    if footprint is None or footprint.size > _BUCKET * _MOST_BUCKETS:
        return []
    base, start = frozenset(footprint.start.terms.items()), footprint.start.constant
    return [(base, n) for n in range(start // _BUCKET, (start + footprint.size) // _BUCKET + 1)]
