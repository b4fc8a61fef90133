"""Splits a loop into the iterations whose tail masks are full, and the rest.

scf.for %j = %c0 to %n step %c64        # becomes n / 64 trips under PAT_ALL,
  %tail, %_ = pto.plt_b32 (%n - %j)     # and then at most one trip under %tail
"""

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from ptoc.analysis.cells import lane_width
from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.scalars.induction import slope
from ptoc.analysis.scalars.integers import TAIL_OPS, Scalars
from ptoc.analysis.structure import constant_int, definition, ops_between
from ptoc.dialects.loops import Loop, bits_of
from ptoc.passes.dead_part_elim import DeadPartElim
from ptoc.passes.fold_constants import FoldConstants
from ptoc.passes.layout import Layout
from ptoc.passes.peephole import Peephole
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.edits import Inserter
from ptoc.rewrite.loops import (
    MOST_HARDWARE_TRIPS,
    constant_if_known,
    counted_trips,
    counter_at,
    finish_loop,
    hardware_loop,
    slice_of,
    why_not_countable,
)
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.tuning import MOST_PER_LOOP, inner_loops, size_of

_LEAST_TRIPS = 4
_FOLLOWING = (FoldConstants(), Peephole(), DeadPartElim(), Layout(once=True))
_REFUSED = "tail not split off"


class _Tail(NamedTuple):
    """`op` has a constant result while `lanes`, which each iteration lowers, is at least `full`."""

    op: Operation
    lanes: SSAValue
    full: int
    fall: int


@dataclass(frozen=True)
class SplitTails(ScopePass):
    """Give a loop with a tail mask an unmasked main loop and a remainder, where that gains."""

    name = "split-tails"

    orders_accesses = True
    rounds = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        wanted: dict[Loop, list[_Tail]] = {}
        for loop in inner_loops(scope):
            if tails := _tails(loop, cx.get(Knowledge)):
                if reason := _why_not(loop):
                    cx.remarks.add(loop.op, f"{_REFUSED}: {reason}")
                else:
                    wanted[loop] = tails
        # The gain lies in what full masks let the other passes do, so they run before it is judged.
        with cx.attempt(LEAST_GAIN) as attempt:
            for loop, tails in wanted.items():
                _split(loop, tails, cx)
                cx.editor.remark(loop.op, "split into an unmasked main loop and a remainder")
            for step in _FOLLOWING if wanted else ():
                cx.run(step)
        for loop in wanted if attempt.refusal else ():
            cx.remarks.add(loop.op, f"{_REFUSED}: {attempt.refusal}")


def _why_not(loop: Loop) -> str | None:
    if 2 * size_of(loop.op) > MOST_PER_LOOP:
        return f"the code may grow to {MOST_PER_LOOP} instructions a loop"
    return why_not_countable(loop)


def _tails(loop: Loop, known: Knowledge) -> list[_Tail]:
    """None for a loop so short that it is mostly tail, which a remainder is too."""
    scalars = known.addresses
    if scalars.trips(loop.op)[1] < _LEAST_TRIPS:
        return []
    found = (_tail_of(op, loop, known) for op in loop.work if op.name in TAIL_OPS)
    return list(dict.fromkeys(tail for tail in found if tail is not None))


def _tail_of(plt: Operation, loop: Loop, known: Knowledge) -> _Tail | None:
    bits = known.masks.of(plt.results[0])
    if bits.ones == bits.possible:
        return None
    count: SSAValue = plt.operands[0]
    op, full = plt, TAIL_OPS[plt.name]
    if (least := definition(count, "arith.minsi")) and least.parent is plt.parent:
        for value, limit in (least.operands, least.operands[::-1]):
            if (constant := constant_int(limit)) is not None and constant > 0:
                op, count, full = least, value, constant
    change = slope(count, loop, known.addresses) if bits_of(count.type) == 32 else None
    if op is plt and _hands_on_its_count(plt, loop):
        change = -full
    if change is None or change >= 0 or slice_of(count, loop) is None:
        return None
    return _Tail(op, count, full, -change)


def _hands_on_its_count(plt: Operation, loop: Loop) -> bool:
    """Whether the loop carries what is left of the count to the same `plt`, as PTOAS's loops do."""
    count, left = _before_casts(plt.operands[0]), plt.results[1]
    return any(c.argument is count and _before_casts(c.next) is left for c in loop.carried)


def _before_casts(value: SSAValue) -> SSAValue:
    """These keep the low 32 bits."""
    while (cast := definition(value, "arith.index_cast")) and bits_of(cast.operands[0].type) >= 32:
        value = cast.operands[0]
    return value


def _split(loop: Loop, tails: list[_Tail], cx: PassContext) -> None:
    editor, before = cx.editor, cx.editor.before(loop.op)
    start, trips = loop.op.prev_op, counted_trips(loop, before)
    full = trips
    for tail in tails:
        full = before.binary(arith.MinUIOp, full, _full_trips(tail, loop, before))
    full = constant_if_known(full, Scalars(), before)
    main = hardware_loop(before, full, loop.initial)
    inside = editor.before(main.terminator, loop.op)
    arguments = [counter_at(loop, main.counter, inside), *main.body.args[1:]]
    values: dict[SSAValue, SSAValue] = dict(zip(loop.body.args, arguments, strict=True))
    settled = {tail.op: tail for tail in tails}
    for op in loop.work:
        if op not in settled:
            inside.copy(op, values)
        elif op.name in TAIL_OPS:
            mask, left = op.results
            values[mask] = inside.uniform_mask(lane_width(mask))
            values[left] = inside.plus(
                values.get(op.operands[0], op.operands[0]), -settled[op].full
            )
        else:
            values[op.results[0]] = inside.integer(settled[op].full, op.results[0].type)
    editor.set_operands(main.terminator, [values.get(v, v) for v in loop.terminator.operands])
    left_over = before.binary(arith.SubiOp, trips, full)
    if (most := _most_left_over(loop, tails)) is not None:
        left_over = before.binary(arith.MinUIOp, left_over, most)
    made = ops_between(start, loop.op)
    finish_loop(
        loop, full, constant_if_known(left_over, Scalars(), before), main.op.results, editor
    )
    editor.remove_unused(made)


def _full_trips(tail: _Tail, loop: Loop, before: Inserter) -> SSAValue:
    """For how many iterations the count is at least full. So long, it cannot wrap either."""
    values: dict[SSAValue, SSAValue] = dict(
        zip(loop.body.args, [loop.lower, *loop.initial], strict=True)
    )
    for op in slice_of(tail.lanes, loop) or ():
        before.copy(op, values)
    first = before.cast(values.get(tail.lanes, tail.lanes), IndexType())
    room = before.binary(arith.MaxSIOp, before.plus(first, tail.fall - tail.full), 0)
    return before.divided(room, tail.fall)


def _most_left_over(loop: Loop, tails: list[_Tail]) -> int | None:
    """Where each count is what is left of the loop's own range, the remainder is short."""
    step = constant_int(loop.step)
    for tail in tails:
        difference = definition(_before_casts(tail.lanes), "arith.subi")
        is_rest = difference is not None and tuple(difference.operands) == (
            loop.upper,
            loop.counter,
        )
        if not is_rest or tail.fall != step or step * MOST_HARDWARE_TRIPS >= 1 << 31:
            return None
    return max(-(-(tail.full - 1) // tail.fall) for tail in tails)
