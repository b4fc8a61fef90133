"""Cheaper address arithmetic in the loops of a vecscope."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import takewhile
from math import gcd

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType, i64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ptoc.analysis.memory.addresses import varies_in
from ptoc.analysis.purity import is_movable
from ptoc.analysis.scalars.affine import Affine
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import ancestors, constant_int, definition, loops_inside_out, walk
from ptoc.dialects.loops import Loop, bits_of, is_loop
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.loops import carry_more, fold_scalars
from ptoc.rewrite.passes import ScopePass
from ptoc.semantics.describe import describe
from ptoc.semantics.kinds import Access

_FREE = ("arith.constant", "arith.index_cast", "arith.index_castui")
_MOST_COUNTERS = 8
_LONGEST_CHAIN = 32


@dataclass(frozen=True)
class StrengthReduce(ScopePass):
    """Step addresses by a constant in each iteration, where that takes fewer scalar ops."""

    name = "strength-reduce"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        _rebase_pointers(scope, cx.editor)
        mark = -1
        # Every change takes an op out of a loop, so this ends.
        while mark != cx.editor.mark():
            mark = cx.editor.mark()
            for loop in loops_inside_out(scope):
                reduce_strength(loop, cx.editor)


def _rebase_pointers(scope: Operation, editor: Editor) -> None:
    """A pointer made from an integer in a loop takes scalar instructions; an offset takes none."""
    for cast in walk(scope):
        if cast.name not in ("pto.castptr", "pto.inttoptr") or isinstance(
            cast.operands[0].type, PtrType
        ):
            continue
        pointer, loops = cast.results[0], takewhile(lambda op: op is not scope, ancestors(cast))
        moving = [op for op in loops if is_loop(op) and varies_in(cast.operands[0], op)]
        if not (moving and isinstance(pointer.type, PtrType)):
            continue
        scalars, width = Scalars(), element_bytes(pointer.type.element)
        address = scalars.of(cast.operands[0] if bits_of(cast.operands[0].type) == 64 else pointer)
        steps = {u: c for u, c in address.terms.items() if varies_in(u, moving[-1])}
        if not steps or any(coefficient % width for coefficient in steps.values()):
            continue
        mark, outside, inside = editor.mark(), editor.before(moving[-1], cast), editor.before(cast)
        start = _value_of(address - Affine(0, steps), i64, outside)
        offset = _value_of(
            Affine(0, {u: c // width for u, c in steps.items()}), IndexType(), inside
        )
        if start is None or offset is None or not _reaches(address, cast):
            editor.undo(mark)
            continue
        base = outside.pto(cast.name, [start], [pointer.type])[0]
        moved = inside.pto("pto.addptr", [base, offset], [pointer.type])[0]
        editor.replace(pointer, moved)
        editor.remark(cast, "this pointer is now a base and an offset, not made from an integer")
        editor.remove_with_inputs(cast)
        _fold_into_accesses(moved, editor)


def _reaches(sum_: Affine, op: Operation) -> bool:
    """Whether `op` stands in each loop whose iterations `sum_` counts."""
    return all(u.is_ancestor(op) for u in sum_.terms if isinstance(u, Operation))


def _value_of(sum_: Affine, type_: Attribute, inserter: Inserter) -> SSAValue | None:
    total = None
    for unknown, coefficient in sum_.terms.items():
        if isinstance(unknown, Operation):
            loop = Loop(unknown)
            step = constant_int(loop.step)
            if not step or step < 0 or loop.is_unsigned or loop.may_wrap:
                return None
            term = inserter.cast(loop.counter, type_)
            if constant_int(loop.lower) != 0:
                term = inserter.binary(arith.SubiOp, term, inserter.cast(loop.lower, type_))
            common = gcd(step, coefficient)
            term = inserter.times(inserter.divided(term, step // common), coefficient // common)
        elif isinstance(unknown.type, IntegerType | IndexType):
            term = inserter.times(inserter.cast(unknown, type_), coefficient)
        elif type_ == i64 and isinstance(unknown.type, PtrType):
            term = inserter.times(inserter.pto("pto.castptr", [unknown], [i64])[0], coefficient)
        else:
            return None
        total = term if total is None else inserter.binary(arith.AddiOp, total, term)
    return (
        inserter.integer(sum_.constant, type_)
        if total is None
        else inserter.plus(total, sum_.constant)
    )


def _fold_into_accesses(pointer: SSAValue, editor: Editor) -> None:
    step = definition(pointer, "pto.addptr")
    assert step is not None
    base, offset = step.operands
    for use in list(pointer.uses):
        user, access = use.operation, describe(use.operation)
        if isinstance(access, Access) and not access.post_update and use.index == access.pointer:
            own, inserter = user.operands[access.offset], editor.before(user)
            if own.type != IndexType():
                continue
            constant = constant_int(own)
            total = (
                inserter.binary(arith.AddiOp, offset, own)
                if constant is None
                else inserter.plus(offset, constant)
            )
            editor.set_operand(user, access.pointer, base)
            editor.set_operand(user, access.offset, total)
    editor.remove_unused([step])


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
