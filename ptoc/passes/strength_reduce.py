"""Cheaper address arithmetic in the loops of a vecscope."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, OpResult, SSAValue

from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.purity import is_movable
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import loops_inside_out
from ptoc.dialects.loops import Loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.loops import carry_more, fold_scalars
from ptoc.rewrite.passes import ScopePass

_FREE = ("arith.constant", "arith.index_cast", "arith.index_castui")
_MOST_COUNTERS = 8
_LONGEST_CHAIN = 32


@dataclass(frozen=True)
class StrengthReduce(ScopePass):
    """Step addresses by a constant in each iteration, where that takes fewer scalar ops."""

    name = "strength-reduce"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        mark = -1
        # Every change takes an op out of a loop, so this ends.
        while mark != cx.editor.mark():
            mark = cx.editor.mark()
            for loop in loops_inside_out(scope):
                reduce_strength(loop, cx.editor)


def reduce_strength(loop: Operation, editor: Editor) -> None:
    scalars = Scalars()
    families = _families(loop, scalars)
    for first, *others in families:
        if others:
            _count_from_first(first, others, loop, scalars, editor)
    chains = {first: _chain(first, loop) for first, *_ in families}
    costly = {first: chain for first, chain in chains.items() if _cost(chain) > 1}
    if 0 < len(costly) <= _MOST_COUNTERS:
        _carry(costly, loop, scalars, editor)


def _families(loop: Operation, scalars: Scalars) -> list[list[OpResult]]:
    """The offsets that advance evenly, grouped with those a constant distance away."""
    even = {}
    for op in loop.regions[0].block.ops:
        if op.name.startswith("arith.") and op.result_types == (IndexType(),):
            terms = scalars.of(op.results[0]).terms
            if loop in terms and not any(u is not loop and varies_in(u, loop) for u in terms):
                even[op] = frozenset(terms.items())
    families: dict[Hashable, list[OpResult]] = {}
    for op, terms_key in even.items():
        if any(use.operation not in even for use in op.results[0].uses):
            families.setdefault(terms_key, []).append(op.results[0])
    return list(families.values())


def _cost(ops: Iterable[Operation]) -> int:
    return sum(op.name not in _FREE for op in ops)


def _count_from_first(
    first: OpResult, others: list[OpResult], loop: Operation, scalars: Scalars, editor: Editor
) -> None:
    mark, added = editor.mark(), 0
    for offset in others:
        new: SSAValue = first
        if distance := scalars.of(offset).constant - scalars.of(first).constant:
            amount = editor.before(loop).integer(distance, offset.type)
            new = editor.before(offset.op).insert(arith.AddiOp(first, amount)).results[0]
            added += 1
        editor.replace(offset, new)
    if _cost(editor.remove_unused(offset.op for offset in others)) <= added:
        editor.undo(mark)
    else:
        editor.remark(first.op, f"{len(others)} more offsets are now counted from this one")


def _chain(offset: OpResult, loop: Operation) -> list[Operation]:
    """The ops of the loop that give `offset`, in order; none if they could not run before it."""
    chain: dict[Operation, None] = {}

    def visit(value: SSAValue, depth: int) -> bool:
        if not isinstance(value, OpResult) or value.op in chain or not varies_in(value, loop):
            return True
        op = value.op
        if depth > _LONGEST_CHAIN or not op.name.startswith("arith.") or not is_movable(op):
            return False
        found = all(visit(operand, depth + 1) for operand in op.operands)
        chain[op] = None
        return found

    return list(chain) if visit(offset, 0) else []


def _carry(
    chains: dict[OpResult, list[Operation]], loop: Operation, scalars: Scalars, editor: Editor
) -> None:
    mark, before = editor.mark(), editor.before(loop)
    starts = (Loop(loop).lower, *Loop(loop).initial)
    values: dict[SSAValue, SSAValue] = dict(zip(loop.regions[0].block.args, starts, strict=True))
    needed = dict.fromkeys(op for chain in chains.values() for op in chain)
    setup = [before.insert(op.clone(values, clone_name_hints=False)) for op in needed]
    strides = [before.integer(scalars.of(offset).terms[loop], offset.type) for offset in chains]
    body = carry_more(Loop(loop), [values[offset] for offset in chains], editor).body
    end = body.last_op
    assert end is not None
    for offset, stride, counter in zip(chains, strides, body.args[-len(chains) :], strict=True):
        editor.replace(offset, counter)
        following = editor.before(end, offset.op).insert(arith.AddiOp(counter, stride))
        editor.set_operand(end, counter.index - 1, following.results[0])
        editor.remark(offset.op, "this offset is now stepped, not computed anew in each iteration")
    if _cost(editor.remove_unused(offset.op for offset in chains)) <= len(chains):
        editor.undo(mark)
    else:
        fold_scalars(setup, editor)
