"""Builds and reshapes `scf.for` loops. Whether that pays is for the caller to judge.

main, rest = split_loop(loop, editor, multiple_of=4)   # `main` runs a multiple of 4 trips
unroll_loop(main, editor, factor=4)
"""

from collections.abc import Sequence

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerType, i16
from xdsl.ir import Block, Operation, Region, SSAValue

from ptoc.analysis.purity import is_movable
from ptoc.analysis.scalars.induction import most_trips
from ptoc.analysis.scalars.integers import Scalars
from ptoc.analysis.structure import constant_int, definitions, ops_between, trip_count
from ptoc.dialects.location import location_of
from ptoc.dialects.loops import Loop
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.edits import Inserter
from ptoc.support.errors import Error

MOST_HARDWARE_TRIPS = (1 << 15) - 1
"""The hardware counts to 65,535, but `scf.for` compares its 16-bit counter as signed."""


def new_loop(
    inserter: Inserter,
    bounds: Sequence[SSAValue],
    initial: Sequence[SSAValue] = (),
    like: Loop | None = None,
) -> Loop:
    """An empty loop that yields what it carries. It takes the attributes of `like`."""
    body = Block(arg_types=[bounds[0].type, *(value.type for value in initial)])
    body.add_op(scf.YieldOp(*body.args[1:]))
    op = scf.ForOp(bounds[0], bounds[1], bounds[2], initial, body)
    if like is not None:
        op.attributes.update(like.op.attributes)
        op.properties.update(like.op.properties)
    return Loop(inserter.insert(op))


def hardware_loop(
    inserter: Inserter, trips: int | SSAValue, initial: Sequence[SSAValue] = ()
) -> Loop:
    """An empty loop that counts 16 bits from 0 by 1. `trips` is at most `MOST_HARDWARE_TRIPS`."""
    upper = inserter.integer(trips, i16) if isinstance(trips, int) else inserter.cast(trips, i16)
    return new_loop(inserter, [inserter.integer(0, i16), upper, inserter.integer(1, i16)], initial)


def copy_body(loop: Loop, arguments: Sequence[SSAValue], inserter: Inserter) -> list[SSAValue]:
    """One iteration, for a counter and carried values. Gives what the copy yields."""
    values: dict[SSAValue, SSAValue] = dict(zip(loop.body.args, arguments, strict=True))
    for op in loop.work:
        inserter.copy(op, values)
    return [values.get(value, value) for value in loop.terminator.operands]


def slice_of(value: SSAValue, loop: Loop) -> list[Operation] | None:
    """The ops of the body that give `value`, in order. None if they could not run before it."""
    needed, ops = {value}, []
    for op in reversed(loop.work):
        if not needed.isdisjoint(op.results):
            if not is_movable(op):
                return None
            needed.update(op.operands)
            ops.append(op)
    return ops[::-1]


def carry_more(loop: Loop, initial: Sequence[SSAValue], editor: Editor) -> Loop:
    """Replaces `loop` by one that also carries `initial`: last, and so far unchanged."""
    bounds, count = (loop.lower, loop.upper, loop.step), len(loop.initial)
    new = new_loop(editor.before(loop.op), bounds, [*loop.initial, *initial], like=loop)
    editor.set_operands(new.terminator, [*loop.terminator.operands, *new.body.args[1 + count :]])
    for op in loop.work:
        editor.move(op, new.terminator)
    for old, same in zip(loop.body.args, new.body.args, strict=False):
        same.name_hint = old.name_hint
        editor.replace(old, same)
    editor.replace_all(loop.op.results, new.op.results[:count])
    editor.remove(loop.op)
    return new


def emit_trips(loop: Loop, inserter: Inserter) -> SSAValue:
    """The trip count, as an index. The step must be a positive constant."""
    step, index = loop.trips.step, IndexType()
    assert isinstance(step, int) and step > 0
    if (trips := loop.trips.constant) is not None:
        return inserter.integer(trips, index)
    lower, upper = (inserter.cast(end, index, loop.is_unsigned) for end in (loop.lower, loop.upper))
    upper = inserter.binary(arith.MaxUIOp if loop.is_unsigned else arith.MaxSIOp, upper, lower)
    span = upper if constant_int(lower) == 0 else inserter.binary(arith.SubiOp, upper, lower)
    return inserter.divided(inserter.plus(span, step - 1), step)


def counter_at(loop: Loop, trip: SSAValue, inserter: Inserter, every: int = 1) -> SSAValue:
    """The counter after `trip * every` iterations. The step must be a constant."""
    step = loop.trips.step
    assert isinstance(step, int)
    advance = inserter.times(inserter.cast(trip, loop.lower.type), step * every)
    if (lower := constant_int(loop.lower)) is not None:
        return inserter.plus(advance, lower)
    return inserter.binary(arith.AddiOp, loop.lower, advance)


def split_at(loop: Loop, trips: SSAValue, editor: Editor) -> tuple[Loop, Loop]:
    """Two loops: the first `trips` iterations, which there must be, and the others."""
    before = editor.before(loop.op)
    middle = counter_at(loop, trips, before)
    first = Loop(before.copy(loop.op, {}))
    editor.set_operand(first.op, 1, middle)
    editor.set_operands(loop.op, [middle, loop.upper, loop.step, *first.op.results])
    return first, loop


def split_loop(loop: Loop, editor: Editor, *, multiple_of: int) -> tuple[Loop, Loop]:
    """A main loop whose trips are a multiple, and the rest. The step must be a constant."""
    before = editor.before(loop.op)
    whole = before.times(before.divided(emit_trips(loop, before), multiple_of), multiple_of)
    return split_at(loop, whole, editor)


def guard_loop(loop: Loop, editor: Editor) -> Operation:
    """Puts `loop` in an `scf.if` that holds when it runs at all, and gives that `scf.if`."""
    before, types = editor.before(loop.op), loop.op.result_types
    runs = arith.CmpiOp(loop.lower, loop.upper, "ult" if loop.is_unsigned else "slt")
    end = scf.YieldOp()
    otherwise = Region(Block([scf.YieldOp(*loop.initial)])) if types else Region()
    branch = before.insert(scf.IfOp(before.insert(runs), types, Region(Block([end])), otherwise))
    editor.replace_all(loop.op.results, branch.results)
    editor.move(loop.op, end)
    editor.set_operands(end, loop.op.results)
    return branch


def peel_loop(loop: Loop, editor: Editor) -> list[Operation]:
    """Runs the first iteration before `loop`, guarded if there may be none. Gives its ops."""
    if not Scalars().trips(loop.op)[0]:
        guard_loop(loop, editor)
    before, start = editor.before(loop.op), loop.op.prev_op
    carried = copy_body(loop, [loop.lower, *loop.initial], before)
    peeled = ops_between(start, loop.op)
    second = before.binary(arith.AddiOp, loop.lower, loop.step)
    editor.set_operands(loop.op, [second, loop.upper, loop.step, *carried])
    return peeled


def why_not_countable(loop: Loop) -> str | None:
    """What keeps a hardware loop from counting its iterations."""
    if not isinstance(step := loop.trips.step, int) or step <= 0:
        return "its step is not a positive constant"
    if loop.may_wrap or (loop.is_unsigned and trip_count(loop.op) is None):
        return "its counter may wrap, or is compared as unsigned"
    if most_trips(loop, Scalars()) > MOST_HARDWARE_TRIPS:
        return f"it may run more than {MOST_HARDWARE_TRIPS:,} times"
    return None


def counted_trips(loop: Loop, inserter: Inserter) -> SSAValue:
    """`emit_trips` for a loop that can be counted, in a form whose range the analyses see."""
    trips = emit_trips(loop, inserter)
    if constant_int(trips) is not None:
        return trips
    return inserter.binary(arith.MinUIOp, trips, most_trips(loop, Scalars()))


def unroll_loop(loop: Loop, editor: Editor, *, factor: int) -> Loop | None:
    """Replaces `loop` by a hardware loop of `factor` iterations at a time, and those left over.

    Gives the new loop, or None if it would run at most once, and its body stands in its place.
    """
    if reason := why_not_countable(loop) if factor > 0 else "the factor is not positive":
        raise Error(f"cannot unroll this loop: {reason}", location_of(loop.op))
    before, known = editor.before(loop.op), trip_count(loop.op)
    if known is not None and known < 2 * factor:
        _inline(loop, range(known), loop.initial, editor)
        return None
    trips, step = counted_trips(loop, before), constant_int(loop.step) or 0
    groups = before.divided(trips, factor)
    main = hardware_loop(before, groups, loop.initial)
    inside = editor.before(main.terminator, loop.op)
    first = counter_at(loop, main.counter, inside, every=factor)
    carried: Sequence[SSAValue] = main.body.args[1:]
    for copy in range(factor):
        carried = copy_body(loop, [inside.plus(first, copy * step), *carried], inside)
    editor.set_operands(main.terminator, carried)
    if known is None:
        left = before.binary(arith.RemUIOp, trips, factor)
        finish_loop(loop, before.times(groups, factor), left, main.op.results, editor)
    else:
        _inline(loop, range(known - known % factor, known), main.op.results, editor)
    editor.remove_unused(definitions([trips, groups]))
    return main


def finish_loop(
    loop: Loop, done: SSAValue, left: SSAValue, carried: Sequence[SSAValue], editor: Editor
) -> None:
    """Replaces `loop` by a hardware loop of the `left` iterations after its first `done`."""
    first, count = constant_int(done), constant_int(left)
    if first is not None and count is not None and count < 2:
        _inline(loop, range(first, first + count), carried, editor)
        return
    rest = hardware_loop(editor.before(loop.op), left, carried)
    inside = editor.before(rest.terminator, loop.op)
    trip = inside.binary(arith.AddiOp, inside.cast(rest.counter, done.type), done)
    arguments = [counter_at(loop, trip, inside), *rest.body.args[1:]]
    editor.set_operands(rest.terminator, copy_body(loop, arguments, inside))
    editor.replace_all(loop.op.results, rest.op.results)
    editor.remove_with_inputs(loop.op)


def _inline(loop: Loop, trips: range, carried: Sequence[SSAValue], editor: Editor) -> None:
    """Replaces `loop` by copies of its body for these iterations."""
    before, start = editor.before(loop.op), loop.op.prev_op
    for trip in trips:
        counter = counter_at(loop, before.integer(trip, loop.lower.type), before)
        carried = copy_body(loop, [counter, *carried], before)
    copies = ops_between(start, loop.op)
    for old, new in zip(loop.op.results, carried, strict=True):
        editor.replace(old, new)
    editor.remove(loop.op)
    fold_scalars(copies, editor)


def fold_scalars(ops: Sequence[Operation], editor: Editor) -> None:
    """Makes constants of the integers among `ops` that are known, as most are with the counter."""
    scalars, integers = Scalars(), []
    for op in ops:
        if op.name.startswith("arith.") and isinstance(op.results[0].type, IntegerType | IndexType):
            integers.append(op)
            if op.operands and len(op.results) == 1:
                editor.replace(
                    op.results[0], constant_if_known(op.results[0], scalars, editor.before(op))
                )
    editor.remove_unused(integers)


def constant_if_known(value: SSAValue, scalars: Scalars, inserter: Inserter) -> SSAValue:
    low, high = scalars.value_bounds(value)
    return inserter.integer(low, value.type) if low == high else value
