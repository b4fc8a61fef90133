"""Cuts a tile that no loop repeats into pieces, so that its copies overlap its compute.

load; vecscope; store    ->    load 0; load 1; vecscope 0; vecscope 1; store 0; store 1

The pieces of each op run in their old order. The flags that are derived then let vecscope 0 start
when load 0 has ended.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation

from ptoc.analysis.memory.footprints import Footprints
from ptoc.analysis.memory.tasks import Node, Tasks
from ptoc.analysis.memory.transfers import Burst, Transfer, transfers_of
from ptoc.analysis.purity import is_movable, is_opaque
from ptoc.analysis.structure import trip_count, walk
from ptoc.dialects.loops import Loop, is_loop
from ptoc.dialects.pto.types import PtrType, element_bytes
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.loops import copy_body, counter_at, hardware_loop, why_not_countable
from ptoc.rewrite.passes import KernelPass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.sync.attempts import Overlap
from ptoc.rewrite.sync.early import conflict
from ptoc.rewrite.transfers import emit_burst
from ptoc.semantics.accesses import BLOCK

_PIECES = (2, 4)
_LEAST_BYTES = 4096
"""Of a piece. A shorter copy takes less time than a vecscope does to start."""


@dataclass(frozen=True)
class CutTiles(KernelPass):
    """Cut a single large tile into pieces, so that its copies overlap its compute."""

    name = "cut-tiles"
    orders_accesses = True

    def run_on(self, kernel: Operation, cx: PassContext) -> None:
        overlap = Overlap(cx, "tile not cut")
        if (tasks := overlap.tasks) is None:
            return
        for tile in _tiles(tasks, cx):
            if not (choices := [count for count in _PIECES if tile.can_cut(count)]):
                cx.remarks.add(tile.scope, "tile not cut: its trips and rows do not divide evenly")
            elif count := overlap.attempt_best(
                choices, partial(tile.cut, cx.editor), LEAST_GAIN, LEAST_GAIN
            ):
                overlap.remark(tile.scope, f"cut this tile into {count} pieces")
            else:
                overlap.explain(tile.scope)


class _Tile(NamedTuple):
    """A vecscope of one loop, with the large copies right before and after it."""

    loads: list[Transfer]
    scope: Operation
    stores: list[Transfer]

    def can_cut(self, count: int) -> bool:
        trips = trip_count(_loops(self.scope)[0]) or 1
        return not trips % count and all(_piece(each, count) for each in self.loads + self.stores)

    def cut(self, editor: Editor, count: int) -> None:
        for group in filter(None, (self.loads, self.stores)):
            before = editor.before(group[-1].op)
            for index in range(count):
                for each in group:
                    piece = _piece(each, count)
                    assert piece is not None
                    gm, ub = (piece.length,) * 2 if _is_one_row(each) else piece[2:]
                    emit_burst(
                        each, piece, before, index * piece.rows * gm, index * piece.rows * ub
                    )
            for each in group:
                editor.remove_with_inputs(each.op)
        for index in range(count):
            _keep_share(editor.before(self.scope).copy(self.scope, {}), index, count, editor)
        editor.remove(self.scope)


def _tiles(tasks: Tasks, cx: PassContext) -> list[_Tile]:
    transfers = {each.task: each for each in transfers_of(tasks)}
    found = []
    for task in tasks.tasks:
        if task.op.name != "pto.vecscope" or task.parent.repeats:
            continue
        nodes = task.parent.nodes
        loads = _run(nodes[: task.index][::-1], transfers, tasks.footprints, loads=True)[::-1]
        stores = _run(nodes[task.index + 1 :], transfers, tasks.footprints, loads=False)
        if not loads and not stores:
            continue
        if _is_one_loop(task.op):
            found.append(_Tile(loads, task.op, stores))
        else:
            cx.remarks.add(task.op, "tile not cut: this is no single loop of independent trips")
    return found


def _run(
    nodes: Sequence[Node], transfers: dict[Node, Transfer], footprints: Footprints, *, loads: bool
) -> list[Transfer]:
    """The large ones of the copies that `nodes` start with, if the order of all is free."""
    found: list[Transfer] = []
    for node in nodes:
        if (each := transfers.get(node)) is None or each.loads != loads:
            break
        if any(conflict(node.op, other.op, footprints, no_alias=False) for other in found):
            break
        found.append(each)
    return [each for each in found if _piece(each, _PIECES[0])]


def _is_one_row(transfer: Transfer) -> bool:
    return transfer.burst is not None and transfer.burst.rows == 1


def _piece(transfer: Transfer, count: int) -> Burst | None:
    if (burst := transfer.burst) is None or burst.rows * burst.length < count * _LEAST_BYTES:
        return None
    if burst.rows == 1:
        length = burst.length // count
        return None if burst.length % (count * BLOCK) else Burst(1, length, length, length)
    types = (each for each in transfer.op.operand_types if isinstance(each, PtrType))
    width = max(element_bytes(each.element) for each in types)
    is_even = not (burst.rows % count or burst.gm_stride % width or burst.ub_stride % BLOCK)
    is_apart = burst.length <= min(burst[2:])
    return burst._replace(rows=burst.rows // count) if is_even and is_apart else None


def _loops(scope: Operation) -> list[Operation]:
    return [op for op in scope.regions[0].block.ops if not is_movable(op)]


def _is_one_loop(scope: Operation) -> bool:
    """Besides ops that each piece can repeat."""
    work = _loops(scope)
    if len(work) != 1 or not is_loop(work[0]) or not trip_count(work[0]):
        return False
    if any(map(is_opaque, walk(scope))):
        return False
    return not work[0].results and not why_not_countable(Loop(work[0]))


def _keep_share(scope: Operation, index: int, count: int, editor: Editor) -> None:
    loop = Loop(_loops(scope)[0])
    trips = (trip_count(loop.op) or 0) // count
    part = hardware_loop(editor.before(loop.op), trips)
    inside = editor.before(part.terminator, loop.op)
    trip = inside.plus(inside.cast(part.counter, loop.lower.type), index * trips)
    copy_body(loop, [counter_at(loop, trip, inside)], inside)
    editor.remove_with_inputs(loop.op)
