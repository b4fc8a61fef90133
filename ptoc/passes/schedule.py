"""Instruction scheduling. `ptoas` keeps the order that it is given."""

from dataclasses import dataclass

from xdsl.ir import Operation

from ptoc.cost_model.vector.limits import floor
from ptoc.rewrite.context import PassContext
from ptoc.rewrite.guard import ResourceUse, resource_use
from ptoc.rewrite.passes import ScopePass
from ptoc.rewrite.prices import LEAST_GAIN
from ptoc.rewrite.scheduling.reorder import program_of, reorder_best


@dataclass(frozen=True)
class Schedule(ScopePass):
    """Reorder instructions to hide latency and avoid spills, where the model gains 3%."""

    name = "schedule"

    orders_accesses = True

    def run_on(self, scope: Operation, cx: PassContext) -> None:
        start, use = cx.editor.mark(), cx.get(resource_use)
        first = cycles = cx.cycles()
        if not use.settled.fits():
            # Real spills cost far more than modelled ones, so an order with none wins a tie.
            cycles = reorder_best(cx, cycles, ResourceUse(combinable=use.combinable)) or cycles
        elif first * (1 - LEAST_GAIN) < floor(program_of(cx).body, program_of(cx).core):
            return
        while faster := reorder_best(cx, cycles * (1 - LEAST_GAIN), use):
            cycles = faster
        if cx.editor.mark() > start:
            cx.editor.remark(scope, f"reordered: {first:.0f} modelled cycles became {cycles:.0f}")
