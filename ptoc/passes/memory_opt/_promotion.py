"""Carries in a register a vector that each iteration loads from UB and stores back."""

from collections.abc import Iterator

import numpy as np
from xdsl.ir import Operation

from ptoc.analysis.memory.access_set import AccessSet
from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.structure import loops_inside_out, walk
from ptoc.dialects.loops import Loop
from ptoc.passes.memory_opt.facts import MemoryFacts, access_of, may_read, may_write
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.loops import carry_more
from ptoc.semantics.form import CELL


def promote_accumulators(facts: MemoryFacts, editor: Editor) -> None:
    for loop in loops_inside_out(facts.root):
        # Each promotion makes a new loop, of which earlier facts say nothing.
        while (promoted := _promote_one(loop, facts, editor)) is not None:
            loop, facts = promoted, MemoryFacts(facts.root)


def _promote_one(loop: Operation, facts: MemoryFacts, editor: Editor) -> Operation | None:
    for load, store in _accumulators(loop, facts):
        mark = editor.mark()
        promoted = _promote(loop, load, store, editor)
        if editor.keep(mark):
            return promoted
    return None


def _accumulators(loop: Operation, facts: MemoryFacts) -> Iterator[tuple[Operation, Operation]]:
    """A load and a later store of one whole vector that nothing else in the loop touches."""
    fixed = [op for op in loop.regions[0].block.ops if _is_fixed_vector(op, loop, facts)]
    if {op.name for op in fixed} != {"pto.vlds", "pto.vsts"} or not facts.addresses.trips(loop)[0]:
        return
    touching = AccessSet(
        facts.addresses, [op for op in walk(loop) if may_read(op) or may_write(op)]
    )
    for load in fixed:
        near = touching.near(load)
        if len(near) == 2 and near[0] is load and load.name == "pto.vlds":
            store = near[1]
            if store.name == "pto.vsts" and store in fixed and facts.distance(store, load) == 0:
                yield load, store


def _is_fixed_vector(op: Operation, loop: Operation, facts: MemoryFacts) -> bool:
    if op.name not in ("pto.vlds", "pto.vsts"):
        return False
    inputs = op.operands[1:] if op.name == "pto.vsts" else op.operands
    if any(varies_in(value, loop) for value in inputs) or (access := access_of(op)) is None:
        return False
    whole = np.array_equal(access.places[0], CELL) and not access.post_update
    return whole and (not access.is_store or bool(facts.written(op, access, 0).sure.all()))


def _promote(loop: Operation, load: Operation, store: Operation, editor: Editor) -> Operation:
    body = list(loop.regions[0].block.ops)
    before = editor.before(loop, load)
    # The barriers stay on the same side of both, for whatever else they ordered them with.
    for barrier in _barriers(body[: body.index(load)]):
        before.insert(barrier.clone())
    first = before.insert(load.clone()).results[0]
    promoted = carry_more(Loop(loop), [first], editor).op
    end = Loop(promoted).body.last_op
    assert end is not None
    editor.replace(load.results[0], Loop(promoted).body.args[-1])
    editor.set_operand(
        end, len(end.operands) - 1, editor.before(end, store).view(store.operands[0], first.type)
    )
    # The loop may be the last op of its block, so what follows it is made first and then passed.
    after = editor.before(promoted, store)
    sunk = after.insert(store.clone())
    for barrier in _barriers(body[body.index(store) :]):
        after.insert(barrier.clone())
    editor.move(promoted, sunk)
    last = editor.before(sunk).view(promoted.results[-1], store.operands[0].type)
    editor.set_operand(sunk, 0, last)
    editor.remark(load, "this vector now stays in a register while the loop runs")
    editor.remove(load)
    editor.remove(store)
    return promoted


def _barriers(ops: list[Operation]) -> list[Operation]:
    return [each for op in ops for each in (op, *walk(op)) if each.name == "pto.mem_bar"]
