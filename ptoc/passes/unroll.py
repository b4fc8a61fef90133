"""Unrolls inner loops and interleaves the copies, so that they hide each other's latency."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from xdsl.ir import Operation

from ptoc.analysis.purity import is_opaque
from ptoc.analysis.structure import ancestors, trip_count, walk
from ptoc.cost_model.vector.timing import op_timing
from ptoc.dialects.loops import Loop, is_loop
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.guard import resource_use
from ptoc.rewrite.loops import can_unroll, unroll_loop
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import PATIENCES, cycles_floor, reorder_best
from ptoc.support.errors import InputError

MOST_PER_LOOP = 256
"""The instructions that a loop may grow to, with the iterations left over."""
MOST_PER_SCOPE = 768

_FACTORS = (2, 4, 8)
_MOST_FULL_TRIPS = 16
_MOST_LOOPS = 6
_MOST_FACTOR = 64


@dataclass(frozen=True)
class Unroll(ScopePass):
    """Unroll and interleave inner loops, where the model gains 3% and the code stays small."""

    name = "unroll"

    factor: int | None = None
    """Unrolls each inner loop so many times, whatever the model says."""

    orders_accesses = True

    def __post_init__(self) -> None:
        if self.factor is not None and not 2 <= self.factor <= _MOST_FACTOR:
            raise InputError(
                f"the factor of 'unroll' must be 2 to {_MOST_FACTOR}, not {self.factor}"
            )

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        if self.factor is None:
            while _improve_one(cx):
                pass
            return
        for loop in [op for op in walk(scope) if can_unroll(op) and _is_plain(op)]:
            with cx.attempt(gain=None) as attempt:
                unroll_loop(Loop(loop), cx.editor, factor=self.factor)
                cx.editor.remark(loop, f"unrolled {self.factor} times")
            if attempt.refusal:
                cx.remarks.add(loop, f"not unrolled: {attempt.refusal}")


def _size(op: Operation) -> int:
    return sum(op_timing(each) is not None for each in walk(op) if each.name.startswith("pto."))


def _improve_one(cx: PassContext) -> bool:
    """Each trial times the whole scope, so only the busiest loops are tried."""
    scope = cx.root
    room = MOST_PER_SCOPE - _size(scope)
    inner = (loop for loop in walk(scope) if room > 0 and can_unroll(loop) and _is_plain(loop))
    choices = {loop: factors for loop in inner if (factors := list(_factors(loop, room)))}
    busiest = sorted(choices, key=_executed, reverse=True)[:_MOST_LOOPS]
    return any(_improve(loop, choices[loop], cx) for loop in busiest)


def _is_plain(loop: Operation) -> bool:
    return not any(op.regions or is_opaque(op) for op in walk(loop))


def _executed(loop: Operation) -> int:
    loops = (op for op in (loop, *ancestors(loop)) if is_loop(op))
    return _size(loop) * prod(trip_count(op) or 1 for op in loops)


def _factors(loop: Operation, room: int) -> Iterator[int]:
    trips, size = trip_count(loop) or 0, _size(loop)
    partial = [factor for factor in _FACTORS if 2 * factor <= trips]
    for factor in (*partial, *([trips] if 2 <= trips <= _MOST_FULL_TRIPS else [])):
        if 0 < (factor + trips % factor) * size <= min(MOST_PER_LOOP, room + size):
            yield factor


def _improve(loop: Operation, factors: list[int], cx: PassContext) -> bool:
    """Takes the best factor. A greater one must gain as much again over a smaller one."""
    editor, first, floor = cx.editor, cx.cycles(), cycles_floor(cx)
    if first * (1 - LEAST_GAIN) < floor:
        return False
    # What a new order would gain by itself is no reason to grow the code.
    use, mark = cx.get(resource_use), editor.mark()
    cycles = reorder_best(cx, first * (1 - LEAST_GAIN), use) or first
    editor.undo(mark)
    best = None
    for factor in factors:
        if (goal := cycles * (1 - LEAST_GAIN)) < floor:
            break
        unroll_loop(Loop(loop), editor, factor=factor)
        if faster := reorder_best(cx, goal, use, PATIENCES[:1]):
            best, cycles = factor, faster
        editor.undo(mark)
    if best is None:
        return False
    unroll_loop(Loop(loop), editor, factor=best)
    final = reorder_best(cx, cycles, use)
    assert final is not None
    editor.remark(loop, f"unrolled {best} times: {first:.0f} modelled cycles became {final:.0f}")
    return True
