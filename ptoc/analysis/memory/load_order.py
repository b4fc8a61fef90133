"""Stores that are safe only because their data depends on a load of the same bytes.

    %x = pto.vlds %p[%i]
    %y = pto.vabs %x, %all
    pto.vsts %y, %p[%i], %all   # needs no mem_bar, as long as %y comes from %x

The hardware does not order such a pair by itself, so a rewrite must not lose the dependence.
The same goes for an earlier store, which a barrier made that load wait for.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import reduce
from operator import and_
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.cells import is_register
from ptoc.analysis.flow import arguments_of, incoming_values
from ptoc.analysis.memory.addresses import Addresses, Footprint
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES
from ptoc.analysis.structure import ancestors, blocks_of, walk
from ptoc.dialects.build import text_of
from ptoc.dialects.loops import is_loop

_BUCKET = 512
_MOST_BUCKETS = 4


class _Protected(NamedTuple):
    load: Operation
    store: Operation
    was_sure: bool
    read: Footprint | None
    written: Footprint | None


class LoadOrder:
    """Made before rewriting `root`, and asked afterwards."""

    def __init__(self, root: Operation) -> None:
        self._root = root
        self._before = before = _Dependences(root)
        addresses = before.addresses
        self._protected = [
            _Protected(
                load,
                store,
                before.depends(store, load, surely=True),
                addresses.footprint(load),
                addresses.footprint(store),
            )
            for store in before.stores
            for load in before.accesses_behind(store)
            if before.may_meet(load, store)
        ]
        # A loop that is replaced later can no longer be asked how often it ran.
        footprints = (each for pair in self._protected for each in (pair.read, pair.written))
        self._trips = {
            unknown: addresses.trips(unknown)
            for footprint in filter(None, footprints)
            for unknown in footprint.start.terms
            if isinstance(unknown, Operation)
        }

    def holds(self) -> bool:
        """Whether each such store, or what replaced it, still depends on the loads that remain."""
        if not self._protected:
            return True
        now = _Dependences(self._root)
        for loop, trips in self._trips.items():
            if not loop.operands:
                now.addresses.assume_trips(loop, trips)
        new_loads, new_stores = (
            _ByAddress([op for op in ops if op not in self._before.ranks], now.addresses)
            for ops in (now.loads, now.stores)
        )

        def successors(
            op: Operation, new: _ByAddress, footprint: Footprint | None
        ) -> list[Operation]:
            replacements = new.overlapping(footprint)
            return [op, *replacements] if op in now.ranks else replacements

        return all(
            now.depends(later, earlier, surely=was_sure) or not now.may_meet(earlier, later)
            for load, store, was_sure, read, written in self._protected
            for earlier in successors(
                load, new_loads if load.name in VECTOR_LOADS else new_stores, read
            )
            for later in successors(store, new_stores, written)
        )


class _Dependences:
    def __init__(self, root: Operation) -> None:
        ops = walk(root)
        self.addresses = Addresses()
        self.loads = [op for op in ops if op.name in VECTOR_LOADS]
        self.stores = [op for op in ops if op.name in VECTOR_STORES]
        self.ranks = {op: rank for rank, op in enumerate(ops)}
        self._accesses = self.loads + self.stores
        self._bits = {op: 1 << index for index, op in enumerate(self._accesses)}
        joined = [
            value
            for op in ops
            if op.regions
            for value in filter(is_register, (*arguments_of(op), *op.results))
        ]
        # The loads that a value may depend on only grow, and those that it must only shrink.
        self._maybe = dict.fromkeys(joined, 0)
        self._surely = dict.fromkeys(joined, (1 << len(self._accesses)) - 1)
        for behind, join in (
            (self._maybe, self._on_some_path),
            (self._surely, self._on_every_path),
        ):
            changed = bool(self.stores)
            while changed:
                self._follow(root, behind, 0, 0)
                found = {value: join(value) for value in joined}
                changed = any(behind[value] != bits for value, bits in found.items())
                behind.update(found)

    def depends(self, store: Operation, load: Operation, *, surely: bool) -> bool:
        return bool(
            _union(store.operands, self._surely if surely else self._maybe) & self._bits[load]
        )

    def accesses_behind(self, store: Operation) -> Iterator[Operation]:
        bits = _union(store.operands, self._maybe)
        while bits:
            yield self._accesses[bits.bit_length() - 1]
            bits ^= 1 << (bits.bit_length() - 1)

    def may_meet(self, load: Operation, store: Operation) -> bool:
        """Whether the store may later write what the load read."""
        if self.ranks[load] < self.ranks[store] and self.addresses.may_alias(load, store):
            return True
        loops = (op for op in ancestors(load) if op in self.ranks and op.is_ancestor(store))
        return any(
            loop.name == "scf.while"
            or (is_loop(loop) and self.addresses.may_alias_across(load, store, loop))
            for loop in loops
        )

    def _follow(
        self, parent: Operation, behind: dict[SSAValue, int], stored: int, fenced: int
    ) -> tuple[int, int]:
        """`stored` are the loads behind the stores so far, and `fenced` those before a barrier."""
        for block in blocks_of(parent):
            so_far = stored, fenced
            for op in block.ops:
                if op.name in VECTOR_STORES:
                    stored |= _union(op.operands, behind) | self._bits[op]
                elif op.name == "pto.mem_bar" and text_of(op, "kind") in ("VST_VLD", "VV_ALL"):
                    fenced = stored
                elif op.regions:
                    stored, fenced = self._follow(op, behind, stored, fenced)
                else:
                    # A load waits for the fenced stores, and so for the loads behind them.
                    own = self._bits[op] | fenced if op in self._bits else 0
                    bits = _union(op.operands, behind) | own
                    behind.update(dict.fromkeys(filter(is_register, op.results), bits))
            if behind is self._surely:
                stored, fenced = so_far
        return stored, fenced

    def _on_some_path(self, value: SSAValue) -> int:
        return _union(incoming_values(value) or (), self._maybe)

    def _on_every_path(self, value: SSAValue) -> int:
        sources = [self._surely.get(each, 0) for each in incoming_values(value) or ()]
        owner = value.owner
        if isinstance(owner, Block) and sources and (loop := owner.parent_op()):
            # What comes round the loop is from the loads of the iteration before.
            sources.append(~sum(bit for load, bit in self._bits.items() if loop.is_ancestor(load)))
        return reduce(and_, sources) if sources else 0


def _union(values: Iterable[SSAValue], behind: dict[SSAValue, int]) -> int:
    bits = 0
    for value in values:
        bits |= behind.get(value, 0)
    return bits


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
