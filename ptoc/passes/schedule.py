"""Instruction scheduling. `ptoas` keeps the order that it is given."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.cost_model.vector.limits import floor
from ptoc.cost_model.vector.program import Instruction, executions
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.guard import ResourceUse, resource_use
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import program_of, reorder_best
from ptoc.rewrite.scheduling.tuning import size_of

_LONG = 128
"""In instructions."""
_MOSTLY = 0.8


@dataclass(frozen=True)
class Schedule(ScopePass):
    """Reorder instructions to hide latency and avoid spills, where the model gains 3%."""

    name = "schedule"

    any_size: bool = True
    """`-O` passes over long vecscopes of loops, which the loop passes have ordered."""

    orders_accesses = True

    @classmethod
    def for_pipeline(cls) -> "Schedule":
        return cls(any_size=False)

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        start, use = cx.editor.mark(), cx.get(resource_use)
        first = cycles = cx.cycles()
        if not use.settled.fits():
            # Real spills cost far more than modelled ones, so an order with none wins a tie.
            cycles = reorder_best(cx, cycles, ResourceUse(combinable=use.combinable)) or cycles
        elif first * (1 - LEAST_GAIN) < floor(program_of(cx).body, program_of(cx).core):
            return
        elif not self.any_size and size_of(scope) > _LONG and _share_in_loops(cx) > _MOSTLY:
            cx.remarks.add(scope, "not reordered: it is long, and its time is in its loops")
            return
        while faster := reorder_best(cx, cycles * (1 - LEAST_GAIN), use):
            cycles = faster
        if cx.editor.mark() > start:
            cx.editor.remark(scope, f"reordered: {first:.0f} modelled cycles became {cycles:.0f}")


def _share_in_loops(cx: PassContext) -> float:
    """Of the instructions that it runs."""
    runs = [n for node, n in executions(program_of(cx).body) if isinstance(node, Instruction)]
    return 1 - runs.count(1) / max(sum(runs), 1)
