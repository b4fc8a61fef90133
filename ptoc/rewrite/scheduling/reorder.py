"""Puts the blocks of a vecscope in a new order, and finds the order that the model likes best."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation

from ptoc.analysis.knowledge import Knowledge
from ptoc.analysis.memory.addresses import Addresses
from ptoc.analysis.registers.pressure import LIMITS, Pressure, peak_pressure
from ptoc.analysis.structure import blocks_of, definitions, walk
from ptoc.cost_model.vector.lowering import Lowered
from ptoc.cost_model.vector.scope import scope_program
from ptoc.dialects.loops import is_loop
from ptoc.rewrite.context import Options, PassContext
from ptoc.rewrite.editor import Editor
from ptoc.rewrite.guard import ResourceUse, resource_use
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling._list_order import issue_order
from ptoc.rewrite.scheduling._occupancy import Occupancy, frugal_order
from ptoc.rewrite.scheduling.graph import Node, build_graph, straight_runs

PATIENCES = (0.25, 0.6)
"""How much the orders that are tried favour early instructions over long chains."""


@dataclass(frozen=True)
class _Program:
    options: Options

    def __call__(self, scope: Operation) -> Lowered:
        return scope_program(scope, **self.options.launch(scope))


def program_of(cx: PassContext) -> Lowered:
    """The vecscope as the model sees it, at the launch that is tuned for."""
    return cx.get(_Program(cx.options))


def reorder(cx: PassContext, within: Operation, patience: float = PATIENCES[0]) -> None:
    """Puts a part of the vecscope `within` in a new order, without timing it."""
    runs = _Scope(cx.root, cx.get(Knowledge).addresses, within).runs()
    _apply(runs, [issue_order(run.reference, run.limits, patience) for run in runs], cx.editor)


def reorder_best(cx: PassContext, goal: float, allowed: ResourceUse) -> float | None:
    """Leaves the fastest order that fits, if it takes at most `goal` cycles, and returns them."""
    runs, editor = _Scope(cx.root, cx.get(Knowledge).addresses, cx.root).runs(), cx.editor
    best: tuple[float, list[list[Node]]] | None = None
    tried = [[run.present for run in runs]]
    for patience in PATIENCES:
        orders = [issue_order(run.reference, run.limits, patience) for run in runs]
        if orders in tried:
            continue
        tried.append(orders)
        mark = editor.mark()
        _apply(runs, orders, editor)
        cycles = cx.cycles()
        if (
            cycles <= goal
            and (best is None or cycles < best[0])
            and cx.get(resource_use).fits(allowed)
        ):
            best = cycles, orders
        editor.undo(mark)
        # The orders are much alike, so one that is far from the goal speaks for the rest.
        if cycles * (1 - LEAST_GAIN) > goal:
            break
    if best is None:
        return None
    _apply(runs, best[1], editor)
    return best[0]


class _Run(NamedTuple):
    ops: list[Operation]
    present: list[Node]
    reference: list[Node]
    limits: tuple[int, int]


@dataclass
class _Scope:
    op: Operation
    addresses: Addresses
    whole: Operation
    """The vecscope whose registers it shares."""

    @cached_property
    def pressure(self) -> Pressure:
        return peak_pressure(self.whole)

    def runs(self) -> list[_Run]:
        graphs = [
            (ops, build_graph(ops, self.addresses))
            for block in self._blocks()
            for ops in straight_runs(block)
        ]
        return [self._run(ops, nodes) for ops, nodes in graphs if len(nodes) > 2]

    def _blocks(self) -> Iterable[Block]:
        holders = [self.op, *(op for op in walk(self.op) if is_loop(op) or op.name == "scf.if")]
        return blocks_of(*holders)

    def _run(self, ops: list[Operation], nodes: list[Node]) -> _Run:
        """The run may use what it does now, and whatever the scope has to spare."""
        vectors, masks = Occupancy(nodes).peaks()
        spare = LIMITS.vectors - self.pressure.vectors, LIMITS.masks - self.pressure.masks
        limits = vectors + spare[0], masks + spare[1]

        def excess(order: list[Node]) -> int:
            peaks = Occupancy(order).peaks()
            return sum(max(0, peak - limit) for peak, limit in zip(peaks, limits, strict=True))

        reference = nodes if min(spare) >= 0 else min(nodes, frugal_order(nodes), key=excess)
        least = Occupancy(reference).peaks()
        return _Run(ops, nodes, reference, (max(limits[0], least[0]), max(limits[1], least[1])))


def _apply(runs: Sequence[_Run], orders: Sequence[list[Node]], editor: Editor) -> None:
    for run, order in zip(runs, orders, strict=True):
        editor.reorder(run.ops, _with_free_ops(run.ops, [node.op for node in order]))


def _with_free_ops(ops: list[Operation], instructions: list[Operation]) -> list[Operation]:
    """Each scalar op and bitcast goes just before its first user."""
    members = set(ops)
    placed: dict[Operation, None] = {}
    pending = [*instructions, *ops][::-1]
    while pending:
        sources = definitions(pending[-1].operands)
        if missing := [op for op in sources if op in members and op not in placed]:
            pending += reversed(missing)
        else:
            placed[pending.pop()] = None
    return list(placed)
