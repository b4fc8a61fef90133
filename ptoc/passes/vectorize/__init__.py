"""Runs 64 iterations at once of a loop that works out one element in each."""

from dataclasses import dataclass
from itertools import product

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.purity import VECTOR_LOADS, VECTOR_STORES, is_expression
from ptoc.analysis.scalars.induction import most_trips
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import walk
from ptoc.dialects.build import text_of
from ptoc.dialects.loops import Loop, is_loop
from ptoc.passes.memory_opt.facts import MemoryFacts, access_of
from ptoc.passes.vectorize._columns import Columns
from ptoc.passes.vectorize._strides import LANES, Strides, UnsuitableError
from ptoc.rewrite.barriers import fence
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import is_unused
from ptoc.rewrite.loops import counted_trips, hardware_loop
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN

_MOST_TRIPS = 1 << 17
_MOST_OPS = 256
_MOST_LOOPS = 16


@dataclass(frozen=True)
class Vectorize(ScopePass):
    """Give each lane an iteration, in loops that store one element at a time."""

    name = "vectorize"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        loops = [op for op in walk(scope) if is_loop(op) and _is_candidate(op)]
        # Each attempt times the whole scope.
        for loop in loops[:_MOST_LOOPS]:
            _vectorize_if_faster(loop, cx)
        for loop in loops[_MOST_LOOPS:]:
            cx.remarks.add(loop, f"not vectorized: only {_MOST_LOOPS} loops are tried at a time")


def _is_candidate(loop: Operation) -> bool:
    """Whether all that the loop leaves behind is the elements that it stores."""
    *work, _ = walk(loop)
    effects = [op for op in work if not (is_expression(op) or op.name in VECTOR_LOADS)]
    return (
        len(work) <= _MOST_OPS
        and is_unused(loop)
        and bool(effects)
        and all(op.name == "pto.vsts" and text_of(op, "dist") == "1PT_B32" for op in effects)
        and 2 <= most_trips(Loop(loop), Scalars()) <= _MOST_TRIPS
        and isinstance(Loop(loop).trips.step, int)
        and not (Loop(loop).may_wrap or Loop(loop).is_unsigned)
    )


def _vectorize_if_faster(loop: Operation, cx: PassContext) -> None:
    facts = cx.get(MemoryFacts)
    accesses = [op for op in walk(loop) if op.name in VECTOR_LOADS or op.name in VECTOR_STORES]
    stores = [op for op in accesses if op.name in VECTOR_STORES]
    across = facts.addresses.may_alias_across
    if any(
        across(a, b, loop) or across(b, a, loop) or (a is not b and facts.addresses.may_alias(a, b))
        for a, b in product(stores, accesses)
    ):
        cx.remarks.add(loop, "not vectorized: its iterations may touch the same bytes")
        return
    with cx.attempt(LEAST_GAIN) as attempt:
        try:
            _replace(loop, stores, facts, cx.editor)
        except UnsuitableError:
            attempt.abandon("an op or an address has no form for 64 iterations")
    if attempt.kept:
        cx.editor.remark(loop, f"vectorized: {attempt.figures}")
    else:
        cx.remarks.add(loop, f"not vectorized: {attempt.refusal}")


def _replace(loop: Operation, stores: list[Operation], facts: MemoryFacts, editor: Editor) -> None:
    before, most = editor.before(loop), most_trips(Loop(loop), facts.addresses)
    trips = counted_trips(Loop(loop), before)
    wide = hardware_loop(before, before.divided(before.plus(trips, LANES - 1), LANES))
    inside = editor.before(wide.terminator, loop)
    first = inside.times(inside.cast(wide.counter, IndexType()), LANES)
    strides = Strides(loop, trips, most, facts.addresses, inside, first)
    columns = Columns(strides, Knowledge(facts.root))
    for store in stores:
        if (access := access_of(store)) is None or access.post_update:
            raise UnsuitableError
        column = columns.of(store.operands[0], 0)
        strides.store(column, store.operands[access.pointer], facts.addresses.start(store, access))
    editor.remove_with_inputs(loop)
    # Accesses that many iterations kept apart are now close together.
    for anchor in filter(None, (wide.op, wide.op.next_op)):
        fence(anchor, facts.root, editor)
