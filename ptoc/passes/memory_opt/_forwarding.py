"""Replaces a load by the register that holds its bytes, and drops a store that changes none.

pto.vsts %v, %p[%i], %all
pto.mem_bar "VST_VLD"
%w = pto.vlds %p[%i]        # %w is %v
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ptoc.analysis.cells import lane_width, to_flags
from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, expression_key, is_opaque
from ptoc.analysis.registers.masked_uses import only_used_under
from ptoc.analysis.structure import blocks_of, walk
from ptoc.dialects.pto.types import PtrType
from ptoc.passes.memory_opt._register_moves import RegisterMove, find_move
from ptoc.passes.memory_opt.facts import WINDOW, MemoryFacts, access_of, mask_of, same_places
from ptoc.rewrite.editor import Editor
from ptoc.semantics.form import CELL, lane_starts
from ptoc.semantics.kinds import CELLS, NOWHERE, Access, CellMap

_UNKNOWN = -2


@dataclass
class _Nested:
    """Stands for all that a loop or a branch may do."""

    op: Operation
    facts: MemoryFacts

    @cached_property
    def writers(self) -> AccessSet:
        return self.facts.writers(walk(self.op))


History = deque[Operation | _Nested]
"""The latest loads, stores, barriers and nested regions that are sure to have run, oldest first."""


def forward_values(
    facts: MemoryFacts, editor: Editor, refused_moves: list[Operation] | None
) -> None:
    """If `refused_moves` is a list, loads that would need a shuffle are put there and left."""
    for block in facts.root.regions[0].blocks:
        _Forwarder(facts, editor, refused_moves).visit(block, deque(maxlen=WINDOW))


@dataclass
class _Forwarder:
    facts: MemoryFacts
    editor: Editor
    refused_moves: list[Operation] | None

    def visit(self, block: Block, history: History) -> None:
        for op in list(block.ops):
            if op.name in VECTOR_LOADS:
                if not self._replace_load(op, history):
                    history.append(op)
            elif op.name in VECTOR_STORES:
                if not self._drop_idle_store(op, history):
                    history.append(op)
            elif op.name == "pto.mem_bar":
                history.append(op)
            elif is_opaque(op):
                history.clear()
            elif op.regions:
                before = history.copy()
                history.append(_Nested(op, self.facts))
                for inner in blocks_of(op):
                    self.visit(inner, (history if op.name == "scf.for" else before).copy())

    def _relevant(self, op: Operation, history: History) -> Iterator[Operation]:
        """Latest first: loads, and the stores that may alias `op`, up to anything less clear."""
        fenced = False
        for entry in reversed(history):
            if isinstance(entry, _Nested):
                if entry.writers.meets(op):
                    return
                fenced = True
            elif entry.name == "pto.mem_bar":
                fenced = True
            elif entry.name in VECTOR_STORES:
                if self.facts.between(entry, op):
                    yield entry
            # A load on the other side of a barrier may have run before some store was complete.
            elif self._is_same_place(entry, op) and not (
                fenced and self.facts.all_writers.near(op)
            ):
                yield entry

    def _is_same_place(self, load: Operation, op: Operation) -> bool:
        footprints = [self.facts.addresses.footprint(each) for each in (load, op)]
        if footprints[0] != footprints[1] and op.name in VECTOR_LOADS:
            return False
        one, other = access_of(load), access_of(op)
        if one is None or other is None:
            return expression_key(load) == expression_key(op)
        return self.facts.distance(op, load) == 0 and same_places(one, other)

    def _drop_idle_store(self, store: Operation, history: History) -> bool:
        access, data = access_of(store), store.operands[0]
        if access is None or access.post_update or not isinstance(data, OpResult):
            return False
        if data.op.name not in VECTOR_LOADS or data.op is not next(
            self._relevant(store, history), None
        ):
            return False
        if any(store.operands[at] is not data.op.results[at] for at in access.registers):
            return False
        self.editor.remark(store, "dropped a store of what UB already holds")
        self.editor.remove(store)
        self.editor.remove_unused([data.op])
        if data.op.parent is None and data.op in history:
            history.remove(data.op)
        return True

    def _replace_load(self, load: Operation, history: History) -> bool:
        if any(isinstance(result.type, PtrType) for result in load.results):
            return False
        earlier = [op for op in self._relevant(load, history) if op.parent is not None]
        if not earlier:
            return False
        if earlier[0].name in VECTOR_LOADS:
            moves = {
                old: RegisterMove((new,))
                for old, new in zip(load.results, earlier[0].results, strict=False)
            }
            return self._substitute(load, moves, "dropped a load that repeats an earlier one")
        found = self._from_stores(load, earlier)
        if not found:
            return False
        if self.refused_moves is not None and any(move.shuffle for move in found.values()):
            self.refused_moves.append(load)
            return False
        return self._substitute(load, found, "took a stored value from its register, not from UB")

    def _substitute(
        self, load: Operation, moves: dict[OpResult, RegisterMove], remark: str
    ) -> bool:
        mark = self.editor.mark()
        for result, move in moves.items():
            self.editor.replace(result, move.emit(self.editor.before(load), result.type))
        self.editor.remark(load, remark)
        self.editor.remove(load)
        return self.editor.keep(mark)

    def _from_stores(
        self, load: Operation, earlier: list[Operation]
    ) -> dict[OpResult, RegisterMove]:
        """A move for every result that is used, or none at all."""
        access = access_of(load)
        if access is None:
            return {}
        if (whole := self._under_same_mask(load, access, earlier[0])) is not None:
            return {load.results[0]: RegisterMove((whole,))}
        registers, held = self._contents(load, access, earlier)
        moves = {}
        for result, places in zip(load.results, access.places, strict=True):
            if result.first_use is None:
                continue
            wanted = np.where(places == NOWHERE, NOWHERE, held[places])
            needed = to_flags(self.facts.demand.of(result))
            if (wanted[needed] == _UNKNOWN).any() or not (
                move := find_move(registers, wanted, needed)
            ):
                return {}
            moves[result] = move
        return moves

    def _contents(
        self, load: Operation, access: Access, earlier: list[Operation]
    ) -> tuple[list[SSAValue], CellMap]:
        """Registers, and for each byte that `load` reads its index into them, or _UNKNOWN."""
        registers: list[SSAValue] = []
        held, settled = np.full(access.size, _UNKNOWN), np.zeros(access.size, np.bool_)
        for store in earlier:
            layout, distance = access_of(store), self.facts.distance(store, load)
            if layout is None or distance is None or not layout.is_store:
                break
            for index, position in enumerate(layout.registers):
                sure, possible = self.facts.written(store, layout, index)
                places = layout.places[index] + distance
                possible = possible & (places >= 0) & (places < access.size)
                possible[possible] = ~settled[places[possible]]
                settled[places[possible]] = True
                held[places[sure & possible]] = CELL[sure & possible] + CELLS * len(registers)
                registers.append(store.operands[position])
        return registers, held

    def _under_same_mask(
        self, load: Operation, access: Access, store: Operation
    ) -> SSAValue | None:
        """What was stored, if every user looks only at lanes that the store's mask let through."""
        layout = access_of(store)
        if layout is None or (mask := mask_of(store, layout)) is None:
            return None
        width = lane_width(mask)
        if self.facts.distance(store, load) != 0 or not same_places(layout, access):
            return None
        governs = layout.mask_bits is not None and np.array_equal(
            layout.mask_bits, lane_starts(width)
        )
        if governs and only_used_under(load.results[0], mask):
            return store.operands[0]
        bits = self.facts.masks.of(mask)
        if not governs or bits.ones == bits.possible:
            return None
        # Users may compute on all lanes, as long as a tail mask like the store's ends each chain.
        tails = self.facts.tails
        tail = tails.exactly(mask)
        is_enough = tail and tail.width == width and tail in tails.demanded(load.results[0])
        return store.operands[0] if is_enough else None
