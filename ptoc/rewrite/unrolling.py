"""Repeats the body of an `scf.for`. Whether that pays is for the caller to judge."""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, Operation, SSAValue

from ptoc.analysis.scalars.integers import Scalars, signed_bounds
from ptoc.analysis.structure import constant_int, ops_between, trip_count
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter


def can_unroll(loop: Operation) -> bool:
    """Whether `loop` has constant bounds, and a counter that does not wrap."""
    trips = trip_count(loop) if loop.name == "scf.for" else None
    if trips is None:
        return False
    lower, _, step = _bounds(loop)
    top = signed_bounds(loop.operands[0].type)[1]
    return lower + trips * step <= top and (trips - 1) * step <= top


def unroll(loop: Operation, factor: int, editor: Editor) -> None:
    """Replaces `loop`, which `can_unroll`, by one that does `factor` iterations at a time.

    If that loop would run at most once, its body stands in its place. The counter keeps its type.
    """
    trips, (lower, _, step) = trip_count(loop) or 0, _bounds(loop)
    before, counter_type = editor.before(loop), loop.operands[0].type
    carried: Sequence[SSAValue] = loop.operands[3:]
    looped = trips // factor * factor if trips >= 2 * factor else 0
    if looped:
        limits = [before.integer(n, counter_type) for n in (lower + looped * step, factor * step)]
        carried = _repeat_body(loop, factor, limits, editor).results
    start = loop.prev_op
    for trip in range(looped, trips):
        counter = before.integer(lower + trip * step, counter_type)
        carried = _copy_body(loop, [counter, *carried], before)
    left_over = ops_between(start, loop)
    for old, new in zip(loop.results, carried, strict=True):
        editor.replace(old, new)
    editor.remove(loop)
    fold_scalars(left_over, editor)


def _bounds(loop: Operation) -> list[int]:
    return [constant_int(value) or 0 for value in loop.operands[:3]]


def _repeat_body(loop: Operation, factor: int, limits: list[SSAValue], editor: Editor) -> Operation:
    before, old = editor.before(loop), loop.regions[0].block
    counter_type, step = old.args[0].type, _bounds(loop)[2]
    advances = [before.integer(n * step, counter_type) for n in range(1, factor)]
    end = scf.YieldOp()
    body = Block([end], arg_types=old.arg_types)
    new_loop = scf.ForOp(loop.operands[0], limits[0], limits[1], loop.operands[3:], body)
    new_loop.attributes.update(loop.attributes)
    new_loop.properties.update(loop.properties)
    before.insert(new_loop)
    inside = editor.before(end, loop)
    counter: SSAValue = body.args[0]
    carried: Sequence[SSAValue] = body.args[1:]
    for advance in (None, *advances):
        if advance is not None:
            counter = inside.insert(arith.AddiOp(body.args[0], advance)).results[0]
        carried = _copy_body(loop, [counter, *carried], inside)
    end.operands = carried
    return new_loop


def _copy_body(
    loop: Operation, arguments: Sequence[SSAValue], inserter: Inserter
) -> Sequence[SSAValue]:
    """Gives what the copy yields."""
    body = loop.regions[0].block
    values: dict[SSAValue, SSAValue] = dict(zip(body.args, arguments, strict=True))
    *work, end = body.ops
    for op in work:
        inserter.insert(op.clone(values, clone_name_hints=False)).location = op.location
    return [values.get(value, value) for value in end.operands]


def fold_scalars(ops: Sequence[Operation], editor: Editor) -> None:
    """Makes constants of the integers among `ops` that are known, as most are with the counter."""
    scalars, folded = Scalars(), []
    for op in ops:
        if op.name.startswith("arith.") and op.operands and len(op.results) == 1:
            result = op.results[0]
            if isinstance(result.type, IntegerType | IndexType) and not scalars.of(result).terms:
                constant = editor.before(op).integer(scalars.of(result).constant, result.type)
                editor.replace(result, constant)
                folded.append(op)
    editor.remove_unused(folded)
