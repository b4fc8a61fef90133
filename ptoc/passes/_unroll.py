"""Unrolls inner loops and interleaves the copies, so that they hide each other's latency."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ptoc.analysis._purity import is_opaque
from ptoc.analysis._structure import trip_count, vector_scopes, walk
from ptoc.cost_model._scope import scope_cycles
from ptoc.cost_model._timing import op_timing
from ptoc.passes._editor import Editor
from ptoc.passes._limits import Load
from ptoc.passes._pass import Pass, Remarks
from ptoc.passes._unrolling import can_unroll, unroll
from ptoc.passes.scheduling._reorder import LEAST_GAIN, PATIENCES, cycles_floor, reorder_best

MOST_PER_LOOP = 256
"""The instructions that a loop may grow to, with the iterations left over."""
MOST_PER_SCOPE = 768

_FACTORS = (2, 4, 8)
_MOST_FULL_TRIPS = 16


@dataclass(frozen=True)
class Unroll(Pass):
    """Unroll and interleave inner loops, where the model gains 3% and the code stays small."""

    name = "unroll"

    def run(self, module: ModuleOp, remarks: Remarks) -> None:
        for scope in vector_scopes(module):
            editor = Editor()
            while any(_improve(loop, scope, editor) for loop in _inner_loops(scope)):
                pass
            editor.finish(remarks)


def _size(op: Operation) -> int:
    return sum(op_timing(each) is not None for each in walk(op) if each.name.startswith("pto."))


def _inner_loops(scope: Operation) -> list[Operation]:
    return [
        loop
        for loop in walk(scope)
        if can_unroll(loop) and not any(op.regions or is_opaque(op) for op in walk(loop))
    ]


def _factors(loop: Operation, room: int) -> Iterator[int]:
    trips, size = trip_count(loop) or 0, _size(loop)
    partial = [factor for factor in _FACTORS if 2 * factor <= trips]
    for factor in (*partial, *([trips] if 2 <= trips <= _MOST_FULL_TRIPS else [])):
        if 0 < (factor + trips % factor) * size <= min(MOST_PER_LOOP, room + size):
            yield factor


def _improve(loop: Operation, scope: Operation, editor: Editor) -> bool:
    """Takes the best factor. A greater one must gain as much again over a smaller one."""
    factors = list(_factors(loop, MOST_PER_SCOPE - _size(scope)))
    if not factors:
        return False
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
