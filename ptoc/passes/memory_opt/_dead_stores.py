"""Drops a store whose bytes are all written again before anything can read them."""

from collections import deque

import numpy as np
from xdsl.ir import Block, Operation

from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_opaque
from ptoc.analysis.structure import blocks_of, walk
from ptoc.passes.memory_opt.facts import WINDOW, MemoryFacts, access_of, mask_of, same_places
from ptoc.rewrite.editor import Editor
from ptoc.semantics.kinds import Access

Future = deque[Operation | AccessSet]
"""The next loads and stores of a block, and the readers in its nested regions, nearest first."""


def drop_overwritten_stores(facts: MemoryFacts, editor: Editor) -> None:
    holders = [facts.root, *(op for op in walk(facts.root) if op.name.startswith("scf."))]
    for block in blocks_of(*holders):
        if sum(op.name in VECTOR_STORES for op in block.ops) > 1:
            _sweep(block, facts, editor)


def _sweep(block: Block, facts: MemoryFacts, editor: Editor) -> None:
    future: Future = deque(maxlen=WINDOW)
    dropped = []
    for op in reversed(list(block.ops)):
        if op.name in VECTOR_STORES and _is_overwritten(op, future, facts):
            dropped.append(op)
        elif op.name in VECTOR_STORES or op.name in VECTOR_LOADS:
            future.appendleft(op)
        elif is_opaque(op):
            future.clear()
        elif op.regions:
            future.appendleft(facts.readers(walk(op)))
    for store in reversed(dropped):
        editor.remark(store, "dropped a store that is overwritten before it is read")
        editor.remove_with_inputs(store)


def _is_overwritten(store: Operation, future: Future, facts: MemoryFacts) -> bool:
    access = access_of(store)
    if access is None or access.post_update:
        return False
    left = None
    for later in future:
        if isinstance(later, AccessSet):
            if later.meets(store):
                return False
        elif not facts.between(store, later):
            continue
        elif later.name in VECTOR_LOADS:
            return False
        elif (distance := facts.distance(later, store)) is not None:
            layout = access_of(later)
            assert layout is not None
            if distance == 0 and _writes_same_lanes(store, access, later, layout):
                return True
            left = _bytes_written(store, access, facts, surely=False) if left is None else left
            left -= {
                place + distance for place in _bytes_written(later, layout, facts, surely=True)
            }
            if not left:
                return True
    return False


def _writes_same_lanes(store: Operation, access: Access, later: Operation, layout: Access) -> bool:
    """Even under a mask that is only known at run time."""
    if mask_of(store, access) is not mask_of(later, layout) or not same_places(access, layout):
        return False
    one, other = access.mask_bits, layout.mask_bits
    return one is None or other is None or np.array_equal(one, other)


def _bytes_written(
    store: Operation, access: Access, facts: MemoryFacts, *, surely: bool
) -> set[int]:
    found: set[int] = set()
    for index, places in enumerate(access.places):
        written = facts.written(store, access, index)
        found.update(places[written.sure if surely else written.possible].tolist())
    return found
