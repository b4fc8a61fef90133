"""Unrolls inner loops and interleaves the copies, so that they hide each other's latency."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis.purity import is_opaque
from ptoc.analysis.structure import ancestors, trip_count, vector_scopes, walk
from ptoc.cost_model.vector.scope import scope_cycles
from ptoc.cost_model.vector.timing import op_timing
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.limits import Load
from ptoc.rewrite.passes import Pass, Remarks
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import PATIENCES, cycles_floor, reorder_best
from ptoc.rewrite.unrolling import can_unroll, unroll

MOST_PER_LOOP = 256
"""The instructions that a loop may grow to, with the iterations left over."""
MOST_PER_SCOPE = 768

_FACTORS = (2, 4, 8)
_MOST_FULL_TRIPS = 16
_MOST_LOOPS = 6


@dataclass(frozen=True)
class Unroll(Pass):
    """Unroll and interleave inner loops, where the model gains 3% and the code stays small."""

    name = "unroll"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for scope in vector_scopes(module):
            editor = Editor()
            while _improve_one(scope, editor):
                pass
            editor.finish(remarks)


def _size(op: Operation) -> int:
    return sum(op_timing(each) is not None for each in walk(op) if each.name.startswith("pto."))


def _improve_one(scope: Operation, editor: Editor) -> bool:
    """Each trial times the whole scope, so only the busiest loops are tried."""
    room = MOST_PER_SCOPE - _size(scope)
    inner = (loop for loop in walk(scope) if room > 0 and can_unroll(loop) and _is_plain(loop))
    choices = {loop: factors for loop in inner if (factors := list(_factors(loop, room)))}
    busiest = sorted(choices, key=_executed, reverse=True)[:_MOST_LOOPS]
    return any(_improve(loop, choices[loop], scope, editor) for loop in busiest)


def _is_plain(loop: Operation) -> bool:
    return not any(op.regions or is_opaque(op) for op in walk(loop))


def _executed(loop: Operation) -> int:
    loops = (op for op in (loop, *ancestors(loop)) if op.name == "scf.for")
    return _size(loop) * prod(trip_count(op) or 1 for op in loops)


def _factors(loop: Operation, room: int) -> Iterator[int]:
    trips, size = trip_count(loop) or 0, _size(loop)
    partial = [factor for factor in _FACTORS if 2 * factor <= trips]
    for factor in (*partial, *([trips] if 2 <= trips <= _MOST_FULL_TRIPS else [])):
        if 0 < (factor + trips % factor) * size <= min(MOST_PER_LOOP, room + size):
            yield factor


def _improve(loop: Operation, factors: list[int], scope: Operation, editor: Editor) -> bool:
    """Takes the best factor. A greater one must gain as much again over a smaller one."""
    first, floor = scope_cycles(scope), cycles_floor(scope)
    if first * (1 - LEAST_GAIN) < floor:
        return False
    # What a new order would gain by itself is no reason to grow the code.
    load, mark = Load.of(scope), editor.mark()
    cycles = reorder_best(scope, editor, first * (1 - LEAST_GAIN), load) or first
    editor.undo(mark)
    best = None
    for factor in factors:
        if (goal := cycles * (1 - LEAST_GAIN)) < floor:
            break
        unroll(loop, factor, editor)
        if faster := reorder_best(scope, editor, goal, load, PATIENCES[:1]):
            best, cycles = factor, faster
        editor.undo(mark)
    if best is None:
        return False
    unroll(loop, best, editor)
    final = reorder_best(scope, editor, cycles, load)
    assert final is not None
    editor.remark(loop, f"unrolled {best} times: {first:.0f} modelled cycles became {final:.0f}")
    return True
